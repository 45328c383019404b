UNWIND $rows AS row
MATCH (owner:Alloy|Study {study: $study})
WHERE CASE row.alloy WHEN '' THEN owner:Study ELSE owner:Alloy AND owner.name = row.alloy END
MERGE (f:SlipFamily {grainkg_id: row.family.grainkg_id})
SET f = row.family
CREATE (owner)-[r:HAS_STRENGTH]->(f)
SET r = row.properties
