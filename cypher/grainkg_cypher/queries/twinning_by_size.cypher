// Do large grains twin more? Of the parents in each size class, the share that has a twin.
// `expected_share` is what size would give if it had no effect: the mean share of the maps that those parents are in.
MATCH (s:Sample {study: $study})-[:HAS_PARENT]->(p:Parent)
WHERE s.twinned_parent_share IS NOT NULL
RETURN p.size_class_min_um AS from_diameter_um, count(*) AS grains, avg(toInteger(p.twinned)) AS twinned_share,
       avg(s.twinned_parent_share) AS expected_share, avg(p.twin_area_share) AS twin_area_share
ORDER BY from_diameter_um
