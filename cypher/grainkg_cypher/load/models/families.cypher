MATCH (f:SlipFamily {study: $study})
RETURN elementId(f) AS node
