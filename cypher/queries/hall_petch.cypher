// A measured property beside the grain size of each condition, finest first.
// :param property => "yield_MPa"
MATCH (c:Condition {study: $study})-[:MEASURED]->(m:Measurement)
WHERE toLower($property) IN m.spellings
OPTIONAL MATCH (s:Sample)-[:TAKEN_FROM]->(c)
WITH c, m, count(s) AS maps, avg(s.diameter_area_weighted_um) AS diameter
// A condition with no map may have its grain size in the sheet.
WITH c, m, maps, diameter, coalesce(diameter, c.grain_size_um) AS size
WHERE size IS NOT NULL
RETURN c.name AS condition, maps, diameter AS diameter_area_weighted_um, size AS grain_size_um,
       size ^ -0.5 AS inverse_root_diameter, m.direction AS direction, avg(m.value) AS value, m.unit AS unit
ORDER BY grain_size_um, condition, direction
