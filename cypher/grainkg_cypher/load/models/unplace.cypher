MATCH (m:Model {grainkg_id: $id})
UNWIND $rows AS name
MATCH (s:Sample {grainkg_id: $study + '/' + name})
MATCH (m)-[r:PREDICTED]->(s)
DELETE r;
MATCH (m:Model {grainkg_id: $id})-[r:PREDICTED]->(:Condition {study: $study})
WHERE r.sample IN $rows
DELETE r
