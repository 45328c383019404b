MATCH (:Sample {grainkg_id: $id})-[:HAS_GRAIN|HAS_PARENT]->(g:Grain|Parent {study: $study})
DETACH DELETE g
