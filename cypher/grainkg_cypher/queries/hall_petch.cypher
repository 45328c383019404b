// List each test's mean beside its condition's grain size, finest first, with its alloy's Hall-Petch line.
// :param property => "yield_MPa"
MATCH (c:Condition {study: $study})-[:HAS_RESULT]->(r:Result {property: $property})
// A condition with no map may have its grain size in the sheet.
WITH c, r, coalesce(c.diameter_area_weighted_um, c.grain_size_um) AS size
WHERE size IS NOT NULL AND r.n > 0
OPTIONAL MATCH (c)-[:ON_LINE]->(line:HallPetch {property: $property})
WHERE coalesce(line.direction, '') = coalesce(r.direction, '') AND coalesce(line.test, '') = coalesce(r.test, '')
RETURN c.name AS condition, c.samples AS maps, c.diameter_area_weighted_um AS diameter_area_weighted_um,
       size AS grain_size_um, size ^ -0.5 AS inverse_root_diameter, r.direction AS direction, r.test AS test,
       r.mean AS value, r.sd AS sd, r.n AS n, r.unit AS unit, line.sigma0 AS sigma0, line.k AS k
ORDER BY grain_size_um, condition, test, direction
