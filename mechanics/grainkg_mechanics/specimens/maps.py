"""The grid of cells that stands for a map."""

from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len
from scipy.ndimage import distance_transform_edt

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import ABSENT
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.notices import notify
from grainkg_mechanics.solver.grid import Cells

MOST_CELLS = 5_000_000
WIDEST_GAP = 3  # steps from the nearest grain, beyond which a point is taken to be outside the specimen
_WIDEST_MARGIN, _BUFFER_SHARE, _LEAST_BUFFER = 12, 0.05, 8
_LEAST_CELLS_ACROSS = 4
_POINTS_AT_ONCE = 1 << 16


class MapCells(NamedTuple):
    """The cells, in the map's axes, and for each place on the map's grid its cell, or -1 if it has no result.

    `stands_for` has the point that each place's cell was made from, which is itself unless the grid is coarsened.
    """

    cells: Cells
    cell_of_point: Array
    stands_for: Array


def grid_of(microstructure: Microstructure) -> Grid:
    """Return the grid of a microstructure that has its map."""
    assert microstructure.grain_map and microstructure.grain_map.map.grid
    return microstructure.grain_map.map.grid


def map_cells(microstructure: Microstructure, phases: list[int], periodic: bool, coarsen: int) -> MapCells:
    """Make the cells of a map, of which only these phases have a material.

    The solver's grid is periodic, and a map is not. So unless it is `periodic`, the grains that its edges cut are
    carried on a little way, into a buffer of its own orientations, shuffled. Its edges so meet more of that metal.
    """
    assert microstructure.grain_map
    grid = grid_of(microstructure)
    points = np.arange(grid.size, dtype=np.int32).reshape(grid.shape)[::coarsen, ::coarsen, ::coarsen]
    inner = points.shape
    reach = np.median(microstructure.grain_columns["diameter_um"]) / 2 / (coarsen * grid.step_um[0])
    if coarsen > 1 and 2 * reach < _LEAST_CELLS_ACROSS:
        cause = f"With `coarsen` at {coarsen}, the median grain is {2 * reach:.2g} cells across, so its result is rough"
        notify("", cause, "Set it lower")
    margins = [0 if periodic or count == 1 else int(np.clip(reach, 2, _WIDEST_MARGIN)) for count in inner]
    shape = [
        _with_buffer(count + 2 * margin) if margin else count for count, margin in zip(inner, margins, strict=True)
    ]
    if (count := np.prod(shape, dtype=float)) > MOST_CELLS:
        least = int(np.ceil(coarsen * (count / MOST_CELLS) ** (1 / grid.dimensions)))
        raise GrainKGError(f"it needs {count:,.0f} cells, and the limit is {MOST_CELLS:,}. Set `coarsen` to {least}")

    orientations, phase = _crystals(microstructure, points.ravel(), every_indexed=periodic)
    known, scanned = np.isin(phase, phases), microstructure.grain_map.map.phase[points.ravel()] != ABSENT
    if not known.any():
        raise GrainKGError("no point of it is left to simulate. Set `coarsen` lower")
    source, inside = np.arange(len(phase)), known
    if not known.all():
        distance, nearest = distance_transform_edt(~known.reshape(inner), return_indices=True)
        source = np.ravel_multi_index(tuple(nearest), inner).ravel()
        inside = periodic | (scanned & (distance.ravel() <= WIDEST_GAP))
        _tell_of_gaps((inside & ~known).sum() / scanned.sum(), (scanned & ~inside).sum() / scanned.sum())

    index = np.arange(int(count)).reshape(shape)
    place = index[tuple(slice(margin, margin + n) for margin, n in zip(margins, inner, strict=True))].ravel()
    carried_on = np.pad(np.where(inside, source, -1).reshape(inner), np.c_[margins, margins], "edge")
    crystal = np.random.default_rng(0).choice(source[inside], int(count))
    crystal[index[tuple(map(slice, carried_on.shape))][carried_on >= 0]] = carried_on[carried_on >= 0]
    counted = np.zeros(int(count), bool)
    counted[place[inside]] = True
    x, y, z = (coarsen * step for step in grid.step_um)
    cells = Cells((shape[0], shape[1], shape[2]), (x, y, z), orientations[crystal], phase[crystal], counted)
    block = np.ix_(*(np.arange(n) // coarsen for n in grid.shape))
    of_point = np.where(inside, place, -1).reshape(inner)[block]
    return MapCells(
        cells, np.where(microstructure.grain_map.map.phase != ABSENT, of_point.ravel(), -1), points[block].ravel()
    )


def _with_buffer(count: int) -> int:
    return int(next_fast_len(count + max(_LEAST_BUFFER, round(_BUFFER_SHARE * count)), real=True))


def _tell_of_gaps(filled: float, outside: float) -> None:
    if filled:
        notify("", f"Points in no grain ({100 * filled:.2g}%) were given the nearest grain's crystal")
    if outside:
        notify(
            "",
            f"Points over {WIDEST_GAP} steps from any grain ({100 * outside:.2g}%) were taken for more of the same "
            "metal, not for pores, and have no result",
        )


def _crystals(microstructure: Microstructure, points: Array, every_indexed: bool) -> tuple[Array, Array]:
    """Return each point's orientation in the map's axes, and its phase or -1.

    A point keeps what was measured there, so that bent grains stay bent. Spikes and filled gaps get their grain's mean,
    unless `every_indexed` point is to stay as it is.
    """
    assert microstructure.grain_map
    (ebsd, grain, _), frame, grains = microstructure.grain_map, microstructure.frame, microstructure.grain_columns
    to_map = frame.map_to_specimen.T
    means = rotations.multiply(rotations.from_matrix(to_map), microstructure.orientations)
    from_euler_axes = rotations.from_matrix(to_map @ frame.euler_to_specimen)
    reach_deg = microstructure.recipe.threshold_deg + 3 * grains["spread_deg"]
    orientations, phases = np.empty((len(points), 4), np.float32), np.empty(len(points), np.int16)
    for first in range(0, len(points), _POINTS_AT_ONCE):
        part = slice(first, first + _POINTS_AT_ONCE)
        number, stated = grain[points[part]], ebsd.phase[points[part]]
        row = np.searchsorted(grains["grain"], number)
        phase = np.where(number > 0, microstructure.phase_numbers[row], -1)
        measured = rotations.multiply(from_euler_axes, rotations.from_euler(ebsd.euler[points[part]].astype(float)))
        keeps = stated >= 0 if every_indexed else np.zeros(len(row), bool)
        for index, crystal in enumerate([] if every_indexed else microstructure.phases):
            alike = (phase == index) & (stated == index)
            apart = symmetry.misorientation(means[row[alike]], measured[alike])
            keeps[alike] = symmetry.angle_to_nearest_deg(apart, crystal.operators) <= reach_deg[row[alike]]
        orientations[part], phases[part] = (
            np.where(keeps[:, None], measured, means[row]),
            np.where(keeps, stated, phase),
        )
    return orientations, phases
