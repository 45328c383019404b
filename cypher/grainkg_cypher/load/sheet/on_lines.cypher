UNWIND $rows AS row
MATCH (line:HallPetch {grainkg_id: row.line}), (c:Condition {grainkg_id: row.condition})
MERGE (c)-[:ON_LINE]->(line)
