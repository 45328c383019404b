// Do large grains twin more? This gives the share of the parent grains in each size class that have a twin.
// If size had no effect it would equal `expected_share`, the mean share in the maps that those parents are in.
MATCH (s:Sample {study: $study})-[:HAS_PARENT]->(p:Parent)
WHERE s.twinned_parent_share IS NOT NULL
RETURN p.size_class_min_um AS from_diameter_um, count(*) AS grains, avg(toInteger(p.twinned)) AS twinned_share,
       avg(s.twinned_parent_share) AS expected_share, avg(p.twin_area_share) AS twin_area_share
ORDER BY from_diameter_um
