"""EDAX's .edaxh5, a project of APEX: one table for each map, with a Bunge matrix for each point."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats import edax_h5
from grainkg_kg.formats.common import raster
from grainkg_kg.formats.common.hdf5_tree import Node, read_properties

_QUALITY = {"CI": "confidence", "IQ": "contrast"}


def is_scan(group: Node) -> bool:
    """Tell whether this group holds a table of orientations where APEX puts one."""
    for name in ("EBSD", "ANG", "DATA", "DATA"):
        if not (children := [child for child in group.children if child.name == name]):
            return False
        group = children[0]
    return "Orientations" in group.fields


def read(scan: Node, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    table, header = scan / "EBSD" / "ANG" / "DATA" / "DATA", scan / "EBSD" / "ANG" / "HEADER"
    euler = _bunge_angles(table.field("Orientations").array(width=9))
    count = len(euler)
    fields = {name: table.field(name) for name in table.fields}
    number = fields.pop("Phase").array(count) if "Phase" in fields else np.ones(count, np.float32)
    properties = {ours: fields.pop(theirs).array(count) for theirs, ours in _QUALITY.items() if theirs in fields}
    properties |= read_properties(fields, count)
    columns = [*euler.T, *_positions(scan, count), number]
    return edax_h5.assemble([header, scan / "Sample", scan], fallback, columns, properties)


def _bunge_angles(matrices: Array) -> Array:
    """Convert matrices from specimen to crystal, each in one row, to radians. One that is no rotation gives NaN."""
    g11, g12, g13, _, _, g23, g31, g32, g33 = matrices.T
    sine = np.hypot(g31, g32)
    flat = sine < 1e-5
    phi1 = np.where(flat, np.arctan2(g12, g11), np.arctan2(g31, -g32))
    euler = np.stack([phi1, np.arctan2(sine, g33), np.where(flat, 0, np.arctan2(g13, g23))], -1) % (2 * np.pi)
    euler[~(np.abs(np.sum(matrices**2, axis=1) - 3) < 0.1)] = np.nan
    return np.asarray(euler)


def _positions(scan: Node, count: int) -> tuple[Array, Array]:
    sample = scan / "Sample"
    cells = [(sample / "Number Of Columns").number, (sample / "Number Of Rows").number]
    grid = raster.stated_grid(cells, [(sample / "Step X").number, (sample / "Step Y").number])
    hexagonal = "hex" in (sample / "Grid Type").text.lower()
    # The shifted rows of a hexagonal scan are one point shorter, unless the table is as long as a square one.
    short = 1 if hexagonal and count != grid.size else 0
    expected = grid.size - short * (grid.shape[1] // 2)
    if count > expected:
        raise GrainKGError(f"it holds {count:,} points, but its header describes {expected:,}")
    raster.note_missing(scan.file, count, expected)
    pair, place = np.divmod(np.arange(count), 2 * grid.shape[2] - short)
    odd = place >= grid.shape[2]
    column = np.where(odd, place - grid.shape[2] + (0.5 if hexagonal else 0), place)
    return column * grid.step_um[0], np.where(odd, 2 * pair + 1, 2 * pair) * grid.step_um[1]
