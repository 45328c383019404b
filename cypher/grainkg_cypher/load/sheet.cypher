// Nodes that stay are kept, not remade, so that relations which others have attached to them survive.
MATCH (c:Condition)-[:MEASURED|HAS_RESULT]->(m:Measurement|Result {study: $study})
WHERE c.grainkg_id STARTS WITH $study + '/' AND NOT c.grainkg_id IN $kept
DETACH DELETE m;
MATCH (line:HallPetch {study: $study})
DETACH DELETE line;
MATCH (n:Condition|Alloy|Element)
WHERE n.grainkg_id STARTS WITH $study + '/' AND NOT n.grainkg_id IN $kept
DETACH DELETE n;
MATCH (n:Sample|Condition|Alloy)-[r:TAKEN_FROM|OF_ALLOY|CONTAINS]->({study: $study})
WHERE n.grainkg_id STARTS WITH $study + '/'
DELETE r;
UNWIND $alloys AS row
MERGE (a:Alloy {grainkg_id: row.properties.grainkg_id})
SET a = row.properties
WITH a, row
UNWIND row.contains AS part
MERGE (e:Element {grainkg_id: part.element.grainkg_id}) ON CREATE SET e = part.element
CREATE (a)-[r:CONTAINS]->(e)
SET r = part.amount;
UNWIND $conditions AS row
MERGE (c:Condition {grainkg_id: row.properties.grainkg_id})
SET c = row.properties
WITH c, row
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
CALL (c, row) { UNWIND row.results AS properties CREATE (c)-[:HAS_RESULT]->(r:Result) SET r = properties };
UNWIND $lines AS row
CREATE (line:HallPetch)
SET line = row.properties
WITH line, row
UNWIND row.conditions AS id
MATCH (c:Condition {grainkg_id: id})
CREATE (c)-[:ON_LINE]->(line);
