// The pattern has no direction, so both relations of a boundary get its values.
MATCH (:Sample {grainkg_id: $id})-[:HAS_GRAIN]->(a)
WHERE $rows.first <= a.grain <= $rows.last
MATCH (a)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]-(b)
WHERE a.grain < b.grain
SET r += $rows.boundaries[toString(a.grain) + ' ' + toString(b.grain)]
