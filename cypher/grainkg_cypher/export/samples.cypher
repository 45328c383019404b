// One record a sample, with a list for each column: far cheaper to send and unpack than nodes and relationships.
// With no grouping key, a sample with no boundaries still gives its row.
// Comprehensions keep the nulls that collect() would drop.
UNWIND $ids AS id
MATCH (s:Sample {grainkg_id: id})
CALL (s) {
  MATCH (s)-[:HAS_GRAIN]->(g)
  WITH collect(g) AS rows
  RETURN [key IN s.grain_columns | [g IN rows | g[key]]] AS grains
}
CALL (s) {
  MATCH (s)-[:HAS_GRAIN]->(a)
  WITH a, a.grain AS grain_a
  MATCH (a)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(b)
  WITH r, grain_a, b.grain AS grain_b
  WHERE grain_a < grain_b
  WITH collect(grain_a) AS grain_a, collect(grain_b) AS grain_b, collect(r) AS rows
  RETURN [grain_a, grain_b] + [key IN s.boundary_columns[2..] | [r IN rows | r[key]]] AS boundaries
}
RETURN properties(s) AS sample, grains, boundaries
