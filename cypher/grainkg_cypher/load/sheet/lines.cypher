UNWIND $rows AS row
MERGE (line:HallPetch {grainkg_id: row.grainkg_id})
SET line = row
