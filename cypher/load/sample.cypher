// One whole sample. Rows name nodes by their place in a list, so no relation needs an index look-up.
MERGE (s:Sample {grainkg_id: $sample.grainkg_id})
SET s = $sample
WITH s
CALL () {
  UNWIND $sizes AS row
  MERGE (c:SizeClass {grainkg_id: row.grainkg_id}) ON CREATE SET c = row
  RETURN collect(c) AS sizes
}
CALL () {
  UNWIND $orientations AS row
  MERGE (c:OrientationClass {grainkg_id: row.grainkg_id}) ON CREATE SET c = row
  RETURN collect(c) AS orientations
}
CALL (s, sizes, orientations) {
  UNWIND $grains AS row
  WITH s, sizes[row[0]] AS size, orientations[row[1]] AS orientation, row[2] AS properties
  CREATE (g:Grain)
  SET g = properties
  CREATE (s)-[:HAS_GRAIN]->(g), (g)-[:SIZE_IS]->(size), (g)-[:ORIENTATION_IS]->(orientation)
  RETURN collect(g) AS grains
}
CALL (grains) {
  UNWIND $strong AS row
  WITH grains[row[0]] AS a, grains[row[1]] AS b, row[2] AS properties
  CREATE (a)-[r:STRONGLY_CONNECTS]->(b)
  SET r = properties
}
CALL (grains) {
  UNWIND $weak AS row
  WITH grains[row[0]] AS a, grains[row[1]] AS b, row[2] AS properties
  CREATE (a)-[r:WEAKLY_CONNECTS]->(b)
  SET r = properties
}
