// List each condition's named texture components, with their share of the area and their grains' size and KAM.
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM {counted: true}]-(:Sample)-[:HAS_GRAIN]->(g:Grain)
WITH c, g.phase AS phase, collect(g) AS grains, sum(coalesce(g.area_um2, g.volume_um3)) AS total
UNWIND grains AS g
MATCH (g)-[:IN_COMPONENT]->(t:TextureComponent)
RETURN c.name AS condition, phase, t.name AS component, t.definition AS definition,
       sum(coalesce(g.area_um2, g.volume_um3) / total) AS share, count(g) AS grains,
       avg(g.diameter_um) AS diameter_mean_um, avg(g.kam_deg) AS kam_mean_deg
ORDER BY condition, phase, share DESC
