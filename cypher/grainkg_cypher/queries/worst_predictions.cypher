// List the current model's largest errors, on samples that were held out of the fit that predicted them.
// :param limit => 10
MATCH (:Model {study: $study, current: true})-[p:PREDICTED]->(s:Sample)
RETURN s.name AS sample, p.target AS target, p.measured AS measured, p.value AS predicted
ORDER BY abs(p.value - p.measured) / abs(p.measured) DESC, sample
LIMIT $limit
