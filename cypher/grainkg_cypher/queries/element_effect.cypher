// List a property beside the amount of one element. Other things differ too, so a trend is no proof.
// :param element => "Zn"
// :param property => "yield_MPa"
MATCH (a:Alloy {study: $study})<-[:OF_ALLOY]-(c:Condition)-[:HAS_RESULT]->(r:Result {property: $property})
WHERE r.n > 0 AND EXISTS { (a)-[:CONTAINS]->() }
OPTIONAL MATCH (a)-[part:CONTAINS]->(:Element {symbol: $element})
// An alloy that lacks the element has none of it. An amount that is not known stays null.
RETURN a.name AS alloy, c.name AS condition,
       CASE WHEN part IS NULL THEN 0.0 ELSE coalesce(part.wt_pct, part.at_pct) END AS amount_pct, a.nominal AS nominal,
       r.direction AS direction, r.test AS test, r.mean AS value, r.sd AS sd, r.n AS n, r.unit AS unit
ORDER BY amount_pct, alloy, condition, test, direction
