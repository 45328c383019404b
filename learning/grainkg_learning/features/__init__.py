"""What models see of a microstructure. Equivalent orientations of a crystal give the same features."""
