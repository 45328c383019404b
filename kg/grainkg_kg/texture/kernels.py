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
def pooled_lobes(matrices: Array, family: Array, weights: Array, variance: Array, kappa: float, side: int) -> Array:
    """Return the lobes of the grains' poles, pooled in `side` × `side` cells on each of three faces of a cube.

    `variance` is that of each grain's orientations about one axis, in rad². Only kernels of like width are pooled.
    """
    cells = np.zeros((_WIDTH_CLASSES * 3 * side * side, 4))
    pole = np.empty(3)
    for grain in range(len(matrices)):
        matrix, weight = matrices[grain], weights[grain] / len(family)
        mean_cosine = kappa / (kappa + 2) * np.exp(-variance[grain])
        width = min(int(3 * np.log1p(variance[grain] * kappa / 2)), _WIDTH_CLASSES - 1)
        for member in range(len(family)):
            face, normal = 0, (family[member, 0], family[member, 1], family[member, 2])
            for i in range(3):
                pole[i] = matrix[i, 0] * normal[0] + matrix[i, 1] * normal[1] + matrix[i, 2] * normal[2]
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
            lobe_kappa = 2 * length / (weight - length)
            lobes[row, 0], lobes[row, 1], lobes[row, 2] = x / length, y / length, z / length
            lobes[row, 3], lobes[row, 4] = lobe_kappa, weight * (lobe_kappa + 1) / 2
            lobes[row, 5] = 2 * _NEGLIGIBLE ** (1 / lobe_kappa) - 1
            row += 1
    return lobes[:row]


@compiled
def density(lobes: Array, directions: Array) -> Array:
    """Return the sum of the lobes, in mrd, along each unit vector (n, 3)."""
    values = np.zeros(len(directions))
    for row in range(len(directions)):
        values[row] = _density_and_gradient(lobes, directions[row, 0], directions[row, 1], directions[row, 2])[0]
    return values


@compiled
def local_maximum(lobes: Array, start: Array) -> tuple[float, Array]:
    """Climb from `start` by mean shift, and return the local maximum and its direction."""
    best, (x, y, z) = 0.0, start
    for _ in range(100):
        value, slope_x, slope_y, slope_z = _density_and_gradient(lobes, x, y, z)
        if value < best * (1 + 1e-5):
            break
        length = np.sqrt(slope_x**2 + slope_y**2 + slope_z**2)
        best, x, y, z = value, slope_x / length, slope_y / length, slope_z / length
    return max(best, value), np.array([x, y, z])


@compiled
def _density_and_gradient(lobes: Array, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """Return the density, and a vector along its gradient in space."""
    value = slope_x = slope_y = slope_z = 0.0
    for i in range(len(lobes)):
        cosine = x * lobes[i, 0] + y * lobes[i, 1] + z * lobes[i, 2]
        if abs(cosine) > lobes[i, 5]:
            for sign in (1.0, -1.0):
                if sign * cosine > lobes[i, 5]:
                    base = (1 + sign * cosine) / 2
                    term = lobes[i, 4] * np.exp(lobes[i, 3] * np.log(base))
                    slope = sign * term * lobes[i, 3] / base
                    value += term
                    slope_x += slope * lobes[i, 0]
                    slope_y += slope * lobes[i, 1]
                    slope_z += slope * lobes[i, 2]
    return value, slope_x, slope_y, slope_z
