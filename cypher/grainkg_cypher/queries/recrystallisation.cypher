// Show how far each condition has recrystallised, and how large its grains have grown, in order of annealing.
MATCH (c:Condition {study: $study})
WHERE c.samples > 0
RETURN c.name AS condition, c.anneal_temperature_C AS anneal_temperature_C, c.anneal_time_h AS anneal_time_h,
       c.samples AS maps, c.recrystallised_share AS recrystallised_share, c.spread_area_weighted_deg AS spread_deg,
       c.diameter_area_weighted_um AS diameter_area_weighted_um
ORDER BY anneal_temperature_C, anneal_time_h, condition
