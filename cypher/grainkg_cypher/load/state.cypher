// Return what the graph holds of this study, by content hash.
RETURN
  COLLECT { MATCH (n:Study {grainkg_id: $study}) RETURN properties(n) } AS study,
  COLLECT {
    MATCH (s:Sample) WHERE s.grainkg_id STARTS WITH $study + '/'
    RETURN [s.name, s.fingerprint, s.grains + s.pairs, s.overlay_fingerprint]
  } AS samples,
  COLLECT {
    MATCH (m:Model) WHERE m.grainkg_id STARTS WITH $study + '/'
    RETURN [m.version, elementId(m), m.grainkg_fingerprint, m.current]
  } AS models,
  EXISTS { MATCH (:StagedGrain {study: $study}) } AS staged
