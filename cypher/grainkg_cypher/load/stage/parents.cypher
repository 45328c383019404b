// Some parents of a sample that is too large for one transaction. Rows name their grains by place in $rows.ids.
CYPHER replan=skip
CALL () {
  UNWIND $rows.ids AS id
  MATCH (g) WHERE elementId(g) = id
  RETURN collect(g) AS grains
}
UNWIND $rows.parents AS row
WITH grains, row[0] AS parts, row[1] AS properties, row[2] AS twins
CREATE (p:StagedGrain:StagedParent)
SET p = properties
FOREACH (g IN [place IN parts | grains[place]] | CREATE (g)-[:PART_OF]->(p))
WITH grains, p, twins
CALL (grains, p, twins) {
  UNWIND twins AS twin
  WITH p, grains[twin[0]] AS g, twin[1] AS properties
  CREATE (g)-[r:TWIN_OF]->(p)
  SET r = properties
}
RETURN collect(elementId(p)) AS ids
