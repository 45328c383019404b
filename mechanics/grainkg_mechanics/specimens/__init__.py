"""What is deformed, and how: textures, the grids that are made of maps and textures, and loads."""
