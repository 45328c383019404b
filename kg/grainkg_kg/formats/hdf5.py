"""HDF5 files, which are told apart by what they hold and may hold several scans."""

from collections.abc import Callable
from pathlib import Path

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats import bruker, dream3d, edax_apex, edax_h5, h5oina
from grainkg_kg.formats.common.hdf5_tree import Node, open_tree
from grainkg_kg.formats.folders import natural_order

_Reader = Callable[[Node, Phase | None], Map]

_LAYOUT = ("EBSD", "DataContainers", "DataStructure")  # groups that every scan has, and that name none


def scans(path: Path) -> list[str]:
    """Return the names of the scans in the file."""
    return list(_find_scans(path))


def read(path: Path, fallback: Phase | None, scan: str | None = None) -> Map:
    """Read the named scan, or the only one. `fallback` is the phase to use if the file states no symmetry."""
    readers = _find_scans(path)
    if scan is None and len(readers) > 1:
        raise GrainKGError(
            f"it holds {len(readers)} scans ({listed(readers)}). Choose one with the `scan` setting, or ingest them all"
        )
    if scan is not None and scan not in readers:
        raise GrainKGError(f"it has no scan {scan!r}, only {listed(readers)}")
    group, reader = readers[next(iter(readers)) if scan is None else scan]
    return reader(group, fallback)


def _find_scans(path: Path) -> dict[str, tuple[Node, _Reader]]:
    groups = list(open_tree(path).walk())
    readers = [(group, reader) for group in groups if (reader := _choose_reader(group))]
    # A link in the place of a scan must not pass for a file with one scan fewer.
    ancestors = {group.place[:depth] for group, _ in readers for depth in range(len(group.place))}
    for link in groups:
        if link.outline.get("elsewhere") and (not readers or (link.name == "EBSD" or link.place[:-1] in ancestors)):
            raise GrainKGError(f"{link} is a link to data kept elsewhere, which is not followed")
    if not readers:
        raise GrainKGError("it holds no EBSD map in the layout of Oxford, EDAX, Bruker or DREAM.3D")
    places = [[part.strip() for part in group.place if part not in _LAYOUT] or ["1"] for group, _ in readers]
    names = [place[-1] for place in places]
    if len(set(names)) < len(names):
        names = [" ".join(place) for place in places]
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    return dict(sorted(zip(names, readers, strict=True), key=lambda named: natural_order(named[0])))


def _choose_reader(group: Node) -> _Reader | None:
    if dream3d.is_scan(group):
        return dream3d.read
    if edax_apex.is_scan(group):
        return edax_apex.read
    names = {child.name for data in group.children if data.name == "Data" for child in data.children}
    if "Euler" in names and group.name != h5oina.CLEANED:
        return h5oina.read
    if "Phi1" in names:
        return edax_h5.read
    return bruker.read if "phi1" in names else None
