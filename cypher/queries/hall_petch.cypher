// A measured property beside the grain size of each condition, finest first.
// :param property => "yield_MPa"
MATCH (s:Sample {study: $study})-[:TAKEN_FROM]->(c:Condition)
WITH c, count(s) AS maps, avg(s.diameter_area_weighted_um) AS diameter
MATCH (c)-[:MEASURED]->(m:Measurement)
WHERE toLower(m.property) = toLower($property)
RETURN c.name AS condition, maps, diameter AS diameter_area_weighted_um, diameter ^ -0.5 AS inverse_root_diameter,
       m.direction AS direction, avg(m.value) AS value, m.unit AS unit
ORDER BY diameter_area_weighted_um, condition, direction
