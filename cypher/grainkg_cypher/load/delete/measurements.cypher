UNWIND $nodes AS node
MATCH (c)-[:MEASURED|HAS_RESULT]->(m:Measurement|Result {study: $study}) WHERE elementId(c) = node
WITH m LIMIT $most
DETACH DELETE m
RETURN count(*) AS deleted
