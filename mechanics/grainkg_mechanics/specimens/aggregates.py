"""A 3D aggregate with a texture's orientations, one to a cell, for the properties of the bulk."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.specimens.texture import Texture

SIDE = 16


def aggregate(texture: Texture, phases: list[int], side: int = SIDE) -> Cells:
    """Return a cube of cells in specimen axes, of these phases. The same texture always gives the same cube."""
    rows = aggregate_rows(texture, phases, side)
    return Cells((side, side, side), (1, 1, 1), texture.orientations[rows], texture.phase_numbers[rows])


def aggregate_rows(texture: Texture, phases: list[int], side: int) -> Array:
    """Return the texture's row for each cell of its aggregate."""
    return np.random.default_rng(0).permutation(_draw(texture, phases, side**3))


def _draw(texture: Texture, phases: list[int], count: int) -> Array:
    """Return so many rows, each about as often as its weight asks.

    They are taken at even steps along the weights, in an order that keeps like crystals together. That leaves far less
    noise than drawing at random, and makes the order of the file of no account.
    """
    rows = np.flatnonzero(np.isin(texture.phase_numbers, phases))
    w, x, y, z = texture.orientations[rows].T
    c_along_rd, c_along_td = np.abs(2 * (x * z + w * y)), np.abs(2 * (y * z - w * x))
    rows = rows[np.lexsort((c_along_td, (12 * c_along_rd).astype(int), texture.phase_numbers[rows]))]
    ends = np.cumsum(texture.weights[rows])
    return np.asarray(rows[np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])])
