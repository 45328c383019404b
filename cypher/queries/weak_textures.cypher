// Conditions whose texture is under an intensity, with their formability. Maps are read with a 10° kernel.
// :param under_mrd => 6.0
// :param property => "Erichsen index"
MATCH (c:Condition {study: $study})
OPTIONAL MATCH (s:Sample)-[:TAKEN_FROM]->(c)
WITH c, count(s) AS maps, coalesce(avg(s.texture_max_mrd_10deg), c.texture_intensity_mrd) AS texture_mrd
WHERE texture_mrd < $under_mrd
OPTIONAL MATCH (c)-[:MEASURED]->(m:Measurement)
WHERE toLower($property) IN m.spellings
RETURN c.name AS condition, maps, texture_mrd, avg(m.value) AS value, m.unit AS unit
ORDER BY texture_mrd, condition
