MATCH (g:StagedGrain {study: $study})
WITH g LIMIT $most
DETACH DELETE g
RETURN count(*) AS deleted
