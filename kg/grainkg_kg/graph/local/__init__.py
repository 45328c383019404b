"""The private Neo4j server of a study whose graph is `local`."""
