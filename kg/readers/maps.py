"""Choosing the reader for a map."""

from importlib import import_module
from os import PathLike
from pathlib import Path

from kg.crystal.phase import Phase, phase_named
from kg.errors import GrainKGError, naming
from kg.grains.map import Map

# The module of `kg.readers` for each extension. Of one map saved in several formats, the first here is read.
FORMATS = {".ctf": "ctf", ".ang": "ang"}


def read_map(path: str | PathLike[str], phase: str | Phase | None = None) -> Map:
    """Read an EBSD map. `phase` is a material or a Laue class, used only if the file states no symmetry."""
    path, fallback = Path(path), phase_named(phase) if isinstance(phase, str) else phase
    with naming(path):
        path.stat()
        if path.suffix.lower() not in FORMATS:
            raise GrainKGError(f"it is not a map in a known format ({', '.join(FORMATS)})")
        ebsd: Map = import_module(f"kg.readers.{FORMATS[path.suffix.lower()]}").read(path, fallback)
        return ebsd
