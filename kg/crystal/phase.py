"""A phase: its name, Laue class and lattice."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kg.arrays import Array
from kg.crystal import rotations, symmetry
from kg.errors import GrainKGError

Lattice = tuple[float, ...]


@dataclass(frozen=True)
class Phase:
    """`lattice` is a, b, c in Å and α, β, γ in degrees, or None if only the symmetry is known.

    Every phase uses the crystal frame x ∥ a, z ∥ c*. Readers convert to it.
    """

    name: str
    laue: str
    lattice: Lattice | None = None

    @property
    def operators(self) -> Array:
        oblique = np.abs(np.array(self._cell[3:]) - 90)
        return symmetry.operators(self.laue, int(oblique.argmax()) if self.laue == "2/m" and oblique.any() else 1)

    @property
    def c_over_a(self) -> float | None:
        return self.lattice[2] / self.lattice[0] if self.lattice else None

    @property
    def _cell(self) -> Lattice:
        """The lattice as its symmetry requires it: exporters get b and γ wrong."""
        a, b, c, *angles = self.lattice or (1, 1, 1, 90, 90, 90)
        if self.laue in symmetry.HEXAGONAL_AXES:
            return (a, a, c, 90, 90, 120)
        if self.laue in symmetry.CUBIC:
            return (a, a, a, 90, 90, 90)
        return (a, b, c, *angles)

    @property
    def basis(self) -> Array:
        """The axes a, b and c as rows."""
        lengths, (alpha, beta, gamma) = np.array(self._cell[:3]), np.cos(np.radians(self._cell[3:]))
        cosines = np.array([[1, gamma, beta], [gamma, 1, alpha], [beta, alpha, 1]])
        return np.linalg.cholesky(cosines * np.outer(lengths, lengths))

    def direction(self, indices: ArrayLike) -> Array:
        """The unit vector of [uvw] or [uvtw]."""
        u = np.asarray(indices, float)
        return _unit((np.array([u[0] - u[2], u[1] - u[2], u[3]]) if len(u) == 4 else u) @ self.basis)

    def normal(self, indices: ArrayLike) -> Array:
        """The unit normal of (hkl) or (hkil)."""
        return _unit(np.linalg.solve(self.basis, np.asarray(indices, float)[[0, 1, -1]]))

    def from_oxford_frame(self, euler: Array) -> Array:
        """Re-express Bunge angles that refer to x ∥ a*, z ∥ c. For a hexagonal phase, φ2 falls by 30°."""
        x, z = self.normal([1, 0, 0]), self.direction([0, 0, 1])
        if z[2] > 1 - 1e-12:
            return np.asarray(euler - np.array([0, 0, np.arctan2(x[1], x[0])], euler.dtype))
        change = rotations.from_matrix(np.array([x, np.cross(z, x), z]))
        return rotations.to_euler(rotations.multiply(rotations.from_euler(euler.astype(float)), change))


def _unit(vector: Array) -> Array:
    return np.asarray(vector / np.linalg.norm(vector))


def _hexagonal(name: str, a: float, c: float) -> Phase:
    return Phase(name, "6/mmm", (a, a, c, 90.0, 90.0, 120.0))


def _cubic(name: str, a: float) -> Phase:
    return Phase(name, "m-3m", (a, a, a, 90.0, 90.0, 90.0))


_MATERIALS = {
    "Mg": _hexagonal("Magnesium", 3.2094, 5.2108),
    "Ti": _hexagonal("Titanium", 2.9508, 4.6855),
    "Zr": _hexagonal("Zirconium", 3.2316, 5.1475),
    "Zn": _hexagonal("Zinc", 2.6649, 4.9468),
    "Al": _cubic("Aluminium", 4.0495),
    "Cu": _cubic("Copper", 3.6149),
    "Ni": _cubic("Nickel", 3.5240),
    "Fe": _cubic("Ferrite", 2.8665),
    "austenite": _cubic("Austenite", 3.5950),
    "beta-Ti": _cubic("Beta titanium", 3.3065),
}
_SPELLINGS = {"aluminum": "Al", "iron": "Fe", "alphati": "Ti", "cubic": "m-3m", "m3m": "m-3m", "hexagonal": "6/mmm"}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def phase_named(name: str) -> Phase:
    """The phase for a material (`Mg`, `Titanium`) or a Laue class (`m-3m`)."""
    wanted = _SPELLINGS.get(_plain(name), name.strip())
    if wanted.lower() in symmetry.LAUE_CLASSES:
        return Phase(wanted.lower(), wanted.lower())
    for symbol, phase in _MATERIALS.items():
        if _plain(wanted) in (_plain(symbol), _plain(phase.name)):
            return phase
    raise GrainKGError(
        f"unknown phase {name!r}. Give a material ({', '.join(_MATERIALS)}) "
        f"or a Laue class ({', '.join(symmetry.LAUE_CLASSES)})"
    )


def stated_phase(name: str, laue: str | None, lattice: Lattice | None, fallback: Phase | None) -> Phase:
    """A phase as a file states it. `fallback` is the user's, for a file that gives no symmetry."""
    if laue is None:
        if fallback is None:
            whose = f" for the phase {name!r}" if name else ""
            raise GrainKGError(f"it states no crystal symmetry{whose}. Give it with --phase, such as Mg or m-3m")
        return fallback
    if lattice is not None:
        cosines = np.cos(np.radians(lattice[3:]))
        if not (len(lattice) == 6 and min(lattice) > 0 and 1 - cosines @ cosines + 2 * cosines.prod() > 1e-6):
            lattice = None
    return Phase(name.strip() or laue, laue, lattice)
