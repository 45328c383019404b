"""Powers, rotations and 6×6 systems of equations, for sixteen cells at once."""

import math

from grainkg_kg._runtime.arrays import inlined
from grainkg_mechanics.solver.lanes import (
    Lanes,
    Registers,
    binary_exponent,
    maximum,
    minimum,
    nearest_whole,
    registers,
    two_to_the,
)

_ROOT_2, _LN_2 = math.sqrt(2), math.log(2)


@inlined
def power(base: Lanes, exponent: float) -> Lanes:
    """Raise a base that is not negative. The relative error is about a millionth of the exponent."""
    base = maximum(base, 1e-12)
    whole = binary_exponent(base)
    mantissa = base * two_to_the(0 - whole)
    s = (mantissa - 1) / (mantissa + 1)
    log2 = whole + s * (2 / _LN_2 + s * s * (2 / 3 / _LN_2 + s * s * (0.4121 / _LN_2)))  # the series of artanh
    wanted = minimum(maximum(log2 * exponent, -60), 60)  # so that nothing overflows, or is slow for being tiny
    whole = nearest_whole(wanted)
    x = (wanted - whole) * _LN_2
    return two_to_the(whole) * (1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (0.04192 + x * (1 / 120))))))


@inlined
def rotate(matrix: Registers, down: int, across: int, tensor: Registers, turned: Registers) -> None:
    """Work out R T Rᵀ. R[i, j] is `matrix[down * i + across * j]`, so swapping those two turns the other way."""
    xx, yy, zz = tensor[0], tensor[1], tensor[2]
    yz, xz, xy = tensor[3] * (1 / _ROOT_2), tensor[4] * (1 / _ROOT_2), tensor[5] * (1 / _ROOT_2)
    half = registers(9)
    for i in range(3):
        x, y, z = matrix[down * i], matrix[down * i + across], matrix[down * i + 2 * across]
        half[3 * i] = x * xx + y * xy + z * xz
        half[3 * i + 1] = x * xy + y * yy + z * yz
        half[3 * i + 2] = x * xz + y * yz + z * zz
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        turned[i] = _row_product(half, i, matrix, down * i, across)
        turned[3 + i] = _ROOT_2 * _row_product(half, j, matrix, down * k, across)


@inlined
def _row_product(half: Registers, row: int, matrix: Registers, start: int, across: int) -> Lanes:
    first = half[3 * row] * matrix[start]
    return first + half[3 * row + 1] * matrix[start + across] + half[3 * row + 2] * matrix[start + 2 * across]


@inlined
def turn(matrix: Registers, vector: Registers) -> None:
    """Multiply a matrix from the right by the small rotation of this vector, in Cayley's form, which is orthogonal."""
    x, y, z = vector[0], vector[1], vector[2]
    scale = 1 / (1 + 0.25 * (x * x + y * y + z * z))
    for i in range(3):
        a, b, c = matrix[3 * i], matrix[3 * i + 1], matrix[3 * i + 2]
        p, q, r = b * z - c * y, c * x - a * z, a * y - b * x
        matrix[3 * i] = a + scale * (p + 0.5 * (q * z - r * y))
        matrix[3 * i + 1] = b + scale * (q + 0.5 * (r * x - p * z))
        matrix[3 * i + 2] = c + scale * (r + 0.5 * (p * y - q * x))


@inlined
def solve(matrix: Registers, right: Registers) -> None:
    """Solve a symmetric, positive definite 6×6 system in place. Only the upper triangle of `matrix` is read."""
    for i in range(6):
        matrix[7 * i] = 1 / matrix[7 * i]
        for j in range(6):
            if j > i:
                factor = matrix[6 * i + j] * matrix[7 * i]
                right[j] -= factor * right[i]
                for k in range(6):
                    if k >= j:
                        matrix[6 * j + k] -= factor * matrix[6 * i + k]
    for i in range(5, -1, -1):
        for j in range(6):
            if j > i:
                right[i] -= matrix[6 * i + j] * right[j]
        right[i] *= matrix[7 * i]
