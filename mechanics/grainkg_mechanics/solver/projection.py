"""The part of a tensor field that is the strain of a periodic displacement, found in Fourier space."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft

from grainkg_kg._runtime.arrays import Array, compiled, inlined
from grainkg_mechanics.solver.threads import Share

CELLS_IN_A_PART = 8192
_LARGE_PART = 4 * CELLS_IN_A_PART
_ZERO, _HALF, _ROOT_2 = np.float32(0), np.float32(0.5), np.float32(2**0.5)


class Projection:
    """The projection on one grid. The six real components travel as three complex ones, transformed in place."""

    def __init__(self, shape: tuple[int, int, int], step: tuple[float, float, float], share: Share) -> None:
        self._spectrum, self._share = np.zeros((3, *shape), np.complex64), share
        self.pairs = self._spectrum.view(np.float32).reshape(3, -1)
        self._axes = [axis + 1 for axis in range(3) if shape[axis] > 1] or [3]
        self._waves = [_wave_numbers(count, size / step[0]) for count, size in zip(shape[::-1], step, strict=True)]
        self._cells = self._spectrum[0].size
        self._at_once = 3 if self._cells <= _LARGE_PART else 1

    def project(self, field: Array, direction: Array, mean: float) -> None:
        """Leave the projection of a field (6, cells) in `pairs`, where components 2i and 2i + 1 alternate in row i.

        The field's mean is kept, except along the unit vector `direction`, where it becomes `mean`.
        """
        self._to_waves(field, spin=False)
        _set_mean(self.pairs, direction, mean * self._cells)
        self._share(self._transform, 3, self._at_once, scipy.fft.ifftn)

    def find_spin(self, strain: Array, spin: Array) -> None:
        """Write the rotation vectors (3, cells) that go with a compatible strain. Their mean is zero."""
        self._to_waves(strain, spin=True)
        self.pairs[:, :2] = 0
        self._share(self._transform, 2, self._at_once, scipy.fft.ifftn)
        for i in range(3):
            spin[i, : self._cells] = self.pairs[i // 2, i % 2 :: 2]

    def _to_waves(self, field: Array, spin: bool) -> None:
        share, row_length = self._share, len(self._waves[0])
        share(_pair_up, self._cells, _LARGE_PART, field, self.pairs)
        share(self._transform, 3, self._at_once, scipy.fft.fftn)
        share(_project_waves, self._cells // row_length, 1 + _LARGE_PART // row_length, spin, self.pairs, *self._waves)

    def _transform(self, first: int, last: int, transform: Callable[..., Array]) -> None:
        part = self._spectrum[first:last]
        result = transform(part, axes=self._axes, overwrite_x=True)
        if not np.may_share_memory(result, part):  # SciPy works in place, but does not promise to
            part[:] = result


def _wave_numbers(count: int, step: float) -> Array:
    waves = np.fft.fftfreq(count, step or 1).astype(np.float32)
    if count % 2 == 0:
        waves[count // 2] = 0  # the shortest wave has no slope at the cells' centres
    return waves


@compiled
def _pair_up(first: int, last: int, field: Array, pairs: Array) -> None:
    for i in range(3):
        even, odd, both = field[2 * i, first:last], field[2 * i + 1, first:last], pairs[i, 2 * first : 2 * last]
        for cell in range(last - first):
            both[2 * cell], both[2 * cell + 1] = even[cell], odd[cell]


@compiled
def _set_mean(pairs: Array, direction: Array, total: float) -> None:
    for i in range(6):
        total -= direction[i] * pairs[i // 2, i % 2]
    for i in range(6):
        pairs[i // 2, i % 2] += total * direction[i]


@inlined
def _of_wave(spin: bool, x: Any, y: Any, z: Any, tensor: Any) -> Any:
    """Return the part of a tensor T that a plane wave along the unit vector n can strain or, with `spin`, n × T n."""
    xx, yy, zz, yz, xz, xy = tensor
    a = xx * x + _HALF * _ROOT_2 * (xy * y + xz * z)
    b = yy * y + _HALF * _ROOT_2 * (xy * x + yz * z)
    c = zz * z + _HALF * _ROOT_2 * (xz * x + yz * y)
    if spin:
        return y * c - z * b, z * a - x * c, x * b - y * a, _ZERO, _ZERO, _ZERO
    along = _HALF * (a * x + b * y + c * z)
    a, b, c = a - along * x, b - along * y, c - along * z
    shears = _ROOT_2 * (b * z + c * y), _ROOT_2 * (a * z + c * x), _ROOT_2 * (a * y + b * x)
    return (a + a) * x, (b + b) * y, (c + c) * z, shears[0], shears[1], shears[2]


@compiled
def _project_waves(
    first: int, last: int, spin: bool, pairs: Array, wave_x: Array, wave_y: Array, wave_z: Array
) -> None:
    """Project each wave together with its opposite, since only the two together tell a pair's components apart."""
    nx, ny, nz = len(wave_x), len(wave_y), len(wave_z)
    u, v, w = pairs[0], pairs[1], pairs[2]
    for row in range(first, last):
        opposite_row = (nz - row // ny) % nz * ny + (ny - row % ny) % ny
        if opposite_row < row:
            continue
        for column in range(row == 0, nx // 2 + 1 if opposite_row == row else nx):
            here, opposite = 2 * (row * nx + column), 2 * (opposite_row * nx + (nx - column if column else 0))
            # Unsigned indices need no test for counting from the end.
            i, i1, j, j1 = np.uint64(here), np.uint64(here + 1), np.uint64(opposite), np.uint64(opposite + 1)
            x, y, z = wave_x[column], wave_y[row % ny], wave_z[row // ny]
            scale = np.float32(1) / np.sqrt(x * x + y * y + z * z + np.float32(1e-20))
            x, y, z = x * scale, y * scale, z * scale
            real = u[i] + u[j], u[i1] + u[j1], v[i] + v[j], v[i1] + v[j1], w[i] + w[j], w[i1] + w[j1]
            imaginary = u[i1] - u[j1], u[j] - u[i], v[i1] - v[j1], v[j] - v[i], w[i1] - w[j1], w[j] - w[i]
            p, q = _of_wave(spin, x, y, z, real), _of_wave(spin, x, y, z, imaginary)
            u[i], u[i1], u[j], u[j1] = _rejoin(p[0], p[1], q[0], q[1])
            v[i], v[i1], v[j], v[j1] = _rejoin(p[2], p[3], q[2], q[3])
            w[i], w[i1], w[j], w[j1] = _rejoin(p[4], p[5], q[4], q[5])


@inlined
def _rejoin(real_a: Any, real_b: Any, imaginary_a: Any, imaginary_b: Any) -> Any:
    """Return a + ib for a wave and for its opposite, from twice the waves a and b."""
    here = _HALF * (real_a - imaginary_b), _HALF * (imaginary_a + real_b)
    return here[0], here[1], _HALF * (real_a + imaginary_b), _HALF * (real_b - imaginary_a)
