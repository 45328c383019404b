"""What compiled loops over a map's points share: a point's neighbours, and arithmetic on single quaternions.

`shape` is (slices, rows, columns) and `stencil` is `Grid.stencil`. `groups[p, :orders[p]]` holds the symmetry operators
of phase p.
"""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.ebsd.map import Map

Shape = tuple[int, int, int]
Quaternion = tuple[float, float, float, float]

NEAR_COSINE = 0.97  # within 28°, no operator of 60° or more can do better than the identity

_BLOCK = 1 << 14


class Crystals(NamedTuple):
    """Each point's phase and quaternion, and the phases' symmetry operators in one padded array."""

    phase: Array
    orientation: Array
    groups: Array
    orders: Array

    @classmethod
    def of(cls, ebsd: Map) -> "Crystals":
        """Convert a map's angles."""
        orientation = np.empty((len(ebsd.phase), 4), np.float32)
        for start in range(0, len(orientation), _BLOCK):  # in blocks that fit the processor's cache
            halves = _half_angles(ebsd.euler[start : start + _BLOCK])
            _multiply_out(np.cos(halves), np.sin(halves), orientation[start : start + _BLOCK])
        orders = np.array([len(phase.operators) for phase in ebsd.phases])
        groups = np.zeros((len(orders), orders.max(), 4))
        for number, phase in enumerate(ebsd.phases):
            groups[number, : orders[number]] = phase.operators
        return cls(ebsd.phase, orientation, groups, orders)


@compiled
def _half_angles(euler: Array) -> Array:
    """With `_multiply_out`, this is `rotations.from_euler`, arranged for NumPy's fast sines of whole arrays."""
    halves = np.empty((3, len(euler)), euler.dtype)
    for i in range(len(euler)):
        halves[0, i] = euler[i, 1] / 2
        halves[1, i], halves[2, i] = (euler[i, 0] + euler[i, 2]) / 2, (euler[i, 0] - euler[i, 2]) / 2
    return halves


@compiled
def _multiply_out(cos: Array, sin: Array, orientation: Array) -> None:
    for i in range(len(orientation)):
        orientation[i, 0], orientation[i, 3] = cos[0, i] * cos[1, i], cos[0, i] * sin[1, i]
        orientation[i, 1], orientation[i, 2] = sin[0, i] * cos[2, i], sin[0, i] * sin[2, i]


@compiled
def neighbour(shape: Shape, stencil: Array, z: int, y: int, x: int, k: int) -> int:
    """Return the index of the point's kth neighbour, or -1 outside the map."""
    x, y, z = x + stencil[y & 1, k, 0], y + stencil[y & 1, k, 1], z + stencil[y & 1, k, 2]
    if 0 <= x < shape[2] and 0 <= y < shape[1] and 0 <= z < shape[0]:
        return int((z * shape[1] + y) * shape[2] + x)
    return -1


@compiled
def coordinates(shape: Shape, i: int) -> Shape:
    """Return the slice, row and column of a point."""
    return i // (shape[1] * shape[2]), i // shape[2] % shape[1], i % shape[2]


@compiled
def row(table: Array, i: int) -> Quaternion:
    """Return a row of a table of quaternions, in double precision."""
    return np.float64(table[i, 0]), np.float64(table[i, 1]), np.float64(table[i, 2]), np.float64(table[i, 3])


@compiled
def dot(a: Quaternion, b: Quaternion) -> float:
    """Return the cosine of half the angle between two rotations, up to its sign."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@compiled
def product(a: Quaternion, b: Quaternion) -> Quaternion:
    """Return the rotation b followed by a."""
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@compiled
def nearest(q: Quaternion, reference: Quaternion, groups: Array, order: int, p: int) -> Quaternion:
    """Return the equivalent of q that lies nearest to the reference, up to its sign."""
    difference, best, cosine = product((q[0], -q[1], -q[2], -q[3]), reference), 0, 0.0
    for s in range(order):
        trial = difference[0] * groups[p, s, 0] + difference[1] * groups[p, s, 1]
        trial = abs(trial + difference[2] * groups[p, s, 2] + difference[3] * groups[p, s, 3])
        if trial > cosine:
            cosine, best = trial, s
    return product(q, (groups[p, best, 0], groups[p, best, 1], groups[p, best, 2], groups[p, best, 3]))


@compiled
def aligned(q: Quaternion, reference: Quaternion, groups: Array, order: int, p: int) -> Quaternion:
    """Return the equivalent of q that lies nearest to the reference, with the sign that lets the two be averaged."""
    if abs(dot(q, reference)) < NEAR_COSINE:
        q = nearest(q, reference, groups, order, p)
    return q if dot(q, reference) >= 0 else (-q[0], -q[1], -q[2], -q[3])
