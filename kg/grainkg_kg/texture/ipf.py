"""Inverse pole figure (IPF) colours: the crystal direction that lies along a specimen direction, as a colour.

Where the sector is a triangle between mirrors, its corners are red, green and blue. Where a rotation joins two of its
edges, such a key would jump inside a grain, so the hue runs once round that rotation's axis, which is white.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import Phase

_C, _A1, _M1 = (0, 0, 0, 1), (2, -1, -1, 0), (1, 0, -1, 0)
_X, _Y, _Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)

# The corners of each class's sector. The first is at the key's origin, and the second lies to its right.
_CORNERS: dict[str, tuple[tuple[int, ...], ...]] = {
    "-1": (_Z, _X, _Y, (-1, 0, 0), (0, -1, 0)),
    "2/m": (_Y, _X, _Z, (-1, 0, 0)),
    "mmm": (_Z, _X, _Y),
    "4/m": (_Z, _X, _Y),
    "4/mmm": (_Z, _X, (1, 1, 0)),
    "-3": (_C, _A1, (-1, 2, -1, 0)),
    "-3m": (_C, _M1, (0, 1, -1, 0)),
    "-31m": (_C, _A1, (1, 1, -2, 0)),
    "6/m": (_C, _A1, (1, 1, -2, 0)),
    "6/mmm": (_C, _A1, _M1),
    "m-3": (_Z, (1, 0, 1), (1, 1, 1), (0, 1, 1)),
    "m-3m": (_Z, (1, 0, 1), (1, 1, 1)),
}
_MIRRORED_FOLDS = {"mmm": 2, "4/mmm": 4, "-3m": 3, "-31m": 3, "6/mmm": 6}
_WHEEL_FOLDS = {"-1": 1, "2/m": 2, "-3": 3, "4/m": 4, "6/m": 6}
_BLOCK = 1 << 15


class Key(NamedTuple):
    """A sector in stereographic projection: its closed outline (n, 2) and the place of each labelled [uvw]."""

    phase: Phase
    outline: Array
    corners: dict[tuple[int, ...], Array]

    def colours(self, x: Array, y: Array) -> Array:
        """Return the RGB colours at places in the projection."""
        return direction_colours(self.directions(x, y), self.phase)

    def directions(self, x: Array, y: Array) -> Array:
        """Return the crystal directions (..., 3) at places in the projection."""
        return np.asarray(np.stack([2 * x, 2 * y, np.maximum(1 - x * x - y * y, 0)], -1) @ _key_axes(self.phase))


def ipf_colours(orientations: Array, phase: Phase, direction: ArrayLike = (0, 0, 1)) -> Array:
    """Return red, green and blue from 0 to 1 for each orientation (n, 4), along a direction in specimen axes."""
    colours = np.empty((len(orientations), 3), np.float32)
    for start in range(0, len(orientations), _BLOCK):  # in blocks that fit the processor's cache
        matrices = rotations.to_matrix(orientations[start : start + _BLOCK])
        in_crystal = np.einsum("nij,i->nj", matrices, np.asarray(direction, matrices.dtype))
        colours[start : start + _BLOCK] = direction_colours(in_crystal, phase)
    return colours


def direction_colours(directions: Array, phase: Phase) -> Array:
    """Return the RGB colour of each direction (..., 3) in the crystal frame."""
    axes = _key_axes(phase)
    x, y, z = np.moveaxis(directions @ axes.T, -1, 0)
    if phase.laue in symmetry.CUBIC:
        x, y, z = np.abs(x), np.abs(y), np.abs(z)
        least, largest = np.minimum(np.minimum(x, y), z), np.maximum(np.maximum(x, y), z)
        if phase.laue == "m-3":
            return _colour_wheel(3 * np.arctan2(3**0.5 * (x - y), 2 * z - x - y), 1 - least / largest)
        x, y, z = x + y + z - least - largest, least, largest
    else:
        azimuth, radius, z = np.arctan2(y, x) + np.pi * (z < 0), np.hypot(x, y), np.abs(z)
        if phase.laue in _WHEEL_FOLDS:
            return _colour_wheel(_WHEEL_FOLDS[phase.laue] * azimuth, np.arctan2(radius, z) / (np.pi / 2))
        wedge = np.pi / _MIRRORED_FOLDS[phase.laue]
        azimuth = wedge - np.abs(azimuth % (2 * wedge) - wedge)
        x, y = radius * np.cos(azimuth), radius * np.sin(azimuth)
    corners = np.array([phase.direction(corner) for corner in _CORNERS[phase.laue]]) @ axes.T
    red, green, blue = np.maximum(np.tensordot(np.linalg.inv(corners).T, np.array([x, y, z]), 1), 0)
    # The power widens the mixed colours, which would otherwise be thin bands between the primaries.
    return np.asarray((np.stack([red, green, blue], -1) / np.maximum(np.maximum(red, green), blue)[..., None]) ** 0.7)


def ipf_key(phase: Phase) -> Key:
    """Return the colour key of the phase's Laue class."""
    labels = _corners(phase)
    corners = np.array([phase.direction(label) for label in labels]) @ _key_axes(phase).T
    loop = corners[1:] if phase.laue == "-1" else corners  # the whole hemisphere has no corner at its centre
    fraction = np.linspace(0, 1, 48)[:, None]
    edges = [(1 - fraction) * a + fraction * b for a, b in zip(loop, np.roll(loop, -1, 0), strict=True)]
    return Key(phase, _stereographic(np.concatenate(edges)), dict(zip(labels, _stereographic(corners), strict=True)))


def _corners(phase: Phase) -> tuple[tuple[int, ...], ...]:
    if phase.laue != "2/m":
        return _CORNERS[phase.laue]
    others: list[tuple[int, ...]] = [_X, _Y, _Z]
    unique = others.pop(int(np.abs(phase.operators[1, 1:]).argmax()))
    return (unique, *others, tuple(-index for index in others[0]))


def _key_axes(phase: Phase) -> Array:
    """Return the key's right, up and normal as rows, in the crystal frame."""
    if phase.laue not in ("2/m", "-3m"):
        return np.eye(3)
    normal, right, above = (phase.direction(corner) for corner in _corners(phase)[:3])
    up = np.cross(normal, right)
    return np.array([right, up * np.sign(up @ above), normal])


def _colour_wheel(hue: Array, saturation: Array) -> Array:
    distance = np.abs((hue[..., None] * (3 / np.pi) - np.array([0, 2, 4]) + 3) % 6 - 3)
    return np.asarray(1 - saturation[..., None] * np.clip(distance - 1, 0, 1))


def _stereographic(directions: Array) -> Array:
    return np.asarray(directions[:, :2] / (np.linalg.norm(directions, axis=1) + directions[:, 2])[:, None])
