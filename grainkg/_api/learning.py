"""The names that need torch."""

from grainkg_learning.features.hetero import to_hetero

__all__ = ["to_hetero"]
