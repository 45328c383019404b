// The conditions with the highest value of a property, with their grain size and texture.
// :param property => "yield_MPa"
// :param limit => 10
MATCH (c:Condition {study: $study})-[:MEASURED]->(m:Measurement)
WHERE toLower($property) IN m.spellings
WITH c, m.direction AS direction, avg(m.value) AS value, m.unit AS unit
ORDER BY value DESC, c.name LIMIT $limit
OPTIONAL MATCH (s:Sample)-[:TAKEN_FROM]->(c)
WITH c, direction, value, unit, avg(s.diameter_area_weighted_um) AS size, avg(s.texture_max_mrd_10deg) AS texture
RETURN c.name AS condition, direction, value, unit, coalesce(size, c.grain_size_um) AS grain_size_um,
       coalesce(texture, c.texture_intensity_mrd) AS texture_mrd
ORDER BY value DESC, condition
