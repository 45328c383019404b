// Compare the boundaries that bear the most stress in simulation with all the others, in each condition.
// :param times_mean_stress => 1.3
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(a:Grain)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(b:Grain)
WHERE a.grain < b.grain AND r.simulated_relative_stress IS NOT NULL
OPTIONAL MATCH (s)-[:TAKEN_FROM]->(c:Condition)
RETURN coalesce(c.name, s.name) AS condition, s.simulated_load AS simulated_load,
       s.simulated_last_strain AS simulated_last_strain, s.simulated_materials AS simulated_materials,
       s.simulated_calibrated AS simulated_calibrated,
       r.simulated_relative_stress > $times_mean_stress AS hot, count(r) AS boundaries,
       avg(r.simulated_relative_stress) AS simulated_relative_stress, avg(r.simulated_strain_step) AS simulated_strain_step,
       avg(r.misorientation_deg) AS misorientation_deg, avg(r.slip_transfer) AS slip_transfer,
       avg(CASE WHEN r.twin IS NULL THEN 0.0 ELSE 1.0 END) AS twin_share
ORDER BY condition, simulated_load, hot DESC
