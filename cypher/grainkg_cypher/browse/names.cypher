MATCH (n:Sample|Condition|Alloy|Element|Result|TextureComponent|SlipFamily {study: $study})
RETURN DISTINCT coalesce(n.name, n.symbol, n.property) AS name, labels(n)[0] AS label
