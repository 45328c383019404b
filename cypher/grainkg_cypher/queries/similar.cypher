// List the samples most like one, by texture, grain size and boundaries, with their processing and tests.
// :param sample => ""
// :param limit => 10
MATCH (s:Sample {study: $study})
WHERE $sample IN ['', s.name]
WITH s ORDER BY s.name LIMIT 1
MATCH (other:Sample {study: $study, signature_kind: s.signature_kind})
WHERE other <> s
WITH s, other,
     sqrt(reduce(sum = 0.0, i IN range(0, size(s.signature) - 1) | sum + (s.signature[i] - other.signature[i]) ^ 2)) AS distance
ORDER BY distance, other.name LIMIT $limit
OPTIONAL MATCH (other)-[:TAKEN_FROM]->(c:Condition)
RETURN other.name AS sample, distance, s.name AS compared_with, c.name AS condition,
       c.anneal_temperature_C AS anneal_temperature_C, c.anneal_time_h AS anneal_time_h,
       COLLECT {
         MATCH (c)-[:HAS_RESULT]->(r:Result) WHERE r.n > 0
         RETURN r.property + coalesce(' ' + r.direction, '') + ': ' + toString(round(r.mean, 2)) AS test ORDER BY test
       } AS tests
ORDER BY distance, sample
