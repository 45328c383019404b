"""A measured map: its points, grid and frame, and how it is cleaned."""
