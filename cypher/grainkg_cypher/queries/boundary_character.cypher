// Sort each condition's boundaries by kind, with each kind's share of the length and its mean misorientation.
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM {counted: true}]-(:Sample)-[:HAS_GRAIN]->(a)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(b)
WHERE a.grain < b.grain
WITH c, coalesce(r.twin + ' twin', r.kind) AS kind, r, coalesce(r.length_um, r.area_um2, 1.0) AS size
WITH c, kind, count(r) AS pairs, sum(size) AS size, sum(size * r.misorientation_deg) AS weighted_angle
WITH c, collect({kind: kind, pairs: pairs, size: size, weighted_angle: weighted_angle}) AS kinds, sum(size) AS total
UNWIND kinds AS row
RETURN c.name AS condition, row.kind AS kind, row.pairs AS pairs, row.size / total AS share,
       CASE WHEN row.kind <> 'phase' THEN row.weighted_angle / row.size END AS misorientation_deg
ORDER BY condition, share DESC
