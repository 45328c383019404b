MATCH (m:Model)
WHERE m.grainkg_id STARTS WITH $study + '/' AND NOT m.grainkg_id IN [row IN $models | row.properties.grainkg_id]
DETACH DELETE m;
UNWIND $models AS row
MERGE (m:Model {grainkg_id: row.properties.grainkg_id})
SET m = row.properties
WITH m, row
CALL (m) { MATCH (m)-[r:PREDICTED]->(:Sample {study: $study}) DELETE r }
UNWIND row.predictions AS prediction
MATCH (s:Sample {grainkg_id: prediction.sample})
CREATE (m)-[r:PREDICTED]->(s)
SET r = prediction.properties;
