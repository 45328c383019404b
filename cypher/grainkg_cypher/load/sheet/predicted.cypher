// Return the rows of the sheet whose predictions are attached to these conditions.
UNWIND $nodes AS node
MATCH (c:Condition)<-[r:PREDICTED]-() WHERE elementId(c) = node AND r.sample IS NOT NULL
RETURN DISTINCT r.sample AS name
