MERGE (n:Study {grainkg_id: $study})
SET n += $properties, n.study = $study
