// The conditions whose property differs most between test directions, beside the tilt of their basal poles.
// :param property => "yield_MPa"
MATCH (c:Condition {study: $study})-[:MEASURED]->(m:Measurement)
WHERE toLower($property) IN m.spellings AND m.direction IS NOT NULL
WITH c, m.direction AS direction, avg(m.value) AS value
ORDER BY value
WITH c, collect(direction) AS directions, collect(value) AS values
WHERE size(values) > 1
OPTIONAL MATCH (s:Sample)-[:TAKEN_FROM]->(c)
RETURN c.name AS condition, directions[0] AS lowest_along, values[0] AS lowest, directions[-1] AS highest_along,
       values[-1] AS highest, values[-1] - values[0] AS difference,
       avg(s.basal_tilt_mean_rd_deg) AS basal_tilt_mean_rd_deg, avg(s.basal_tilt_mean_td_deg) AS basal_tilt_mean_td_deg
ORDER BY difference DESC, condition
