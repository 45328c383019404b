"""A phase: its name, Laue class and lattice."""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.errors import GrainKGError
from grainkg_kg.notices import notify

Lattice = tuple[float, ...]

LATTICE_CONSTANTS = ("a", "b", "c", "alpha", "beta", "gamma")
_LAST_SPACE_GROUPS = (2, 15, 74, 88, 142, 148, 167, 176, 194, 206, 230)  # of each Laue class
_GROUPS_OF_31M = (149, 151, 153, 157, 159, 162, 163)
_CUBIC_CENTRINGS = {
    **dict.fromkeys((196, 202, 203, 209, 210, 216, 219, 225, 226, 227, 228), "F"),
    **dict.fromkeys((197, 199, 204, 206, 211, 214, 217, 220, 229, 230), "I"),
}


@dataclass(frozen=True)
class Phase:
    """A crystalline phase, in the crystal frame x ∥ a, z ∥ c*, to which the readers convert every file.

    Attributes
    ----------
    name
        The name that the file or the user gave it.
    laue
        Its Laue class, such as "6/mmm" or "m-3m".
    lattice
        a, b and c in Å, then α, β and γ in degrees. It is None if only the symmetry is known.
    centring
        "F" or "I" if the file says that a cubic phase is face-centred or body-centred, and otherwise None.
    given_x
        "a" or "a*" if the user said along which of them x lies, for files that leave that open. It is ignored when
        phases are compared.

    Examples
    --------
    >>> magnesium = Phase("Mg", "6/mmm", (3.209, 3.209, 5.211, 90, 90, 120))
    >>> len(magnesium.operators), round(magnesium.c_over_a, 3)
    (12, 1.624)
    >>> magnesium.direction([2, -1, -1, 0]).round(3)
    array([1., 0., 0.])
    """

    name: str
    laue: str
    lattice: Lattice | None = None
    centring: str | None = None
    given_x: str | None = field(default=None, compare=False, repr=False)

    @property
    def operators(self) -> Array:
        """The proper rotations of the Laue class, as unit quaternions (n, 4) with the identity first."""
        obliquity = np.abs(np.array(self._cell[3:]) - 90)
        unique_axis = int(obliquity.argmax()) if self.laue == "2/m" and obliquity.any() else 1
        return symmetry.operators(self.laue, unique_axis)

    @property
    def c_over_a(self) -> float | None:
        """The axial ratio c/a, or None if the lattice is not known."""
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
        """The lattice vectors a, b and c as the rows of a (3, 3) array, in Å in the crystal frame."""
        lengths, (alpha, beta, gamma) = np.array(self._cell[:3]), np.cos(np.radians(self._cell[3:]))
        cosines = np.array([[1, gamma, beta], [gamma, 1, alpha], [beta, alpha, 1]])
        return np.linalg.cholesky(cosines * np.outer(lengths, lengths))

    def direction(self, indices: ArrayLike) -> Array:
        """Return the unit vector of a lattice direction.

        Parameters
        ----------
        indices
            [uvw], or [uvtw] on hexagonal axes.

        Returns
        -------
        vector
            Of shape (3,), in the crystal frame.
        """
        u = np.asarray(indices, float)
        return _unit((np.array([u[0] - u[2], u[1] - u[2], u[3]]) if len(u) == 4 else u) @ self.basis)

    def normal(self, indices: ArrayLike) -> Array:
        """Return the unit normal of a lattice plane.

        Parameters
        ----------
        indices
            (hkl), or (hkil) on hexagonal axes.

        Returns
        -------
        vector
            Of shape (3,), in the crystal frame.
        """
        return _unit(np.linalg.solve(self.basis, np.asarray(indices, float)[[0, 1, -1]]))

    def from_oxford_frame(self, euler: Array) -> Array:
        """Convert Bunge angles (n, 3), in radians, from x ∥ a*, z ∥ c. For a hexagonal phase, φ2 falls by 30°."""
        return self.from_alignment(euler, "x ∥ a*, z ∥ c")

    def from_alignment(self, euler: Array, alignment: str) -> Array:
        """Convert Bunge angles from another crystal frame to this phase's.

        Parameters
        ----------
        euler
            Bunge angles (n, 3) in radians.
        alignment
            The crystal frame that they refer to, such as "X||a*, Z||c" or "Y||a".

        Returns
        -------
        euler
            The same orientations as Bunge angles (n, 3), in radians, that refer to x ∥ a, z ∥ c*.
        """
        along = {}
        for axis, edge, star in re.findall(r"([xyz])\s*(?:\|\||∥|//|=)\s*([abc])\s*(\*?)", alignment.lower()):
            indices = np.eye(3)["abc".index(edge)]
            along[axis] = self.normal(indices) if star else self.direction(indices)
        if not along.keys() & {"x", "y"}:
            if self.laue in symmetry.CUBIC:  # every alignment is the same
                return euler
            raise GrainKGError(f"its crystal alignment {alignment!r} is not of the form 'X||a' or 'X||a*, Z||c'")
        first = along["x"] if "x" in along else along["y"]
        usual_z = min(self.direction([0, 0, 1]), self.normal([0, 0, 1]), key=lambda z: abs(z @ first))
        z = along.get("z", np.cross(first, along["y"]) if along.keys() == {"x", "y"} else usual_z)
        if abs(z @ first) > 1e-6 or np.linalg.norm(z) < 1 - 1e-6:
            raise GrainKGError(f"the axes of its crystal alignment {alignment!r} are not at right angles")
        x = first if "x" in along else np.cross(first, z)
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
_SPELLINGS |= {"3m1": "-3m"}
# EDAX's names
_SPELLINGS |= {"titanium(alpha)": "Ti", "titanium(beta)": "beta-Ti", "zirconium(alpha)": "Zr"}
_SPELLINGS |= {"iron(alpha)": "Fe", "iron(gamma)": "austenite"}


