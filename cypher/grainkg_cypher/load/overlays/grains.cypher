MATCH (:Sample {grainkg_id: $id})-[:HAS_GRAIN]->(g)
WHERE $rows.first <= g.grain <= $rows.last
SET g += $rows.grains[toString(g.grain)]
