"""Removing specks and closing small gaps in a labelled map."""

import numpy as np

from kg.arrays import Array
from kg.grains import kernels
from kg.grains.grid import Grid


def grain_points(label: Array) -> Array:
    return np.bincount(label + 1)[1:]


def keep_grains(label: Array, kept: Array) -> Array:
    """Labels with only the grains marked in `kept`, numbered afresh."""
    renumbered = np.where(kept, np.cumsum(kept) - 1, -1)
    return np.asarray(np.append(renumbered, -1).astype(np.int32)[label])


def fill_gaps(grid: Grid, label: Array, absent: Array, steps: int) -> Array:
    """Give each point of a narrow gap to the grain that most surrounds it.

    Grains grow for `steps` points, then draw back from whatever gap is left, so that a pore or a particle keeps its
    outline. Points that the scan never visited stay empty.
    """
    label = label.copy()
    gaps = np.flatnonzero((label < 0) & ~absent)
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
