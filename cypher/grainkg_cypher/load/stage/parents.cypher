// Some parents of a sample that is too large for one transaction. Rows name their grains by place in $rows.ids.
CYPHER replan=skip
CALL () {
  UNWIND $rows.ids AS id
  MATCH (g) WHERE elementId(g) = id
  RETURN collect(g) AS grains
}
UNWIND $rows.parents AS row
WITH grains, row[0] AS parts, row[1] AS properties
CREATE (p:StagedGrain:StagedParent)
SET p = properties
FOREACH (g IN [place IN parts | grains[place]] |
  CREATE (g)-[:PART_OF]->(p)
  FOREACH (law IN [law IN [g.twin_law] WHERE law IS NOT NULL] |
    CREATE (g)-[:TWIN_OF {law: law, variant: toInteger(g.twin_variant), schmid_rank: toInteger(g.twin_schmid_rank)}]->(p)
  )
)
RETURN collect(elementId(p)) AS ids
