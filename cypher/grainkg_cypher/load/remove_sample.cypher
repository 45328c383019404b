// Its condition is to be written again, even if the sample comes back as it was.
MATCH (s:Sample {grainkg_id: $id})
CALL (s) { MATCH (s)-[:TAKEN_FROM]->(c:Condition {study: $study}) REMOVE c.grainkg_fingerprint }
DETACH DELETE s
