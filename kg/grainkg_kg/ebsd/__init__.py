"""A measured map: its points, their properties, its grid and its frame."""
