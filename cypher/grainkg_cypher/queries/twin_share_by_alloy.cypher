// Which alloys twin most? This gives the twin boundaries' share of all boundary length, over each alloy's maps.
MATCH (a:Alloy {study: $study})<-[:OF_ALLOY]-(:Condition)<-[:TAKEN_FROM {counted: true}]-(s:Sample)
WHERE s.twin_boundary_share IS NOT NULL
RETURN a.name AS alloy, count(s) AS maps, avg(s.twin_boundary_share) AS twin_boundary_share,
       min(s.twin_boundary_share) AS lowest, max(s.twin_boundary_share) AS highest
ORDER BY twin_boundary_share DESC, alloy
