"""From files to graph: crystals, readers, grains, sheets, the study folder and Neo4j."""
