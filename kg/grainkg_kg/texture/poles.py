"""Pole densities, in multiples of a random distribution (mrd)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.texture import kernels

Plane = str | Sequence[int]

_MOST_STARTS = 8


@dataclass(frozen=True, eq=False)
class PoleDensity:
    """The density of one family of poles over the specimen's directions: x is RD, y is TD and z is ND.

    Attributes
    ----------
    phase, indices
        The phase, and the Miller indices of the plane.
    half_width_deg
        The angle at which the kernel falls to half its height.
    grains
        How many grains it rests on.
    max_mrd
        The highest density, in multiples of a random distribution.
    peak
        The unit vector (3,), in the upper hemisphere, along which it is highest.
    """

    phase: Phase
    indices: tuple[int, ...]
    half_width_deg: float
    grains: int
    max_mrd: float
    peak: Array
    _lobes: Array = field(repr=False)

    @property
    def pole(self) -> str:
        """The family of planes as text, such as "{0001}"."""
        return "{" + _indices_text(self.indices) + "}"

    @property
    def kernel(self) -> str:
        """The kernel's name and half-width, to be quoted with any density."""
        return f"de la Vallée Poussin, {self.half_width_deg:g}° half-width"

    def at(self, directions: ArrayLike) -> Array:
        """Return the density along directions of the specimen.

        Parameters
        ----------
        directions
            Vectors (..., 3) of any length.

        Returns
        -------
        density
            In mrd, of shape (...).
        """
        vectors = np.asarray(directions, float)
        units = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
        return kernels.density(self._lobes, np.ascontiguousarray(units.reshape(-1, 3))).reshape(vectors.shape[:-1])

    def __repr__(self) -> str:
        grains = counted(self.grains, "grain")
        return f"{self.phase.name} {self.pole}: at most {self.max_mrd:.2f} mrd ({self.kernel}; {grains})"


class Texture(NamedTuple):
    """The grains of one phase: crystal-to-specimen quaternions (n, 4), weights that sum to 1, and spreads."""

    phase: Phase
    orientations: Array
    weights: Array
    spread_deg: Array

    @property
    def matrices(self) -> Array:
        """The orientations as matrices (n, 3, 3)."""
        return rotations.to_matrix(self.orientations)

    @property
    def effective_grains(self) -> float:
        """The number of equal grains that would sample the texture as well."""
        return float(1 / np.sum(self.weights**2))

    def density(self, plane: Plane, half_width_deg: float = 10.0) -> PoleDensity:
        """Return the density of a plane's poles, with each grain's kernel widened by its orientation spread."""
        if not 2 <= half_width_deg <= 45:
            raise GrainKGError(f"the kernel's half-width must be from 2° to 45°, not {half_width_deg:g}°")
        indices = _parse_plane(plane, self.phase)
        kappa = np.log(0.5) / (2 * np.log(np.cos(np.radians(half_width_deg) / 2)))
        # Bare grain means read too sharp. Normal scatter with a mean angle s has a variance of πs²/8 about each axis.
        variance = np.pi / 8 * np.radians(self.spread_deg) ** 2
        normals = _equivalent_normals(self.phase, indices)
        matrices = self.matrices
        fine, coarse = (
            kernels.pooled_lobes(matrices, normals, self.weights, variance, kappa, int(np.ceil(side)))
            for side in (270 / half_width_deg, 110 / half_width_deg)
        )
        highest, peak = _maximum(fine, coarse, half_width_deg)
        return PoleDensity(self.phase, indices, half_width_deg, len(self.weights), highest, peak, fine)


def usual_planes(phase: Phase) -> tuple[tuple[int, ...], ...]:
    """Return the planes whose poles are commonly plotted. The maximum of the first describes the texture."""
    if phase.laue in symmetry.HEXAGONAL_AXES:
        return (0, 0, 0, 1), (1, 0, -1, 0), (1, 1, -2, 0)
    if phase.laue in symmetry.CUBIC:
        return (1, 1, 1), (1, 0, 0), (1, 1, 0)
    return (0, 0, 1), (1, 0, 0), ((1, 1, 0) if phase.laue in ("4/m", "4/mmm") else (0, 1, 0))


def _parse_plane(plane: Plane, phase: Phase) -> tuple[int, ...]:
    """Return validated Miller indices: four for a phase with hexagonal axes, otherwise three."""
    parts = [str(index) for index in plane] if not isinstance(plane, str) else _split(plane.strip().strip("{}()"))
    if len(parts) not in (3, 4) or not all(re.fullmatch(r"-?\d{1,3}", part) for part in parts):
        raise GrainKGError(f"{plane!r} is not a plane. Write three or four whole numbers, as in 111 or 10-10")
    indices = tuple(map(int, parts))
    h, k, *_, last = indices
    hexagonal, text = phase.laue in symmetry.HEXAGONAL_AXES, _indices_text(indices)
    if not any(indices):
        raise GrainKGError(f"({text}) is not a plane of {phase.name}: every index is zero")
    if len(indices) == 4 and (not hexagonal or indices[2] != -h - k):
        rule = "in (hkil), i is -(h + k)" if hexagonal else "it takes three indices"
        raise GrainKGError(f"({text}) is not a plane of {phase.name}: {rule}")
    if not (phase.lattice or _fixed_by_symmetry(h, k, last, phase.laue)):
        raise GrainKGError(f"({text}) needs the lattice of {phase.name}. Name a material as the phase")
    return (h, k, -h - k, last) if hexagonal else indices


def _indices_text(indices: Sequence[int]) -> str:
    return (" " if max(map(abs, indices)) > 9 else "").join(map(str, indices))


@cache
def _equivalent_normals(phase: Phase, indices: tuple[int, ...]) -> Array:
    """Return the unit normals of the equivalent planes, one of each opposite pair."""
    normals = rotations.to_matrix(phase.operators) @ phase.normal(indices)
    same = np.abs(normals @ normals.T) > 1 - 1e-9
    return np.ascontiguousarray(normals[same.argmax(1) == np.arange(len(normals))])


def _split(text: str) -> list[str]:
    return re.split(r"[\s,]+", text) if re.search(r"[\s,]", text) else re.findall(r"-?.", text)


def _fixed_by_symmetry(h: int, k: int, last: int, laue: str) -> bool:
    """Return whether the plane's normal is the same for all axial ratios."""
    if laue in ("-1", "2/m", "mmm"):
        return bool(h) + bool(k) + bool(last) == 1
    return laue in symmetry.CUBIC or not (last and (h or k))


def _maximum(fine: Array, coarse: Array, half_width_deg: float) -> tuple[float, Array]:
    """Return the highest density and its direction, climbing from the highest coarse lobes that lie apart."""
    starts = np.ascontiguousarray(coarse[:, :3])
    heights = kernels.density(coarse, starts)
    floor = 0.7 * heights.max()
    summits: list[tuple[float, Array]] = []
    while len(summits) < _MOST_STARTS and heights.max() > floor:
        start = starts[heights.argmax()]
        summits.append(kernels.local_maximum(fine, start))
        heights[np.abs(starts @ start) > np.cos(np.radians(1.5 * half_width_deg))] = 0
    highest, peak = max(summits, key=lambda summit: summit[0])
    return highest, peak if peak[2] >= 0 else -peak
