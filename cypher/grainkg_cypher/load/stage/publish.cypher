// The staged grains and parents become the sample, all at once.
CYPHER replan=skip
MERGE (s:Sample {grainkg_id: $rows.sample.grainkg_id})
SET s = $rows.sample
WITH s
UNWIND $rows.ids AS id
MATCH (g) WHERE elementId(g) = id AND g:StagedGrain
WITH s, g, g:StagedParent AS is_parent
REMOVE g:StagedGrain:StagedParent
FOREACH (_ IN CASE WHEN is_parent THEN [] ELSE [1] END | SET g:Grain CREATE (s)-[:HAS_GRAIN]->(g))
FOREACH (_ IN CASE WHEN is_parent THEN [1] ELSE [] END | SET g:Parent CREATE (s)-[:HAS_PARENT]->(g))
RETURN count(g) AS found
