// List the tests with the highest mean of a property, with their condition's grain size and texture.
// :param property => "yield_MPa"
// :param limit => 10
MATCH (c:Condition {study: $study})-[:HAS_RESULT]->(r:Result {property: $property})
WHERE r.n > 0
RETURN c.name AS condition, r.direction AS direction, r.test AS test, r.mean AS value, r.sd AS sd, r.n AS n,
       r.unit AS unit, coalesce(c.diameter_area_weighted_um, c.grain_size_um) AS grain_size_um,
       coalesce(c.texture_max_mrd_10deg, c.texture_intensity_mrd) AS texture_mrd
ORDER BY value DESC, condition
LIMIT $limit
