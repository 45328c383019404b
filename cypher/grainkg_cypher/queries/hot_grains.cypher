// List the grains that strain most in simulation, with their size, Schmid factor and neighbours.
// :param family => "basal"
// :param limit => 50
WITH 'schmid_' + $family AS factor
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(g:Grain)
WHERE g.simulated_relative_strain IS NOT NULL
WITH s, g, factor
ORDER BY g.simulated_relative_strain DESC, s.name, g.grain
LIMIT $limit
OPTIONAL MATCH (g)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(other:Grain)
WITH s, g, factor, sum(r.share * other[factor]) AS weighted, sum(CASE WHEN other[factor] IS NOT NULL THEN r.share END) AS share
RETURN s.name AS sample, g.grain AS grain, s.simulated_load AS simulated_load,
       s.simulated_last_strain AS simulated_last_strain, s.simulated_materials AS simulated_materials,
       s.simulated_calibrated AS simulated_calibrated,
       g.simulated_relative_strain AS simulated_relative_strain, g.simulated_relative_stress AS simulated_relative_stress,
       g.diameter_um AS diameter_um, g.on_edge AS on_edge, s.load AS schmid_load, g[factor] AS schmid_factor,
       CASE WHEN share > 0 THEN weighted / share END AS neighbours_schmid_factor
ORDER BY simulated_relative_strain DESC, sample, grain
