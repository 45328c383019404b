// A prediction for a row with no map is of its condition, and names the row as `sample`.
MATCH (m:Model {grainkg_id: $id})
UNWIND $rows AS row
OPTIONAL MATCH (s:Sample {grainkg_id: $study + '/' + row.sample})
OPTIONAL MATCH (c:Condition {grainkg_id: row.condition})
WITH m, row, s, coalesce(s, c) AS subject
WHERE subject IS NOT NULL
CREATE (m)-[r:PREDICTED]->(subject)
SET r = row.properties, r.sample = CASE WHEN s IS NULL THEN row.sample END
