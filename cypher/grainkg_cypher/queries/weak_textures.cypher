// List the conditions whose texture is weaker than a given intensity, with their formability. Maps use a 10° kernel.
// :param under_mrd => 6.0
// :param property => "Erichsen index"
MATCH (c:Condition {study: $study})
WITH c, coalesce(c.texture_max_mrd_10deg, c.texture_intensity_mrd) AS texture_mrd
WHERE texture_mrd < $under_mrd
OPTIONAL MATCH (c)-[:HAS_RESULT]->(r:Result {property: $property})
RETURN c.name AS condition, c.samples AS maps, texture_mrd, r.direction AS direction, r.test AS test, r.mean AS value,
       r.sd AS sd, r.n AS n, r.unit AS unit
ORDER BY texture_mrd, condition, test, direction
