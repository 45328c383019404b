UNWIND $rows AS row
MERGE (c:Condition {grainkg_id: row.properties.grainkg_id})
SET c = row.properties
WITH c, row
CALL (c) { MATCH (c)-[r:TAKEN_FROM|OF_ALLOY]-({study: $study}) DELETE r }
CALL (c) {
  MATCH (c)-[:MEASURED|HAS_RESULT]->(m:Measurement|Result {study: $study})
  WHERE NOT coalesce(m.fingerprint, '') IN c.fingerprints
  DETACH DELETE m
}
CALL (c, row) { UNWIND row.alloys AS id MATCH (a:Alloy {grainkg_id: id}) CREATE (c)-[:OF_ALLOY]->(a) }
CALL (c, row) {
  UNWIND row.samples AS sample
  MATCH (s:Sample {grainkg_id: sample.id})
  CREATE (s)-[r:TAKEN_FROM]->(c)
  SET r = sample.link
}
CALL (c, row) { UNWIND row.measurements AS properties CREATE (c)-[:MEASURED]->(m:Measurement) SET m = properties }
CALL (c, row) { UNWIND row.results AS properties CREATE (c)-[:HAS_RESULT]->(r:Result) SET r = properties }
