UNWIND $nodes AS node
MATCH (n)-[r]-() WHERE elementId(n) = node
WITH r LIMIT $most
DELETE r
RETURN count(*) AS deleted
