// List the calibrated strength of each slip and twin family in each alloy, and say which the tests leave open.
MATCH (owner:Alloy|Study {study: $study})-[r:HAS_STRENGTH]->(f:SlipFamily)
RETURN owner.name AS alloy, f.name AS family, r.diameter_um AS diameter_um, r.crss_MPa AS crss_MPa, r.low AS low,
       r.high AS high, r.fixed AS fixed, r.best_test AS best_test, r.model AS model
ORDER BY alloy, crss_MPa
