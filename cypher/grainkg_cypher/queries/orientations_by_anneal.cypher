// The commonest orientation classes after each anneal, by their share of the area.
// :param by => "anneal_temperature_C"
// :param top => 3
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM {counted: true}]-(:Sample)-[:HAS_GRAIN]->(g:Grain)-[:ORIENTATION_IS]->(o)
WHERE c[$by] IS NOT NULL
WITH c[$by] AS anneal, o, sum(coalesce(g.area_um2, g.volume_um3)) AS size
ORDER BY size DESC, o.number
WITH anneal, sum(size) AS total, collect({class: o, size: size})[..$top] AS commonest
UNWIND commonest AS own
RETURN anneal, own.class.phase AS phase, own.class.number AS orientation_class, own.size / total AS share,
       [own.class.phi1_min_deg, own.class.phi1_max_deg] AS phi1_deg,
       [own.class.Phi_min_deg, own.class.Phi_max_deg] AS Phi_deg,
       [own.class.phi2_min_deg, own.class.phi2_max_deg] AS phi2_deg
ORDER BY anneal, share DESC
