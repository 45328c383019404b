// Give each condition's grain size distribution, by number and by area.
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM {counted: true}]-(:Sample)-[:HAS_GRAIN]->(g:Grain)-[:SIZE_IS]->(class:SizeClass)
WITH c, class, count(g) AS grains, sum(coalesce(g.area_um2, g.volume_um3)) AS size
WITH c, collect({from: class.min_um, grains: grains, size: size}) AS classes, sum(size) AS total
UNWIND classes AS row
RETURN c.name AS condition, row.from AS from_diameter_um, row.grains AS grains, row.size / total AS area_share
ORDER BY condition, from_diameter_um
