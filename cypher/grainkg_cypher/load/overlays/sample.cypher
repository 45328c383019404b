MATCH (s:Sample {grainkg_id: $id})
SET s += $properties
