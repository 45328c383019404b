// Nodes that stay are kept, not remade, so that relations which others have attached to them survive.
MATCH (c:Condition)-[:MEASURED]->(m:Measurement {study: $study})
WHERE c.grainkg_id STARTS WITH $study + '/'
DETACH DELETE m;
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
CALL (c, row) { UNWIND row.alloys AS id MATCH (a:Alloy {grainkg_id: id}) CREATE (c)-[:OF_ALLOY]->(a) }
CALL (c, row) { UNWIND row.samples AS id MATCH (s:Sample {grainkg_id: id}) CREATE (s)-[:TAKEN_FROM]->(c) }
CALL (c, row) { UNWIND row.measurements AS properties CREATE (c)-[:MEASURED]->(m:Measurement) SET m = properties };
