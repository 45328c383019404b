// A property beside the amount of one element, for every condition. Other things differ too, so it is no proof.
// :param element => "Zn"
// :param property => "yield_MPa"
MATCH (a:Alloy {study: $study})<-[:OF_ALLOY]-(c:Condition)-[:MEASURED]->(m:Measurement)
WHERE toLower($property) IN m.spellings AND EXISTS { (a)-[:CONTAINS]->() }
OPTIONAL MATCH (a)-[r:CONTAINS]->(e:Element)
WHERE toLower(e.symbol) = toLower($element)
RETURN a.name AS alloy, c.name AS condition, coalesce(r.wt_pct, r.at_pct, 0.0) AS amount_pct, m.direction AS direction,
       avg(m.value) AS value, m.unit AS unit
ORDER BY amount_pct, alloy, condition, direction
