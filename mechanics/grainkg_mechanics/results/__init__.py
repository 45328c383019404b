"""What comes of a simulation: the curve and its properties, the fields on the map, and anisotropy."""
