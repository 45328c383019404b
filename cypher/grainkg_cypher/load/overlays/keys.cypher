// Return the names of the properties that overlays have put on a sample, its grains and its boundaries.
MATCH (s:Sample {grainkg_id: $id})
RETURN coalesce(s.overlay_grains, []) AS overlay_grains, coalesce(s.overlay_boundaries, []) AS overlay_boundaries,
       coalesce(s.overlay_properties, []) AS overlay_properties
