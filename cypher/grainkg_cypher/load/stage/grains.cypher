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
CALL () {
  UNWIND $rows.components AS row
  MERGE (c:TextureComponent {grainkg_id: row.grainkg_id}) ON CREATE SET c = row
  RETURN collect(c) AS components
}
UNWIND $rows.grains AS row
WITH sizes[row[0]] AS size, orientations[row[1]] AS orientation, row[2] AS properties,
     [place IN row[3] | components[place]] AS within
CREATE (g:StagedGrain)
SET g = properties
CREATE (g)-[:SIZE_IS]->(size), (g)-[:ORIENTATION_IS]->(orientation)
FOREACH (c IN within | CREATE (g)-[:IN_COMPONENT]->(c))
RETURN collect(elementId(g)) AS ids
