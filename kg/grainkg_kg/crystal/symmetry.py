"""The proper rotations of the Laue classes, in the crystal frame x ∥ a, z ∥ c*."""

from functools import cache

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.crystal import rotations

_X, _Y, _Z, _DIAGONAL = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)

# Each class's generating axes, with their folds. The order is that of Oxford's codes 1 to 11.
# The last is the other setting of -3m, with its twofold axes across a.
_GENERATORS: dict[str, list[tuple[tuple[int, int, int], int]]] = {
    "-1": [],
    "2/m": [(_Y, 2)],
    "mmm": [(_Z, 2), (_X, 2)],
    "4/m": [(_Z, 4)],
    "4/mmm": [(_Z, 4), (_X, 2)],
    "-3": [(_Z, 3)],
    "-3m": [(_Z, 3), (_X, 2)],
    "6/m": [(_Z, 6)],
    "6/mmm": [(_Z, 6), (_X, 2)],
    "m-3": [(_Z, 2), (_DIAGONAL, 3)],
    "m-3m": [(_Z, 4), (_DIAGONAL, 3)],
    "-31m": [(_Z, 3), (_Y, 2)],
}
LAUE_CLASSES = tuple(_GENERATORS)
_BLOCK = 2048  # orientations whose equivalents fit the processor's cache
CUBIC = ("m-3", "m-3m")
HEXAGONAL_AXES = ("-3", "-3m", "-31m", "6/m", "6/mmm")


@cache
def operators(laue: str, unique_axis: int = 1) -> Array:
    """Return the class's rotations, identity first. `unique_axis` (0, 1, 2 for a, b, c) matters only to 2/m."""
    axes = [((_X, _Y, _Z)[unique_axis], 2)] if laue == "2/m" else _GENERATORS[laue]
    group = np.array([[1.0, 0, 0, 0], *(rotations.from_axis_angle(axis, 2 * np.pi / fold) for axis, fold in axes)])
    while True:
        grown = rotations.distinct(rotations.multiply(group[:, None], group[None]).reshape(-1, 4))
        if len(grown) == len(group):
            return group
        group = grown


def misorientation(a: Array, b: Array) -> Array:
    """Return the rotation from crystal a to crystal b, in the coordinates of a."""
    return rotations.multiply(rotations.inverse(a), b)


def angle_to_nearest_deg(rotation: Array, references: Array) -> Array:
    """Return each rotation's angle to the nearest reference. Given symmetry operators, it is the disorientation."""
    closest = _largest_cosine(np.array(rotation, float, order="C"), np.array(references, float, order="C"))
    return np.asarray(np.degrees(2 * np.arccos(np.minimum(closest, 1))))


@compiled
def _largest_cosine(q: Array, r: Array) -> Array:
    largest = np.empty(len(q))
    for i in range(len(q)):
        best = 0.0
        for j in range(len(r)):
            best = max(best, abs(q[i, 0] * r[j, 0] + q[i, 1] * r[j, 1] + q[i, 2] * r[j, 2] + q[i, 3] * r[j, 3]))
        largest[i] = best
    return largest


def reduced_euler_deg(orientation: Array, group: Array) -> Array:
    """Return the Bunge angles that stand for all equivalent orientations: least Φ, then φ2, then φ1."""
    if len(orientation) > _BLOCK:
        blocks = range(0, len(orientation), _BLOCK)
        return np.concatenate([reduced_euler_deg(orientation[start : start + _BLOCK], group) for start in blocks])
    euler = np.degrees(rotations.to_euler(rotations.multiply(orientation[:, None], group[None])))
    # Whole ten-thousandths of a degree, so that rounding cannot break a tie or tip an angle over 360°.
    ticks = np.rint(euler * 1e4).astype(np.int64) % 3_600_000
    first = np.lexsort((ticks[..., 0], ticks[..., 2], ticks[..., 1]), axis=-1)[:, 0]
    return np.asarray(ticks[np.arange(len(ticks)), first] / 1e4)


def reduced_extent_deg(group: Array) -> Array:
    """Return the upper limits of the angles that `reduced_euler_deg` gives."""
    z_axis = rotations.to_matrix(group)[:, 2, 2]
    tilt = 90.0 if np.any(z_axis < 0) else 180.0
    if np.any(np.abs(z_axis) < 0.5):  # cubic: some cube axis is always this near to any direction
        tilt = np.degrees(np.arccos(3**-0.5))
    return np.array([360.0, tilt, 360.0 / np.sum(z_axis > 0.5)])
