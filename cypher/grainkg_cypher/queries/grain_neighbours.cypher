// List one grain's neighbours, and its boundary with each. If no sample is named, the first is used.
// :param sample => ""
// :param grain => 1
MATCH (s:Sample {study: $study})
WHERE $sample IN ['', s.name]
WITH s ORDER BY s.name LIMIT 1
MATCH (s)-[:HAS_GRAIN]->(:Grain {grain: $grain})-[r:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->(g:Grain)
RETURN s.name AS sample, g.grain AS grain, g.diameter_um AS diameter_um, r.share AS share, r.kind AS kind,
       r.twin AS twin, r.misorientation_deg AS misorientation_deg, r.slip_transfer AS slip_transfer
ORDER BY share DESC, grain
