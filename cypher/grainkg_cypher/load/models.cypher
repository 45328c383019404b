MATCH (m:Model)
WHERE m.grainkg_id STARTS WITH $study + '/' AND NOT m.grainkg_id IN [row IN $models | row.properties.grainkg_id]
DETACH DELETE m;
UNWIND $models AS row
MERGE (m:Model {grainkg_id: row.properties.grainkg_id})
SET m = row.properties
WITH m, row
CALL (m) { MATCH (m)-[r:PREDICTED]->(:Sample|Condition {study: $study}) DELETE r }
UNWIND row.predictions AS prediction
OPTIONAL MATCH (s:Sample {grainkg_id: prediction.sample})
OPTIONAL MATCH (c:Condition {grainkg_id: prediction.condition})
WITH m, prediction, coalesce(s, c) AS subject
WHERE subject IS NOT NULL
CREATE (m)-[r:PREDICTED]->(subject)
SET r = prediction.properties;
