// Find large soft grains beside hard ones, where strain and stress concentrate under the recipe's load.
// :param family => "basal"
// :param soft_above => 0.4
// :param hard_below => 0.15
// :param times_mean_diameter => 1.5
// :param limit => 50
WITH 'schmid_' + $family AS factor
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(soft:Grain)
WHERE soft[factor] > $soft_above AND soft.diameter_um > $times_mean_diameter * s.diameter_mean_um
MATCH (soft)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(hard:Grain)
WHERE hard[factor] < $hard_below
RETURN s.name AS sample, soft.grain AS grain, soft.diameter_um AS diameter_um, soft[factor] AS schmid_factor,
       count(hard) AS hard_neighbours, sum(r.share) AS hard_share_of_perimeter
ORDER BY hard_share_of_perimeter DESC, sample, grain
LIMIT $limit
