"""Pole densities, in multiples of a random distribution (mrd)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.texture import kernels

if TYPE_CHECKING:
    from grainkg_kg.grains.microstructure import Microstructure

Plane = str | Sequence[int]

_STARTS = 8


@dataclass(frozen=True, eq=False)
class PoleDensity:
    """The density of one family of poles over specimen directions (x RD, y TD, z ND). `peak` is where it is highest."""

    phase: Phase
    indices: tuple[int, ...]
    half_width_deg: float
    grains: int
    max_mrd: float
    peak: Array
    _lobes: Array = field(repr=False)

    @property
    def pole(self) -> str:
        return "{" + indices_text(self.indices) + "}"

    @property
    def kernel(self) -> str:
        return f"de la Vallée Poussin, {self.half_width_deg:g}° half-width"

    def at(self, directions: ArrayLike) -> Array:
        """The density in mrd along vectors on the last axis."""
        vectors = np.asarray(directions, float)
        units = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
        return kernels.density(self._lobes, np.ascontiguousarray(units.reshape(-1, 3))).reshape(vectors.shape[:-1])

    def __repr__(self) -> str:
        grains = counted(self.grains, "grain")
        return f"{self.phase.name} {self.pole}: at most {self.max_mrd:.2f} mrd ({self.kernel}; {grains})"


class Texture(NamedTuple):
    """The grains of one phase: crystal-to-specimen matrices, shares of the phase's area, and orientation spreads."""

    phase: Phase
    matrices: Array
    weights: Array
    spread_deg: Array

    @classmethod
    def of(cls, microstructure: "Microstructure", phase: str | None = None) -> "Texture":
        """The phase of this name, or the one with the largest area."""
        shares = phase_shares(microstructure)
        present = {microstructure.phases[n].name: n for n in np.argsort(-shares, kind="stable") if shares[n] > 0}
        if not present:
            raise GrainKGError("there are no grains, so there is no texture")
        if phase is not None and phase not in present:
            raise GrainKGError(f"no grain is of the phase {phase!r}. There are {listed(present)}")
        number = next(iter(present.values())) if phase is None else present[phase]
        own, grains = microstructure.phase_numbers == number, microstructure.grain_columns
        spread = np.nan_to_num(grains.get("spread_deg", np.zeros(len(own))))
        matrices = rotations.to_matrix(microstructure.orientations[own].astype(float))
        weights = microstructure.size_fractions[own] / shares[number]
        return cls(microstructure.phases[number], matrices, weights, spread[own])

    @property
    def effective_grains(self) -> float:
        """How many grains of one size would sample the texture as well."""
        return float(1 / np.sum(self.weights**2))

    def density(self, plane: Plane, half_width_deg: float = 10.0) -> PoleDensity:
        if not 2 <= half_width_deg <= 45:
            raise GrainKGError(f"the kernel's half-width must be from 2° to 45°, not {half_width_deg:g}°")
        indices = plane_indices(plane, self.phase)
        kappa = np.log(0.5) / (2 * np.log(np.cos(np.radians(half_width_deg) / 2)))
        # Bare grain means read too sharp. Normal scatter with a mean angle s has a variance of πs²/8 about each axis.
        blur = np.pi / 8 * np.radians(self.spread_deg) ** 2
        fine, coarse = (
            kernels.gather(self.matrices, family(self.phase, indices), self.weights, blur, kappa, int(np.ceil(side)))
            for side in (270 / half_width_deg, 110 / half_width_deg)
        )
        highest, peak = _maximum(fine, np.ascontiguousarray(coarse[:, :3]), coarse, half_width_deg)
        return PoleDensity(self.phase, indices, half_width_deg, len(self.weights), highest, peak, fine)


def pole_density(
    microstructure: "Microstructure", plane: Plane, half_width_deg: float = 10.0, phase: str | None = None
) -> PoleDensity:
    """The area-weighted density of {hkl} or {hkil}, given as (1, 0, -1, 0) or "10-10", in one phase."""
    return Texture.of(microstructure, phase).density(plane, half_width_deg)


