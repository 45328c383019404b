MATCH (s:Sample {grainkg_id: $id})
DETACH DELETE s
