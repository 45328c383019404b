"""Pole densities, texture descriptors and inverse pole figure colours."""
