// List each sample with its condition, its number of grains, its grain size and its share of twin boundaries.
MATCH (s:Sample {study: $study})
OPTIONAL MATCH (s)-[:TAKEN_FROM]->(c:Condition)
RETURN s.name AS sample, c.name AS condition, s.grains AS grains,
       s.diameter_area_weighted_um AS diameter_area_weighted_um, s.twin_boundary_share AS twin_boundary_share
ORDER BY sample
