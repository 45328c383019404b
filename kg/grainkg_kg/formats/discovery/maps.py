"""Choosing the reader for a map."""

from importlib import import_module
from os import PathLike
from pathlib import Path

import numpy as np

from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.formats import stacks
from grainkg_kg.formats.folders import TEXT_TABLES, children, natural_order

# The module of `formats` for each extension. Of one map saved in several formats, the first here is read.
FORMATS = {
    ".ctf": "ctf",
    ".ang": "ang",
    **dict.fromkeys((".cpr", ".crc"), "cpr"),
    **dict.fromkeys((".h5oina", ".oh5", ".edaxh5", ".h5", ".hdf5"), "hdf5"),
    ".osc": "osc",
    ".dream3d": "hdf5",
    ".tesr": "tesr",
    **dict.fromkeys(TEXT_TABLES, "points"),
}


def read_map(
    path: str | PathLike[str],
    phase: str | Phase | None = None,
    *,
    slice_um: float | None = None,
    scan: str | None = None,
) -> Map:
    """Read an EBSD map, or a folder of slices as one 3D map.

    Parameters
    ----------
    path
        A map in any known format, or a folder of 2D maps.
    phase
        A material or a Laue class, such as "Mg" or "m-3m". It is used only if the file states no symmetry. "Mg:a" or
        "Mg:a*" also gives the crystal frame, if the format leaves it open.
    slice_um
        The distance between the slices of a stack, in µm. By default it is one step.
    scan
        The name of one of several scans in an HDF5 file.

    Returns
    -------
    Map
        The points, with positions in µm, Euler angles in radians, and every other property that the file has.
    """
    path, fallback = Path(path), parse_phase(phase) if isinstance(phase, str) else phase
    if path.is_dir():
        with errors_about(path):
            slices = slice_files(map_files(children(path)))
            if not slices:
                raise GrainKGError(f"it holds no maps ({', '.join(FORMATS)})")
        return stacks.read_stack(path, slices, lambda file: read_map(file, fallback, scan=scan), slice_um)
    # Damaged bytes make any number at all, and the readers' checks refuse them.
    with errors_about(path), np.errstate(all="ignore"):
        size, module = path.stat().st_size, FORMATS.get(path.suffix.lower())
        if module is None or not path.is_file():
            raise GrainKGError(f"it is not a map in a known format ({', '.join(FORMATS)})")
        if not size:
            raise GrainKGError("the file is empty")
        if scan is not None and module != "hdf5":
            raise GrainKGError("only HDF5 files have scans to choose from")
        # Only the reader that is needed is imported, so that a .ctf or an .ang does not wait for pandas or h5py.
        read = import_module(f"grainkg_kg.formats.{module}").read
        ebsd: Map = read(path, fallback) if scan is None else read(path, fallback, str(scan))
        return ebsd


def map_files(paths: list[Path]) -> list[Path]:
    """Return those of a folder's files that are maps, in the order of `FORMATS`. A .cpr stands for its .crc."""
    headers = {path.stem.casefold() for path in paths if path.suffix.lower() == ".cpr"}

    def is_map(path: Path) -> bool:
        if path.suffix.lower() in TEXT_TABLES:
            from grainkg_kg.formats.common.kinds import POINTS, kind_of  # which needs pandas

            return kind_of(path) == POINTS
        return path.suffix.lower() != ".crc" or path.stem.casefold() not in headers

    return [path for end in FORMATS for path in paths if path.suffix.lower() == end and path.is_file() and is_map(path)]


def slice_files(maps: list[Path]) -> list[Path]:
    """Return each map once, even if it is saved in several formats, in the natural order of the names."""
    first: dict[str, Path] = {}
    for path in maps:
        first.setdefault(path.stem, path)
    return sorted(first.values(), key=lambda path: natural_order(path.stem))
