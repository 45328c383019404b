// List the conditions that have no map, or no value of a property.
// :param property => "yield_MPa"
MATCH (c:Condition {study: $study})
WITH c, COUNT { (c)-[:MEASURED]->(:Measurement {property: $property, excluded: false}) } AS measurements
WHERE c.samples = 0 OR measurements = 0
RETURN c.name AS condition, c.samples AS maps, measurements
ORDER BY condition
