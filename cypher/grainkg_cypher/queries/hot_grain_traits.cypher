// Compare the grains that strain most in simulation with all the others, in each condition.
// :param family => "basal"
// :param times_mean_strain => 1.5
WITH 'schmid_' + $family AS factor
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(g:Grain)
WHERE g.simulated_relative_strain IS NOT NULL
OPTIONAL MATCH (s)-[:TAKEN_FROM]->(c:Condition)
CALL (g, factor) {
  OPTIONAL MATCH (g)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(other:Grain)
  RETURN avg(other[factor]) AS neighbours, avg(r.slip_transfer) AS transfer
}
RETURN coalesce(c.name, s.name) AS condition, s.simulated_load AS simulated_load,
       s.simulated_last_strain AS simulated_last_strain, s.simulated_materials AS simulated_materials,
       s.simulated_calibrated AS simulated_calibrated,
       g.simulated_relative_strain > $times_mean_strain AS hot, count(g) AS grains,
       avg(g.simulated_relative_strain) AS simulated_relative_strain, avg(g.diameter_um) AS diameter_um,
       s.load AS schmid_load, avg(g[factor]) AS schmid_factor, avg(neighbours) AS neighbours_schmid_factor,
       avg(transfer) AS slip_transfer, avg(CASE WHEN g.twin_law IS NULL THEN 0.0 ELSE 1.0 END) AS twin_share
ORDER BY condition, simulated_load, hot DESC
