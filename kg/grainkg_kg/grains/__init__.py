"""From a map of points to a microstructure of grains and boundaries."""
