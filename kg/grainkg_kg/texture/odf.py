"""The orientation distribution function (ODF), in multiples of a random distribution (mrd)."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.errors import GrainKGError
from grainkg_kg.texture import harmonics
from grainkg_kg.texture.harmonics import Harmonics
from grainkg_kg.texture.poles import Texture

_NEGLIGIBLE = 1e-3  # of the kernel's coefficients
_BLOCK = 512


@dataclass(frozen=True, eq=False)
class ODF:
    """The density of one phase's orientations, whose mean is 1. Specimen x, y and z are RD, TD and ND.

    Attributes
    ----------
    phase
        The phase, whose symmetry it has. The crystal frame is x ∥ a.
    half_width_deg
        The angle at which its de la Vallée Poussin kernel falls to half its height.
    """

    phase: Phase
    half_width_deg: float
    _harmonics: Harmonics = field(repr=False)

    @property
    def texture_index(self) -> float:
        """The mean of the squared density, also called J. It is 1 with no texture."""
        return float(sum(len(matrix) * np.sum(np.abs(matrix) ** 2) for matrix in self._harmonics))

    def at(self, euler_deg: ArrayLike) -> Array:
        """Return the density in mrd at Bunge angles (..., 3) in degrees."""
        euler = np.radians(np.asarray(euler_deg, float))
        flat, values = euler.reshape(-1, 3), []
        for start in range(0, len(flat), _BLOCK):
            first, tilt, last = (self._waves(angles) for angles in flat[start : start + _BLOCK].T)
            values.append(np.einsum("pkn,pk,pn->p", np.tensordot(first, self._series, 1), tilt, last).real)
        return np.concatenate(values).clip(0).reshape(euler.shape[:-1])

    def section(self, phi2_deg: float, phi1_deg: ArrayLike, tilt_deg: ArrayLike) -> Array:
        """Return the density in mrd at one φ2, with a row for each Φ in `tilt_deg` and a column for each φ1."""
        last, first, tilt = (self._waves(np.radians(np.ravel(angles))) for angles in (phi2_deg, phi1_deg, tilt_deg))
        return np.asarray((tilt @ (self._series @ last[0]).T @ first.T).real.clip(0))

    def inverse_pole_density(self, axis: ArrayLike, directions: ArrayLike) -> Array:
        """Return how often each crystal direction (..., 3) lies along the specimen's `axis` or against it, in mrd."""
        vectors = np.asarray(directions, float)
        x, y, z = np.asarray(axis, float) / np.linalg.norm(np.asarray(axis, float))
        to_z = rotations.from_euler([0, np.arccos(z), np.arctan2(x, y)])
        units = vectors.reshape(-1, 3) / np.linalg.norm(vectors.reshape(-1, 3), axis=1, keepdims=True)
        tilt, azimuth = np.arccos(units[:, 2].clip(-1, 1)), np.arctan2(units[:, 0], units[:, 1])
        even = [matrix * (len(matrix) % 4 == 1) for matrix in harmonics.turned(self._harmonics, to_z)]
        about_z = harmonics.fourier_series(even)[len(even) - 1]  # the mean over φ1
        values = np.sum((self._waves(tilt) @ about_z) * self._waves(azimuth), axis=1).real
        return np.asarray(values.clip(0).reshape(vectors.shape[:-1]))

    def orthorhombic(self) -> "ODF":
        """Return the ODF with the symmetry of a rolled sheet imposed, so that φ1 need only run to 90°."""
        return ODF(self.phase, self.half_width_deg, harmonics.turned(self._harmonics, symmetry.operators("mmm")))

    def coefficients(self, highest_degree: int) -> Array:
        """Return real harmonic coefficients of an `orthorhombic` ODF, whose distances are those between the ODFs."""
        fold, parts = harmonics.axis_fold(self.phase), []
        for degree, matrix in enumerate(self._harmonics[2 : highest_degree + 1], 2):
            # Odd rows are zero, and the row for -m repeats that for m.
            rows = matrix[degree::2, degree % fold :: fold] * np.sqrt(2 * (2 * degree + 1))
            rows[0] /= np.sqrt(2)
            parts += [rows.real.ravel(), rows.imag.ravel()]
        return np.concatenate(parts)

    @cached_property
    def _series(self) -> Array:
        return harmonics.fourier_series(self._harmonics)

    def _waves(self, angles: Array) -> Array:
        bandwidth = len(self._harmonics) - 1
        return np.asarray(np.exp(-1j * np.outer(angles, np.arange(-bandwidth, bandwidth + 1))))

    def __repr__(self) -> str:
        return f"ODF of {self.phase.name}: texture index {self.texture_index:.2f} ({self.half_width_deg:g}° half-width)"


def kernel_coefficients(half_width_deg: float) -> Array:
    """Return the factor by which the de la Vallée Poussin kernel damps each degree, as far as they matter."""
    if not 4 <= half_width_deg <= 45:
        raise GrainKGError(f"an ODF's half-width must be from 4° to 45°, not {half_width_deg:g}°")
    kappa = np.log(0.5) / (2 * np.log(np.cos(np.radians(half_width_deg) / 2)))
    degrees = np.arange(int(kappa) + 1)
    factors = np.append(1, np.cumprod((kappa - degrees) / (kappa + degrees + 2)))
    return np.asarray(factors[factors > _NEGLIGIBLE])


def estimate_odf(phase: Phase, euler: Array, weights: Array, half_width_deg: float, to_specimen: Array) -> ODF:
    """Spread a kernel about each of these Bunge angles (n, 3), in radians. A matrix turns them to specimen axes."""
    factors = kernel_coefficients(half_width_deg)
    means = harmonics.mean_harmonics(euler, weights, phase, len(factors) - 1)
    if not np.allclose(to_specimen, np.eye(3)):
        means = harmonics.turned(means, rotations.from_matrix(to_specimen))
    return ODF(phase, half_width_deg, [factor * matrix for factor, matrix in zip(factors, means, strict=True)])


def odf_of_grains(texture: Texture, half_width_deg: float) -> ODF:
    """Estimate the ODF from grains' means. A grain with a spread is six orientations about its mean."""
    spread = texture.spread_deg > 1
    # Normal scatter with a mean angle s has a root mean square of 1.085 s.
    half_angles = np.radians(1.085 * texture.spread_deg[spread])[:, None, None] / 2
    axes = np.concatenate([np.eye(3), -np.eye(3)])
    offsets = np.concatenate([np.repeat(np.cos(half_angles), 6, axis=1), np.sin(half_angles) * axes], axis=2)
    scattered = rotations.multiply(texture.orientations[spread, None], offsets).reshape(-1, 4)
    euler = rotations.to_euler(np.concatenate([texture.orientations[~spread], scattered]))
    weights = np.concatenate([texture.weights[~spread], np.repeat(texture.weights[spread] / 6, 6)])
    return estimate_odf(texture.phase, euler, weights, half_width_deg, np.eye(3))
