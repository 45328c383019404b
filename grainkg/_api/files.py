"""Writing maps, which needs pyarrow."""

from grainkg_kg.formats.writing import write_map

__all__ = ["write_map"]