def phase_shares(microstructure: "Microstructure") -> Array:
    """Each phase's share of the grains' area, or in 3D of their volume."""
    return np.bincount(microstructure.phase_numbers, microstructure.size_fractions, len(microstructure.phases))


def usual_planes(phase: Phase) -> tuple[tuple[int, ...], ...]:
    """The poles that are commonly plotted. The first is the one whose maximum describes the texture."""
    if phase.laue in symmetry.HEXAGONAL_AXES:
        return (0, 0, 0, 1), (1, 0, -1, 0), (1, 1, -2, 0)
    if phase.laue in symmetry.CUBIC:
        return (1, 1, 1), (1, 0, 0), (1, 1, 0)
    return (0, 0, 1), (1, 0, 0), ((1, 1, 0) if phase.laue in ("4/m", "4/mmm") else (0, 1, 0))


def plane_indices(plane: Plane, phase: Phase) -> tuple[int, ...]:
    """Checked indices: four for a phase with hexagonal axes, otherwise three."""
    parts = [str(index) for index in plane] if not isinstance(plane, str) else _split(plane.strip().strip("{}()"))
    if len(parts) not in (3, 4) or not all(re.fullmatch(r"-?\d{1,3}", part) for part in parts):
        raise GrainKGError(f"{plane!r} is not a plane. Write three or four whole numbers, as in 111 or 10-10")
    indices = tuple(map(int, parts))
    h, k, *_, last = indices
    hexagonal = phase.laue in symmetry.HEXAGONAL_AXES
    if not any(indices) or (len(indices) == 4 and (not hexagonal or indices[2] != -h - k)):
        rule = "in (hkil), i is -(h + k)" if hexagonal else "it takes three indices"
        cause = rule if any(indices) else "every index is zero"
        raise GrainKGError(f"({indices_text(indices)}) is not a plane of {phase.name}: {cause}")
    if not (phase.lattice or _fixed_by_symmetry(h, k, last, phase.laue)):
        raise GrainKGError(f"({indices_text(indices)}) needs the lattice of {phase.name}. Name a material as the phase")
    return (h, k, -h - k, last) if hexagonal else indices


def indices_text(indices: Sequence[int]) -> str:
    return (" " if max(map(abs, indices)) > 9 else "").join(map(str, indices))


@cache
def family(phase: Phase, indices: tuple[int, ...]) -> Array:
    """The unit normals of the equivalent planes, one of each opposite pair."""
    normals = rotations.to_matrix(phase.operators) @ phase.normal(indices)
    same = np.abs(normals @ normals.T) > 1 - 1e-9
    return np.ascontiguousarray(normals[same.argmax(1) == np.arange(len(normals))])


def _split(text: str) -> list[str]:
    return re.split(r"[\s,]+", text) if re.search(r"[\s,]", text) else re.findall(r"-?.", text)


def _fixed_by_symmetry(h: int, k: int, last: int, laue: str) -> bool:
    """Whether the plane's normal is the same for all axial ratios."""
    if laue in ("-1", "2/m", "mmm"):
        return bool(h) + bool(k) + bool(last) == 1
    return laue in symmetry.CUBIC or not (last and (h or k))


def _maximum(fine: Array, starts: Array, coarse: Array, half_width_deg: float) -> tuple[float, Array]:
    """Climb from the highest of the starts that lie apart."""
    heights = kernels.density(coarse, starts)
    floor = 0.7 * heights.max()
    summits: list[tuple[float, Array]] = []
    while len(summits) < _STARTS and heights.max() > floor:
        start = starts[heights.argmax()]
        summits.append(kernels.climb(fine, start))
        heights[np.abs(starts @ start) > np.cos(np.radians(1.5 * half_width_deg))] = 0
    highest, peak = max(summits, key=lambda summit: summit[0])
    return highest, peak if peak[2] >= 0 else -peak
