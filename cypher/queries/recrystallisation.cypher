// How far each condition has recrystallised, and how large its grains have grown, in order of annealing.
MATCH (c:Condition {study: $study})<-[:TAKEN_FROM]-(s:Sample)
RETURN c.name AS condition, c.anneal_temperature_C AS anneal_temperature_C, c.anneal_time_h AS anneal_time_h,
       count(s) AS maps, avg(s.recrystallised_share) AS recrystallised_share,
       avg(s.spread_area_weighted_deg) AS spread_deg, avg(s.diameter_area_weighted_um) AS diameter_area_weighted_um
ORDER BY anneal_temperature_C, anneal_time_h, condition
