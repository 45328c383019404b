"""How much of each grain is recrystallised, whatever the texture and the grain threshold.

Two recrystallised neighbours that are closer than the threshold become one grain, whose spread then looks like
deformation. So a grain with a large spread is cut at its sharp steps, and each piece is judged by its own spread.
"""

import numpy as np

from kg.arrays import Array
from kg.crystal import symmetry
from kg.grains import kernels
from kg.grains.grid import Grid
from kg.grains.map import UNINDEXED
from kg.grains.recipe import Recipe

_WALL_DEG = 10.0
_MOST_WALLS = 2 / 3  # a piece with more of its outline in low-angle walls is a subgrain of deformed metal


def recrystallised_shares(
    grid: Grid, label: Array, spread_deg: Array, crystals: tuple[Array, Array, Array, Array], recipe: Recipe
) -> Array:
    """Give the recrystallised share of each grain's measured points. `crystals` is as `kernels.segment` takes it."""
    limit, (phase, orientation, groups, orders) = recipe.recrystallised_spread_deg, crystals
    doubtful = spread_deg >= limit
    if not doubtful.any():
        return np.ones(len(spread_deg))
    inside = np.append(doubtful, False)[label]
    phase = np.where(inside, phase, np.int8(UNINDEXED))
    # Two flawless grains that are closer than twice the limit have a spread under it, so no finer cut is needed.
    angles = np.radians([min(2 * limit, recipe.threshold_deg)] * 3)
    piece, points, _ = kernels.segment(grid.shape, grid.stencil, phase, orientation, groups, orders, angles)
    piece_phase, mean, spread = kernels.mean_orientations(piece, len(points), phase, orientation, groups, orders)

    _, exposed, _, pairs, faces = kernels.outline(
        grid.shape, grid.stencil, piece, len(points), ~inside, grid.row_shifts
    )
    walls = np.zeros(len(points))
    for number in np.unique(piece_phase):
        within = (piece_phase[pairs] == number).all(axis=1)
        misorientation = symmetry.misorientation(mean[pairs[within, 0]], mean[pairs[within, 1]])
        low = symmetry.angle_to_nearest_deg(misorientation, groups[number, : orders[number]]) < _WALL_DEG
        walls += np.bincount(pairs[within][low].ravel(), np.repeat(faces[within][low].sum(axis=1), 2), len(points))
    clean = (np.degrees(spread) < limit) & (points >= recipe.min_points) & (walls <= _MOST_WALLS * exposed.sum(axis=1))

    grain = np.zeros(len(points), np.int64)
    grain[piece[inside]] = label[inside]
    judged = points * (points >= recipe.min_points)
    shares = np.bincount(grain, points * clean, len(doubtful)) / np.maximum(
        np.bincount(grain, judged, len(doubtful)), 1
    )
    return np.where(doubtful, shares, 1.0)
