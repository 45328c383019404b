// Does the load pick the variant? This counts each law's twins by the rank of their Schmid factor, where 1 is the highest.
MATCH (:Sample {study: $study})-[:HAS_GRAIN]->(:Grain)-[twin:TWIN_OF]->(:Parent)
WHERE twin.schmid_rank IS NOT NULL
RETURN twin.law AS law, twin.schmid_rank AS schmid_rank, count(*) AS twins
ORDER BY law, schmid_rank
