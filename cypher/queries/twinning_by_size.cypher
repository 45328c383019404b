// Do large grains twin more? Of parent grains in each size class, the share that has a twin.
MATCH (:Sample {study: $study})-[:HAS_GRAIN]->(g:Grain)-[:SIZE_IS]->(class:SizeClass)
WHERE g.parent = g.grain
WITH class, EXISTS { (g)-[:STRONGLY_CONNECTS|WEAKLY_CONNECTS {kind: 'twin'}]->() } AS twinned
RETURN class.min_um AS from_diameter_um, count(*) AS grains, avg(toInteger(twinned)) AS twinned_share
ORDER BY from_diameter_um
