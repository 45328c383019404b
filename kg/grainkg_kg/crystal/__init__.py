"""Rotations, crystal symmetry and phases."""
