MATCH (c:SizeClass|OrientationClass)
WHERE c.grainkg_id STARTS WITH $study + '/' AND NOT EXISTS { (c)--() }
DELETE c
