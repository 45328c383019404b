"""Everything from files to the graph: crystals, maps, grains, sheets, the study folder and Neo4j."""
