// List the largest grains of the study, with their numbers of strong and weak boundaries.
// :param limit => 10
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(g:Grain)
WITH s, g ORDER BY g.diameter_um DESC, s.name, g.grain LIMIT $limit
RETURN s.name AS sample, g.grain AS grain, g.diameter_um AS diameter_um,
       COUNT { (g)-[:STRONGLY_CONNECTS]->() } AS strong, COUNT { (g)-[:WEAKLY_CONNECTS]->() } AS weak
