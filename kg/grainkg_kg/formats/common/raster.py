"""Maps whose points come row by row with no positions, so that the header gives the grid."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.grid import FURTHEST_UM, LEAST_STEP_UM, Grid, check_size
from grainkg_kg.ebsd.map import ABSENT, Map, limit_properties
from grainkg_kg.errors import GrainKGError
from grainkg_kg.notices import notify


def stated_grid(cells: Sequence[float], steps_um: Sequence[float]) -> Grid:
    """Make the grid of these counts and steps along x, y (and z). An axis with one point needs no step."""
    counts, steps = [*cells, 1][:3], [*steps_um, 0][:3]
    if not all(count >= 1 and count % 1 == 0 for count in counts):
        raise GrainKGError(f"its header gives no size of the map ({' × '.join(f'{count:g}' for count in cells)})")
    check_size(counts[0] * counts[1] * counts[2])
    steps = [steps[0], steps[1] if counts[1] > 1 else steps[0], steps[2] if counts[2] > 1 else 0]
    if not all(LEAST_STEP_UM < step < FURTHEST_UM for step in steps[: 3 if counts[2] > 1 else 2]):
        raise GrainKGError("its header gives no step size")
    dx, dy, dz = (float(f"{step:.7g}") for step in steps)  # they are stored in single precision
    return Grid((int(counts[2]), int(counts[1]), int(counts[0])), (dx, dy, dz))


def lay_out(path: Path, unplaced: Map, grid: Grid) -> Map:
    """Put the points on the grid in order. A scan that was stopped ends with its last row."""
    count, (slices, _, columns) = len(unplaced.phase), grid.shape
    if count > grid.size or (count < grid.size and (slices > 1 or count < columns)):
        raise GrainKGError(f"it holds {count:,} points, but its header describes {grid.size:,}")
    note_missing(path, count, grid.size)
    if count < grid.size:
        grid = Grid((1, -(-count // columns), columns), grid.step_um)

    def filled(values: Array, blank: int = 0) -> Array:
        rest = np.full((grid.size - count, *values.shape[1:]), blank, values.dtype)
        return np.concatenate([values, rest]) if len(rest) else values

    properties = {name: filled(values) for name, values in limit_properties(unplaced.properties, grid.size).items()}
    return Map(
        grid, unplaced.phases, filled(unplaced.phase, ABSENT), filled(unplaced.euler), properties, unplaced.frame
    )


def note_missing(path: Path, points: int, claimed: float) -> None:
    """Give a notice if the file holds fewer points than its header claims."""
    if points < claimed:
        notify(path, f"it holds {points:,} of the {claimed:,.0f} points in its header", "If it was cut, copy it again")
