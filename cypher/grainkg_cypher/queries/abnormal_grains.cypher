// Find grains several times as large as the mean of their neighbours, which are a sign of abnormal growth.
// :param times => 3.0
// :param limit => 50
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(g:Grain)
WHERE g.diameter_um > s.diameter_mean_um
MATCH (g)-[:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(other:Grain)
WITH s, g, g.diameter_um / avg(other.diameter_um) AS ratio
WHERE ratio > $times
RETURN s.name AS sample, g.grain AS grain, g.diameter_um AS diameter_um, g.neighbours AS neighbours, ratio
ORDER BY ratio DESC, sample, grain
LIMIT $limit
