// What is missing: conditions with no map, or with no value of a property.
// :param property => "yield_MPa"
MATCH (c:Condition {study: $study})
WITH c, COUNT { (:Sample)-[:TAKEN_FROM]->(c) } AS maps,
     COUNT { (c)-[:MEASURED]->(m) WHERE toLower($property) IN m.spellings } AS measurements
WHERE maps = 0 OR measurements = 0
RETURN c.name AS condition, maps, measurements
ORDER BY condition
