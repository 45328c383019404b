"""Neo4j: connecting, keeping the graph in step with the folder, querying and exporting."""
