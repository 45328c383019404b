// Rank the conditions by how much a property differs between the directions of one test, beside their basal tilt.
// :param property => "yield_MPa"
MATCH (c:Condition {study: $study})-[:HAS_RESULT]->(r:Result {property: $property})
WHERE r.direction IS NOT NULL AND r.n > 0
WITH c, r ORDER BY r.mean
WITH c, r.test AS test, collect(r.direction) AS directions, collect(r.mean) AS values
WHERE size(values) > 1
RETURN c.name AS condition, test, directions[0] AS lowest_along, values[0] AS lowest, directions[-1] AS highest_along,
       values[-1] AS highest, values[-1] - values[0] AS difference,
       c.basal_tilt_mean_rd_deg AS basal_tilt_mean_rd_deg, c.basal_tilt_mean_td_deg AS basal_tilt_mean_td_deg
ORDER BY difference DESC, condition, test
