// Nodes that stay are kept, not remade, so that relations which others have attached to them survive.
UNWIND $rows AS row
MERGE (a:Alloy {grainkg_id: row.properties.grainkg_id})
SET a = row.properties
WITH a, row
CALL (a) { MATCH (a)-[r:CONTAINS]->({study: $study}) DELETE r }
UNWIND row.contains AS part
MERGE (e:Element {grainkg_id: part.element.grainkg_id}) ON CREATE SET e = part.element
CREATE (a)-[r:CONTAINS]->(e)
SET r = part.amount
