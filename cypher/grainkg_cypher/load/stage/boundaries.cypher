// Rows name their grains by place in $rows.ids.
CYPHER replan=skip
CALL () {
  UNWIND $rows.ids AS id
  MATCH (g) WHERE elementId(g) = id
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
RETURN size(grains) AS found
