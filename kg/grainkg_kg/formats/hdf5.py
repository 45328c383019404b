"""HDF5 files, which are told apart by what they hold and may hold several scans."""

from collections.abc import Callable
from pathlib import Path

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats import bruker, dream3d, edax_apex, edax_h5, h5oina
from grainkg_kg.formats.common.hdf5_tree import Node, open_tree
from grainkg_kg.formats.discovery.folders import natural_order

_Reader = Callable[[Node, Phase | None], Map]

_LAYOUT = ("EBSD", "DataContainers", "DataStructure")  # groups that every scan has, and that name none


def scans(path: Path) -> list[str]:
    return list(_scans(path))


def read(path: Path, fallback: Phase | None, scan: str | None = None) -> Map:
    found = _scans(path)
    if scan is None and len(found) > 1:
        raise GrainKGError(f"it holds {len(found)} scans ({listed(found)}). Choose one with `scan`, or ingest them all")
    if scan is not None and scan not in found:
        raise GrainKGError(f"it has no scan {scan!r}, only {listed(found)}")
    group, reader = found[next(iter(found)) if scan is None else scan]
    return reader(group, fallback)


def _scans(path: Path) -> dict[str, tuple[Node, _Reader]]:
    groups = list(open_tree(path).walk())
    found = [(group, reader) for group in groups if (reader := _reader(group))]
    # A link in the place of a scan must not pass for a file with one scan fewer.
    beside = {group.place[:depth] for group, _ in found for depth in range(len(group.place))}
    for link in groups:
        if link.outline.get("elsewhere") and (not found or (link.name == "EBSD" or link.place[:-1] in beside)):
            raise GrainKGError(f"{link} is a link to data kept elsewhere, which is not followed")
    if not found:
        raise GrainKGError("it holds no EBSD map in the layout of Oxford, EDAX, Bruker or DREAM.3D")
    places = [[part.strip() for part in group.place if part not in _LAYOUT] or ["1"] for group, _ in found]
    names = [place[-1] for place in places]
    if len(set(names)) < len(names):
        names = [" ".join(place) for place in places]
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    return dict(sorted(zip(names, found, strict=True), key=lambda item: natural_order(item[0])))


def _reader(group: Node) -> _Reader | None:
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
