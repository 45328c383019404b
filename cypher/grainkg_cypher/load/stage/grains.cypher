// Some grains of a sample that is too large for one transaction. Until it is whole they are not Grains.
CYPHER replan=skip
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
UNWIND $rows.grains AS row
WITH sizes[row[0]] AS size, orientations[row[1]] AS orientation, row[2] AS properties
CREATE (g:StagedGrain)
SET g = properties
CREATE (g)-[:SIZE_IS]->(size), (g)-[:ORIENTATION_IS]->(orientation)
RETURN collect(elementId(g)) AS ids
