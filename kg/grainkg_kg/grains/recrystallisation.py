"""How much of each grain is recrystallised, whatever the texture and the grain threshold.

Two recrystallised neighbours that are closer than the threshold become one grain, whose spread then looks like
deformation. So a grain with a large spread is cut at its sharp steps, and each piece is judged by its own spread.
"""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import symmetry
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import UNINDEXED
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.grains import kernels
from grainkg_kg.grains.chance import chance_misorientations
from grainkg_kg.grains.table import HIGH_ANGLE_DEG

# Merged neighbours form chains, with under this share of their outlines in low-angle walls. Subgrains form clumps.
_MOST_WALLS, _MOST_WALLS_IN_ANY_TEXTURE = 0.4, 0.7


def recrystallised_shares(
    grid: Grid,
    label: Array,
    grains: tuple[Array, Array, Array],
    crystals: tuple[Array, Array, Array, Array],
    recipe: Recipe,
) -> Array:
    """Return the recrystallised share of each grain's measured points.

    `grains` is each one's phase, mean orientation and spread.
    """
    limit, (grain_phase, grain_mean, grain_spread) = np.radians(recipe.recrystallised_spread_deg), grains
    high_spread, grain_count = grain_spread >= limit, len(grain_spread)
    if not high_spread.any():
        return np.ones(grain_count)
    phase, orientation, groups, orders = crystals
    inside = np.append(high_spread, False)[label]
    crystals = (np.where(inside, phase, np.int8(UNINDEXED)), orientation, groups, orders)
    # Two flawless grains that are closer than twice the limit have a spread under it, so no finer cut is needed.
    angles = np.full(3, min(2 * limit, np.radians(recipe.threshold_deg)))
    piece, points, _ = kernels.segment(grid.shape, grid.stencil, *crystals, angles)
    piece_phase, mean, spread, _ = kernels.mean_orientations(piece, len(points), *crystals)
    grain = np.zeros(len(points), np.int64)
    grain[piece[inside]] = label[inside]

    outline = kernels.outline(grid.shape, grid.stencil, piece, len(points), ~inside, grid.row_shifts)
    pairs = outline.pairs
    faces = np.bincount(outline.face_patch[outline.face_patch >= len(points)] - len(points), minlength=len(pairs))
    walls, most_walls = np.zeros(grain_count), np.zeros(grain_count)
    for number in np.unique(piece_phase):
        operators, within = groups[number, : orders[number]], (piece_phase[pairs] == number).all(axis=1)
        low = _is_low_angle(symmetry.misorientation(*mean[pairs[within].T]), operators)
        walls += np.bincount(grain[pairs[within][low]].ravel(), np.repeat(faces[within][low], 2), grain_count)
        orientations = np.concatenate([mean[piece_phase == number], grain_mean[~high_spread & (grain_phase == number)]])
        by_chance = _is_low_angle(chance_misorientations(orientations), operators)
        allowed = _MOST_WALLS + (1 - _MOST_WALLS) * by_chance.sum() / max(len(by_chance), 1)
        most_walls[grain_phase == number] = min(allowed, _MOST_WALLS_IN_ANY_TEXTURE)
    has_subgrains = walls > most_walls * np.bincount(grain, outline.face_counts, grain_count)

    counted = np.where(points >= recipe.min_points, points, 0)
    recrystallised = np.bincount(grain, np.where(spread < limit, counted, 0), grain_count)
    shares = recrystallised / np.maximum(np.bincount(grain, counted, grain_count), 1)
    return np.where(high_spread, np.where(has_subgrains, 0.0, shares), 1.0)


def _is_low_angle(misorientation: Array, operators: Array) -> Array:
    return symmetry.angle_to_nearest_deg(misorientation, operators) < HIGH_ANGLE_DEG
