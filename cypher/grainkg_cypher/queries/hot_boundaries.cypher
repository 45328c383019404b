// List the boundaries that bear the most stress in simulation, with their character.
// :param least_share => 0.05
// :param limit => 50
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(a:Grain)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(b:Grain)
WHERE a.grain < b.grain AND r.simulated_relative_stress IS NOT NULL
// A boundary of a point or two says little, so it must be some share of a grain's perimeter.
MATCH (b)-[back:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(a)
WHERE r.share >= $least_share AND back.share >= $least_share
RETURN s.name AS sample, a.grain AS grain_a, b.grain AS grain_b, s.simulated_load AS simulated_load,
       s.simulated_last_strain AS simulated_last_strain, s.simulated_materials AS simulated_materials,
       s.simulated_calibrated AS simulated_calibrated,
       r.simulated_relative_stress AS simulated_relative_stress, r.simulated_von_mises_MPa AS simulated_von_mises_MPa,
       r.simulated_strain_step AS simulated_strain_step, r.misorientation_deg AS misorientation_deg, r.kind AS kind,
       r.twin AS twin, r.slip_transfer AS slip_transfer
ORDER BY simulated_relative_stress DESC, sample, grain_a, grain_b
LIMIT $limit
