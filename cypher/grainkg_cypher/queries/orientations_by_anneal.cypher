// List the commonest orientation classes after each anneal, by their share of the area.
// :param by => "anneal_temperature_C"
// :param top => 3
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM {counted: true}]-(:Sample)-[:HAS_GRAIN]->(g:Grain)-[:ORIENTATION_IS]->(o)
WHERE c[$by] IS NOT NULL
WITH c[$by] AS anneal, o, sum(coalesce(g.area_um2, g.volume_um3)) AS size
ORDER BY size DESC, o.number
WITH anneal, sum(size) AS total, collect({class: o, size: size})[..$top] AS commonest
UNWIND commonest AS row
RETURN anneal, row.class.phase AS phase, row.class.number AS orientation_class, row.size / total AS share,
       [row.class.phi1_min_deg, row.class.phi1_max_deg] AS phi1_deg,
       [row.class.Phi_min_deg, row.class.Phi_max_deg] AS Phi_deg,
       [row.class.phi2_min_deg, row.class.phi2_max_deg] AS phi2_deg
ORDER BY anneal, share DESC
