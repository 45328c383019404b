// Find chains of four soft grains whose slip lines up across every boundary (high m′). A shear band may follow one.
// :param family => "basal"
// :param soft_above => 0.3
// :param transfer_above => 0.7
// :param limit => 50
WITH 'schmid_' + $family AS factor
MATCH (s:Sample {study: $study})-[:HAS_GRAIN]->(first:Grain)
WHERE first[factor] > $soft_above
MATCH path = (first)
  (()-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(next) WHERE r.slip_transfer > $transfer_above AND next[factor] > $soft_above){3}
  (last)
WITH s, [g IN nodes(path) | g.grain] AS chain, [link IN r | link.slip_transfer] AS transfers
// Keep each chain once, and leave out those that double back.
WHERE chain[0] < chain[3] AND chain[0] <> chain[2] AND chain[1] <> chain[3]
RETURN s.name AS sample, chain AS grain, reduce(least = 1.0, m IN transfers | CASE WHEN m < least THEN m ELSE least END) AS least_slip_transfer
ORDER BY least_slip_transfer DESC, sample, grain
LIMIT $limit