def _normalised_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def parse_phase(name: str) -> Phase:
    """Parse a material ("Mg", "Titanium") or a Laue class ("m-3m"), perhaps with a crystal frame ("Mg:a*")."""
    material, colon, x = (part.strip() for part in name.rpartition(":"))
    if colon:
        if x not in ("a", "a*"):
            raise GrainKGError(f"unknown crystal frame in {name!r}. Give {material}:a for x ∥ a, or {material}:a*")
        return replace(parse_phase(material), given_x=x)
    wanted = _SPELLINGS.get(_normalised_name(name), name.strip())
    if wanted.lower() in symmetry.LAUE_CLASSES:
        return Phase(wanted.lower(), wanted.lower())
    for symbol, phase in _MATERIALS.items():
        if _normalised_name(wanted) in (_normalised_name(symbol), _normalised_name(phase.name)):
            return phase
    raise GrainKGError(
        f"unknown phase {name!r}. Give a material ({', '.join(_MATERIALS)}) "
        f"or a Laue class ({', '.join(symmetry.LAUE_CLASSES)})"
    )


def stated_phase(
    name: str,
    laue: str | None,
    lattice: Lattice | None,
    fallback: Phase | None,
    space_group: float = 0,
    centring: str | None = None,
) -> Phase:
    """Return the phase that a file states. The user's `fallback` serves if it states no symmetry that can be right.

    Files get the space group wrong more often than the Laue class, so it comes second. It adds what the Laue
    class leaves open: the setting of -3m, and the `centring` of a cubic phase.
    """
    name, lattice = name.strip(), _valid_lattice(lattice)
    stated = [candidate for candidate in (laue, _laue_class_of_space_group(space_group)) if candidate]
    chosen = next((candidate for candidate in stated if lattice is None or _fits_laue_class(lattice, candidate)), None)
    for_phase = f" for the phase {name!r}" if name else ""
    fault = f"it states no crystal symmetry{for_phase}"
    if stated and lattice and chosen != stated[0]:
        cell = " ".join(f"{value:.4g}" for value in lattice)
        fault = f"the symmetry {stated[0]} stated{for_phase} does not fit its lattice ({cell})"
        if replacement := chosen or (fallback and fallback.laue):
            notify("", f"{fault}, so {replacement} is used")
    if chosen is None:
        if fallback is None:
            raise GrainKGError(f"{fault}. Give it with the `phase` setting, such as Mg or m-3m")
        if fallback.lattice:
            return replace(fallback, given_x=None)
        chosen = fallback.laue
    if lattice and not _fits_laue_class(lattice, chosen):
        lattice = None
    if lattice and chosen in symmetry.HEXAGONAL_AXES:
        lattice = _on_hexagonal_axes(lattice)
    if chosen == "-3m" and space_group in _GROUPS_OF_31M:
        chosen = "-31m"
    centring = _CUBIC_CENTRINGS.get(int(space_group) if 0 < space_group <= 230 else 0, centring)
    return Phase(name or chosen, chosen, lattice, centring if chosen in symmetry.CUBIC else None)


