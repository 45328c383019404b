// The staged grains become the sample, all at once.
CYPHER replan=skip
MERGE (s:Sample {grainkg_id: $rows.sample.grainkg_id})
SET s = $rows.sample
WITH s
UNWIND $rows.ids AS id
MATCH (g) WHERE elementId(g) = id AND g:StagedGrain
REMOVE g:StagedGrain
SET g:Grain
CREATE (s)-[:HAS_GRAIN]->(g)
RETURN count(g) AS found
