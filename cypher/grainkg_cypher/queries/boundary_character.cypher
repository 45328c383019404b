// Each condition's boundaries by kind: their share of the length, and their mean misorientation.
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM {counted: true}]-(:Sample)-[:HAS_GRAIN]->(a)-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(b)
WHERE a.grain < b.grain
WITH c, coalesce(r.twin + ' twin', r.kind) AS kind, r, coalesce(r.length_um, r.area_um2, 1.0) AS size
WITH c, kind, count(r) AS pairs, sum(size) AS size, sum(size * r.misorientation_deg) AS turned
WITH c, collect({kind: kind, pairs: pairs, size: size, turned: turned}) AS kinds, sum(size) AS total
UNWIND kinds AS own
RETURN c.name AS condition, own.kind AS kind, own.pairs AS pairs, own.size / total AS share,
       CASE WHEN own.kind <> 'phase' THEN own.turned / own.size END AS misorientation_deg
ORDER BY condition, share DESC
