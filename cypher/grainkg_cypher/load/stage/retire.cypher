// A large sample's grains and parents leave it at once, to be deleted by parts.
MATCH (:Sample {grainkg_id: $id})-[r:HAS_GRAIN|HAS_PARENT]->(g:Grain|Parent {study: $study})
DELETE r
REMOVE g:Grain:Parent
SET g:StagedGrain
