UNWIND $rows AS node
MATCH (n) WHERE elementId(n) = node
REMOVE n.grainkg_fingerprint, n.fingerprints, n.grainkg_specimens
