MATCH (:Sample {grainkg_id: $id})-[:HAS_GRAIN]->(g:Grain {study: $study})
DETACH DELETE g
