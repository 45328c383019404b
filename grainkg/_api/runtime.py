"""The names that need nothing but the standard library."""

from grainkg_kg._runtime.cluster import cluster
from grainkg_kg.errors import GrainKGError

__all__ = ["GrainKGError", "cluster"]
