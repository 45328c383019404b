"""Filters on a map's orientations: removing wild spikes, and smoothing noise away."""

from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.crystal import rotations
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import Map, Step
from grainkg_kg.ebsd.neighbours import Crystals, Shape, aligned, coordinates, dot, neighbour, row
from grainkg_kg.errors import GrainKGError

SPIKE_DEG = 5.0
NOISE_LIMIT_DEG = 3.0
MAX_ROUNDS = 20


def remove_spikes(ebsd: Map) -> Map:
    """Give each wild spike the phase and the mean orientation of its neighbours.

    A spike is a point that is over 5° from all its neighbours, or of another phase, while more than half of those
    neighbours agree within 5°. Unindexed points stay so, and a twin that is one point wide is kept.

    Returns
    -------
    Map
        The cleaned map. Its `raw` is the map as it was read, and its `steps` say what was done.
    """
    grid, crystals = _grid_of(ebsd), Crystals.of(ebsd)
    phase, orientation = _despiked(grid.shape, grid.stencil, *crystals, np.cos(np.radians(SPIKE_DEG) / 2))
    euler = _changed_euler(ebsd, crystals.orientation, orientation)
    return replace(ebsd.after(Step("remove_spikes")), phase=phase, euler=euler)


def denoise(ebsd: Map, rounds: int = 3) -> Map:
    """Smooth the orientations, without blurring boundaries or straightening a bent lattice.

    In each round a point becomes the mean of itself and of each pair of opposite neighbours that are both within 3° of
    it. Taking them in pairs leaves a steady gradient as it is, so KAM and GND density lose only their noise.

    Parameters
    ----------
    ebsd
        A map on a grid.
    rounds
        From 1 to 20. Each reaches one step further.

    Returns
    -------
    Map
        As for `remove_spikes`.
    """
    if rounds not in range(1, MAX_ROUNDS + 1):
        raise GrainKGError(f"denoising takes 1 to {MAX_ROUNDS} rounds, not {rounds}")
    grid, crystals = _grid_of(ebsd), Crystals.of(ebsd)
    smoothed, limit = crystals, np.cos(np.radians(NOISE_LIMIT_DEG) / 2)
    for _ in range(int(rounds)):
        smoothed = smoothed._replace(orientation=_smoothed(grid.shape, grid.stencil, *smoothed, limit))
    euler = _changed_euler(ebsd, crystals.orientation, smoothed.orientation)
    return replace(ebsd.after(Step("denoise", (int(rounds),))), euler=euler)


def _grid_of(ebsd: Map) -> Grid:
    if ebsd.grid is None:
        raise GrainKGError("its points are scattered, not on a grid, so they have no neighbours")
    return ebsd.grid


def _changed_euler(ebsd: Map, before: Array, after: Array) -> Array:
    euler, changed = ebsd.euler.copy(), (before != after).any(axis=1)
    euler[changed] = rotations.to_euler(after[changed])
    return euler


@compiled
def _despiked(
    shape: Shape, stencil: Array, phase: Array, orientation: Array, groups: Array, orders: Array, least_cosine: float
) -> tuple[Array, Array]:
    new_phase, new_orientation, around = phase.copy(), orientation.copy(), np.empty(stencil.shape[1], np.int64)
    for i in range(len(phase)):
        if phase[i] < 0:
            continue
        (z, y, x), q, p, count, is_alone = coordinates(shape, i), row(orientation, i), phase[i], 0, True
        for k in range(len(around)):
            j = neighbour(shape, stencil, z, y, x, k)
            if j >= 0 and phase[j] >= 0:
                around[count], count = j, count + 1
                if phase[j] == p and dot(aligned(row(orientation, j), q, groups, orders[p], p), q) >= least_cosine:
                    is_alone = False
                    break
        if not is_alone or _has_diagonal_twin(shape, i, phase, orientation, groups, orders, least_cosine):
            continue
        for first in around[:count]:
            q, p, total, votes = row(orientation, first), phase[first], np.zeros(4), 0
            for j in around[:count]:
                other = aligned(row(orientation, j), q, groups, orders[p], p)
                if phase[j] == p and dot(other, q) >= least_cosine:
                    total, votes = total + np.array(other), votes + 1
            if 2 * votes > len(around):
                new_phase[i], new_orientation[i] = p, total / np.sqrt(np.sum(total**2))
                break
    return new_phase, new_orientation


@compiled
def _has_diagonal_twin(
    shape: Shape, i: int, phase: Array, orientation: Array, groups: Array, orders: Array, least_cosine: float
) -> bool:
    """Tell whether a point at a corner of this one agrees with it, as along a thin twin that crosses the rows."""
    (_, y, x), q, p = coordinates(shape, i), row(orientation, i), phase[i]
    for down in (-1, 1):
        for right in (-1, 1):
            j = i + down * shape[2] + right
            is_alike = 0 <= y + down < shape[1] and 0 <= x + right < shape[2] and phase[j] == p
            if is_alike and dot(aligned(row(orientation, j), q, groups, orders[p], p), q) >= least_cosine:
                return True
    return False


@compiled
def _smoothed(
    shape: Shape, stencil: Array, phase: Array, orientation: Array, groups: Array, orders: Array, least_cosine: float
) -> Array:
    smoothed, half = orientation.copy(), stencil.shape[1] // 2
    for i in range(len(phase)):
        if phase[i] < 0:
            continue
        (z, y, x), q, p = coordinates(shape, i), row(orientation, i), phase[i]
        total = q
        for k in range(half):
            ahead, behind = neighbour(shape, stencil, z, y, x, k), neighbour(shape, stencil, z, y, x, k + half)
            if ahead < 0 or behind < 0 or phase[ahead] != p or phase[behind] != p:
                continue
            a = aligned(row(orientation, ahead), q, groups, orders[p], p)
            b = aligned(row(orientation, behind), q, groups, orders[p], p)
            if min(dot(a, q), dot(b, q)) >= least_cosine:
                total = total[0] + a[0] + b[0], total[1] + a[1] + b[1], total[2] + a[2] + b[2], total[3] + a[3] + b[3]
        if total != q:
            norm = np.sqrt(dot(total, total))
            for c in range(4):
                smoothed[i, c] = total[c] / norm
    return smoothed
