// One whole sample. Rows name nodes by their place in a list, so no relation needs an index look-up.
// The lists travel inside one map, since Neo4j plans afresh for each size of a list parameter.
CYPHER replan=skip
MERGE (s:Sample {grainkg_id: $rows.sample.grainkg_id})
SET s = $rows.sample
WITH s
CALL () {
  UNWIND $rows.sizes AS row
  MERGE (c:SizeClass {grainkg_id: row.grainkg_id}) ON CREATE SET c = row
  RETURN collect(c) AS sizes
}
CALL () {
  UNWIND $rows.orientations AS row
  MERGE (c:OrientationClass {grainkg_id: row.grainkg_id}) ON CREATE SET c = row
  RETURN collect(c) AS orientations
}
CALL () {
  UNWIND $rows.components AS row
  MERGE (c:TextureComponent {grainkg_id: row.grainkg_id}) ON CREATE SET c = row
  RETURN collect(c) AS components
}
CALL (s, sizes, orientations, components) {
  UNWIND $rows.grains AS row
  WITH s, sizes[row[0]] AS size, orientations[row[1]] AS orientation, row[2] AS properties,
       [place IN row[3] | components[place]] AS within
  CREATE (g:Grain)
  SET g = properties
  CREATE (s)-[:HAS_GRAIN]->(g), (g)-[:SIZE_IS]->(size), (g)-[:ORIENTATION_IS]->(orientation)
  FOREACH (c IN within | CREATE (g)-[:IN_COMPONENT]->(c))
  RETURN collect(g) AS grains
}
CALL (grains) {
  UNWIND $rows.strong AS row
  WITH grains[row[0]] AS a, grains[row[1]] AS b, row[2] AS properties
  CREATE (a)-[r:STRONGLY_CONNECTS]->(b)
  SET r = properties
}
CALL (grains) {
  UNWIND $rows.weak AS row
  WITH grains[row[0]] AS a, grains[row[1]] AS b, row[2] AS properties
  CREATE (a)-[r:WEAKLY_CONNECTS]->(b)
  SET r = properties
}
CALL (s, grains) {
  UNWIND $rows.parents AS row
  WITH s, grains, row[0] AS parts, row[1] AS properties, row[2] AS twins
  CREATE (s)-[:HAS_PARENT]->(p:Parent)
  SET p = properties
  FOREACH (g IN [place IN parts | grains[place]] | CREATE (g)-[:PART_OF]->(p))
  WITH grains, p, twins
  UNWIND twins AS twin
  WITH p, grains[twin[0]] AS g, twin[1] AS properties
  CREATE (g)-[r:TWIN_OF]->(p)
  SET r = properties
}
