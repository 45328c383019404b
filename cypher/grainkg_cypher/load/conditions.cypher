// Return what each condition has in the graph, by content hash.
MATCH (c:Condition)
WHERE c.grainkg_id STARTS WITH $study + '/'
RETURN c.grainkg_id AS id, c.fingerprints AS fingerprints
