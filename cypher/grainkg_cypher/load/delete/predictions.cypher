UNWIND $nodes AS node
MATCH (m)-[r:PREDICTED]->(:Sample|Condition {study: $study}) WHERE elementId(m) = node
WITH r LIMIT $most
DELETE r
RETURN count(*) AS deleted
