"""Compiled sums of de la Vallée Poussin kernels on the sphere, where a pole and its opposite are the same.

The kernel is (κ + 1) cos^2κ(ω/2), and the mean of cos ω under it is κ / (κ + 2). Blurring multiplies such mean
cosines, so one vector, the mean of a group of kernels, gives the direction and the κ of the kernel that replaces them.
A lobe is such a kernel, as a row of x, y, z, κ, height and the cosine beyond which it is negligible.
"""

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled

_NEGLIGIBLE = 1e-4
_WIDTH_CLASSES = 4


@compiled
def gather(matrices: Array, family: Array, weights: Array, blur: Array, kappa: float, side: int) -> Array:
    """The lobes of the grains' poles, pooled in `side` × `side` cells on each of three faces of a cube.

    `blur` is each grain's own variance about one axis, in rad². Only kernels of like width are pooled.
    """
    cells = np.zeros((_WIDTH_CLASSES * 3 * side * side, 4))
    pole = np.empty(3)
    for grain in range(len(matrices)):
        turn, weight = matrices[grain], weights[grain] / len(family)
        mean_cosine = kappa / (kappa + 2) * np.exp(-blur[grain])
        width = min(int(3 * np.log1p(blur[grain] * kappa / 2)), _WIDTH_CLASSES - 1)
        for member in range(len(family)):
            face = 0
            for i in range(3):
                pole[i] = (
                    turn[i, 0] * family[member, 0] + turn[i, 1] * family[member, 1] + turn[i, 2] * family[member, 2]
                )
                if abs(pole[i]) > abs(pole[face]):
                    face = i
            cell = 3 * width + face
            for other in ((face + 1) % 3, (face + 2) % 3):
                slope = pole[other] / pole[face]
                evened = slope * (1.35 - 0.35 * abs(slope))  # near to 4/π arctan, so that cells are alike in size
                cell = cell * side + max(0, min(int((evened + 1) / 2 * side), side - 1))
            for i in range(3):
                cells[cell, i] += weight * mean_cosine * (pole[i] if pole[face] > 0 else -pole[i])
            cells[cell, 3] += weight

    lobes, row = np.empty((len(cells), 6)), 0
    for cell in range(len(cells)):
        x, y, z, weight = cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3]
        if weight > 0:
            length = np.sqrt(x * x + y * y + z * z)
            own = 2 * length / (weight - length)
            lobes[row, 0], lobes[row, 1], lobes[row, 2] = x / length, y / length, z / length
            lobes[row, 3], lobes[row, 4], lobes[row, 5] = own, weight * (own + 1) / 2, 2 * _NEGLIGIBLE ** (1 / own) - 1
            row += 1
    return lobes[:row]


@compiled
def density(lobes: Array, directions: Array) -> Array:
    values = np.zeros(len(directions))
    for row in range(len(directions)):
        values[row] = _value_and_pull(lobes, directions[row, 0], directions[row, 1], directions[row, 2])[0]
    return values


@compiled
def climb(lobes: Array, start: Array) -> tuple[float, Array]:
    """The local maximum above `start` and its direction, by mean shift."""
    best, (x, y, z) = 0.0, start
    for _ in range(100):
        value, pull_x, pull_y, pull_z = _value_and_pull(lobes, x, y, z)
        if value < best * (1 + 1e-5):
            break
        length = np.sqrt(pull_x**2 + pull_y**2 + pull_z**2)
        best, x, y, z = value, pull_x / length, pull_y / length, pull_z / length
    return max(best, value), np.array([x, y, z])


@compiled
def _value_and_pull(lobes: Array, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """The density, and a vector along its gradient in space."""
    value = pull_x = pull_y = pull_z = 0.0
    for i in range(len(lobes)):
        cosine = x * lobes[i, 0] + y * lobes[i, 1] + z * lobes[i, 2]
        if abs(cosine) > lobes[i, 5]:
            for sign in (1.0, -1.0):
                if sign * cosine > lobes[i, 5]:
                    base = (1 + sign * cosine) / 2
                    term = lobes[i, 4] * np.exp(lobes[i, 3] * np.log(base))
                    pull = sign * term * lobes[i, 3] / base
                    value += term
                    pull_x += pull * lobes[i, 0]
                    pull_y += pull * lobes[i, 1]
                    pull_z += pull * lobes[i, 2]
    return value, pull_x, pull_y, pull_z
