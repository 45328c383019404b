"""Rotations as arrays of unit quaternions (w, x, y, z), on the last axis.

An orientation turns crystal coordinates into specimen coordinates. For the Bunge angles (φ1, Φ, φ2) it is
Rz(φ1) Rx(Φ) Rz(φ2), in right-handed frames; a crystal symmetry multiplies it from the right. Angles are in radians.
"""

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array


def from_euler(euler: ArrayLike) -> Array:
    """Return the quaternions (..., 4) of Bunge angles (..., 3)."""
    phi1, tilt, phi2 = np.moveaxis(np.asarray(euler), -1, 0) / 2
    total, difference, cos, sin = phi1 + phi2, phi1 - phi2, np.cos(tilt), np.sin(tilt)
    return np.stack([cos * np.cos(total), sin * np.cos(difference), sin * np.sin(difference), cos * np.sin(total)], -1)


def to_euler(rotation: Array) -> Array:
    """Return Bunge angles (..., 3). Where Φ is 0 or π only φ1 ± φ2 counts, and φ2 is set to 0."""
    w, x, y, z = np.moveaxis(rotation, -1, 0)
    sin, cos = np.hypot(x, y), np.hypot(w, z)
    total, difference = np.arctan2(z, w), np.arctan2(y, x)
    total, difference = np.where(cos < 1e-9, difference, total), np.where(sin < 1e-9, total, difference)
    return np.stack(
        [(total + difference) % (2 * np.pi), 2 * np.arctan2(sin, cos), (total - difference) % (2 * np.pi)], -1
    )


def from_axis_angle(axis: ArrayLike, angle: float) -> Array:
    """Return the quaternion of one right-handed rotation about an axis."""
    direction = np.asarray(axis, float)
    return np.concatenate([[np.cos(angle / 2)], np.sin(angle / 2) * direction / np.linalg.norm(direction)])


def from_matrix(matrix: Array) -> Array:
    """Return the quaternion of one rotation matrix, as the leading eigenvector of Bar-Itzhack's matrix."""
    skew = np.array([matrix[2, 1] - matrix[1, 2], matrix[0, 2] - matrix[2, 0], matrix[1, 0] - matrix[0, 1]])
    trace = np.trace(matrix)
    form = np.block([[trace, skew], [skew[:, None], matrix + matrix.T - trace * np.eye(3)]])
    return np.asarray(np.linalg.eigh(form)[1][:, -1])


def to_matrix(rotation: Array) -> Array:
    """Return the rotation matrices (..., 3, 3), which act on column vectors."""
    w, x, y, z = np.moveaxis(rotation, -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.stack([np.stack(row, -1) for row in rows], -2)


def multiply(a: Array, b: Array) -> Array:
    """Return the rotation b followed by a."""
    aw, ax, ay, az = np.moveaxis(a, -1, 0)
    bw, bx, by, bz = np.moveaxis(b, -1, 0)
    return np.stack(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ],
        -1,
    )


def inverse(rotation: Array) -> Array:
    """Return the opposite rotations."""
    return np.asarray(rotation * np.array([1, -1, -1, -1], rotation.dtype))


def distinct(rotations: Array) -> Array:
    """Return each rotation once, in order of first appearance; q and -q are the same rotation."""
    same = np.abs(rotations @ rotations.T) > 1 - 1e-9
    return np.asarray(rotations[same.argmax(1) == np.arange(len(rotations))])
