"""Dropping doubtful points and specks, and closing small gaps."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import UNINDEXED, Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains import kernels


def cut_poor_points(ebsd: Map, recipe: Recipe) -> Array:
    """Return the phase at each point, with those that fail the quality cut marked as unindexed."""
    phase = ebsd.phase.copy()
    if (deviation := varying_property(ebsd, "mad_deg")) is not None:
        phase[deviation > recipe.max_mad_deg] = UNINDEXED
    if recipe.min_contrast and (contrast := varying_property(ebsd, "contrast")) is not None:
        phase[contrast < recipe.min_contrast] = UNINDEXED
    return phase


def grains_to_keep(ebsd: Map, label: Array, points: Array, recipe: Recipe) -> Array:
    """Tell which grains have enough points, and at least one point that was indexed with confidence."""
    kept = points >= recipe.min_points
    if len(points) and not kept.any():
        raise GrainKGError(f"no grain has {recipe.min_points} points or more. Is the phase right?")
    if recipe.min_confidence and (confidence := varying_property(ebsd, "confidence")) is not None:
        confident = np.zeros(len(points) + 1, bool)
        confident[label[confidence >= np.float32(recipe.min_confidence)]] = True
        kept &= confident[:-1]
    if not kept.any():
        raise GrainKGError("no grain passes the recipe's quality cut (min_confidence, max_mad_deg and min_contrast)")
    return kept


def varying_property(ebsd: Map, name: str) -> Array | None:
    """Return the property, unless it is constant: converters fill a column that they lack with one number."""
    if (values := ebsd.properties.get(name)) is None:
        return None
    indexed = ebsd.phase >= 0
    return values if np.any((values != values[indexed.argmax()]) & indexed) else None


def keep_grains(label: Array, kept: Array) -> Array:
    """Return the labels with only the grains marked in `kept`, numbered afresh."""
    if kept.all():
        return label
    renumbered = np.where(kept, np.cumsum(kept) - 1, -1)
    return np.asarray(np.append(renumbered, -1).astype(np.int32)[label])


def fill_gaps(grid: Grid, label: Array, absent: Array, steps: int) -> Array:
    """Give each point of a narrow gap to the grain that most surrounds it.

    Grains grow for `steps` points, then draw back from whatever gap is left, so that a pore or a particle keeps its
    outline. Points that the scan never visited stay empty.
    """
    gaps = np.flatnonzero((label < 0) & ~absent & (steps > 0))
    label = label.copy() if len(gaps) else label
    for _ in range(steps):
        empty = gaps[label[gaps] < 0]
        label[empty] = kernels.commonest_neighbours(grid.shape, grid.stencil, label, empty)
    core = gaps[label[gaps] < 0]
    if len(core):
        hole = np.full(len(label), -1, np.int32)
        hole[core] = 0
        for _ in range(steps):
            filled = gaps[hole[gaps] < 0]
            hole[filled] = kernels.commonest_neighbours(grid.shape, grid.stencil, hole, filled)
        label[hole == 0] = -1
    return label


def rejoin_pieces(grid: Grid, unfilled: Array, count: int, absent: Array, alike: Array) -> Array | None:
    """Return new labels that make one grain of the pieces that only a gap had parted, or None if there are none.

    `alike` is the pairs that touch after filling and are within the threshold. Those that met before it stay apart.
    """
    if not alike.size:
        return None
    met = kernels.outline(grid.shape, grid.stencil, unfilled, count, absent, grid.row_shifts)[3]
    a, b = alike[:, ~np.isin(alike[0] * count + alike[1], met[:, 0] * count + met[:, 1])].astype(np.int32)
    if not len(a):
        return None
    first = kernels.lowest_connected(count, np.ascontiguousarray(a), np.ascontiguousarray(b))
    return np.append(np.unique(first, return_inverse=True)[1], -1).astype(np.int32)
