// Return what the graph holds of the sheets, by content hash.
MATCH (n:Condition|Alloy|Element|HallPetch {study: $study})
RETURN coalesce(n.grainkg_id, elementId(n)) AS id, elementId(n) AS node, n.grainkg_fingerprint AS fingerprint,
       n.fingerprints AS parts, n.grainkg_specimens AS specimens