def require_user_phase(fallback: Phase | None) -> Phase:
    """Return the user's phase for a file that describes none, or raise if the user gave none."""
    return stated_phase("", None, None, fallback)


def phase_of_row(name: str, fallback: Phase | None) -> Phase:
    """Return the phase of a table's row, which gives a name, a number or nothing, and no symmetry."""
    if not name or name.replace(".", "").isdecimal():
        return require_user_phase(fallback)
    try:
        return parse_phase(name)
    except GrainKGError:
        return replace(stated_phase(name, None, None, fallback), name=name)


def _laue_class_of_space_group(number: float) -> str | None:
    return symmetry.LAUE_CLASSES[bisect_left(_LAST_SPACE_GROUPS, number)] if 1 <= number <= 230 else None


def _valid_lattice(lattice: Lattice | None) -> Lattice | None:
    """Return the lattice, or None if it cannot exist or has the edges of 1 Å that stand for "unknown"."""
    if lattice is None or len(lattice) != 6 or not all(1e-3 < value < 1e4 for value in lattice):
        return None
    cosines = np.cos(np.radians(lattice[3:]))
    return lattice if lattice[:3] != (1, 1, 1) and 1 - cosines @ cosines + 2 * cosines.prod() > 1e-6 else None


def _fits_laue_class(lattice: Lattice, laue: str) -> bool:
    """Return whether a lattice roughly fits a Laue class. Martensite is often indexed in its parent's class."""
    a, b, c, *angles = lattice
    is_right_angle = [abs(angle - 90) < 3 for angle in angles]
    equal_edges = max(a, b, c) < 1.1 * min(a, b, c)
    if laue in symmetry.HEXAGONAL_AXES:
        if laue in ("-3", "-3m") and _is_rhombohedral(lattice):
            return True
        gamma_fits = abs(abs(angles[2] - 90) - 30) < 3 or (is_right_angle[2] and not equal_edges)
        return is_right_angle[0] and is_right_angle[1] and gamma_fits
    if laue in symmetry.CUBIC:
        return all(is_right_angle) and equal_edges
    if laue in ("4/m", "4/mmm"):
        return all(is_right_angle) and max(a, b) < 1.1 * min(a, b)
    return sum(is_right_angle) >= {"mmm": 3, "2/m": 2, "-1": 0}[laue]


def _is_rhombohedral(lattice: Lattice) -> bool:
    return bool(np.ptp(lattice[:3]) < 1e-3 * lattice[0] and np.ptp(lattice[3:]) < 0.01)


def _on_hexagonal_axes(lattice: Lattice) -> Lattice:
    a, b, c, alpha = lattice[:4]
    if _is_rhombohedral(lattice):
        cosine = math.cos(math.radians(alpha))
        a, c = a * math.sqrt(2 - 2 * cosine), a * math.sqrt(max(3 + 6 * cosine, 1e-6))
    elif abs(a / b - math.sqrt(0.75)) < 0.005:  # one exporter writes only the part of a that lies along a*
        a = b
    return (a, a, c, 90.0, 90.0, 120.0)
