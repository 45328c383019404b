"""EDAX's .edaxh5, a project of APEX: one table for each map, with a Bunge matrix for each point."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats import edax_h5
from grainkg_kg.formats.common import raster
from grainkg_kg.formats.common.hdf5_tree import Node


def is_scan(group: Node) -> bool:
    for name in ("EBSD", "ANG", "DATA", "DATA"):
        if not (children := [child for child in group.children if child.name == name]):
            return False
        group = children[0]
    return "Orientations" in group.fields


def read(scan: Node, fallback: Phase | None) -> Map:
    table, header = scan / "EBSD" / "ANG" / "DATA" / "DATA", scan / "EBSD" / "ANG" / "HEADER"
    euler = _bunge_angles(table.field("Orientations").array(width=9))
    count = len(euler)
    contrast, confidence, number = (
        table.field(name).array(count) if name in table.fields else np.ones(count, np.float32)
        for name in ("IQ", "CI", "Phase")
    )
    columns = [*euler.T, *_positions(scan, count), contrast, confidence, number]
    return edax_h5.assemble([header, scan / "Sample", scan], fallback, columns)


def _bunge_angles(matrices: Array) -> Array:
    """Each row is a matrix from specimen to crystal, row by row. One that is no rotation gives NaN."""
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
    short = int(hexagonal and count != grid.size)
    expected = grid.size - short * (grid.shape[1] // 2)
    if count > expected:
        raise GrainKGError(f"it holds {count:,} points, but its header describes {expected:,}")
    raster.note_missing(scan.file, count, expected)
    pair, place = np.divmod(np.arange(count), 2 * grid.shape[2] - short)
    odd = place >= grid.shape[2]
    column = place - odd * (grid.shape[2] - 0.5 * hexagonal)
    return column * grid.step_um[0], (2 * pair + odd) * grid.step_um[1]
