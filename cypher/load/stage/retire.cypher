// A large sample's grains leave it at once, to be deleted by parts.
MATCH (:Sample {grainkg_id: $id})-[r:HAS_GRAIN]->(g:Grain {study: $study})
DELETE r
REMOVE g:Grain
SET g:StagedGrain
