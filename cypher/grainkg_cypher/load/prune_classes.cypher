MATCH (c:SizeClass|OrientationClass|TextureComponent)
WHERE c.grainkg_id STARTS WITH $study + '/' AND NOT EXISTS { (c)--() }
DELETE c
