UNWIND $rows AS row
MERGE (m:Model {grainkg_id: row.grainkg_id})
SET m += row
