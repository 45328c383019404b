"""Named texture components: fibres and ideal orientations, in specimen axes with the symmetry of a rolled sheet."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure
from grainkg_kg.errors import GrainKGError

OTHER = "other"
MAX_COMPONENTS = 30
WITHIN_DEG = 15.0

_AXES = {"RD": 0, "ED": 0, "TD": 1, "ND": 2}
_NUMBER = r"(\d+(?:\.\d+)?)\s*°?"
_DIRECTION, _PLANE, _AXIS = r"[<\[]([-\d\s,]+)[>\]]", r"[{(]([-\d\s,]+)[})]", "(RD|ED|TD|ND)"
_WITHIN = rf"(?:\s*within\s*{_NUMBER})?"
_FIBRE = re.compile(rf"{_DIRECTION}\s*(?:\|\||∥|//)\s*{_AXIS}{_WITHIN}", re.I)
_TILTED = re.compile(
    rf"{_DIRECTION}\s*{_NUMBER}\s*(?:to|-|–)\s*{_NUMBER}\s*from\s*{_AXIS}(?:\s*towards?\s*{_AXIS})?", re.I
)
_IDEAL = re.compile(rf"{_PLANE}\s*{_DIRECTION}{_WITHIN}", re.I)
_EULER = re.compile(rf"\(?\s*{_NUMBER}[\s,]+{_NUMBER}[\s,]+{_NUMBER}\s*\)?{_WITHIN}", re.I)

_SHEET_HEXAGONAL = {
    "basal": "<0001> || ND",
    "RD-split": "<0001> 15 to 60 from ND towards RD",
    "TD-split": "<0001> 15 to 60 from ND towards TD",
    "c along RD": "<0001> || RD within 30",
    "c along TD": "<0001> || TD within 30",
}
_EXTRUDED_HEXAGONAL = {"rare-earth": "<11-21> || RD within 10", "prismatic fibre": "<10-10> || RD within 10"}
_ANY_CUBIC = {"cube": "{001}<100>", "Goss": "{110}<001>", "rotated cube": "{001}<110>"}
_FCC = {"brass": "{110}<1-12>", "copper": "{112}<11-1>", "S": "{123}<63-4>", "P": "{011}<1-22>"}
_BCC = {"gamma fibre": "<111> || ND", "alpha fibre": "<110> || RD", "theta fibre": "<100> || ND"}


class Fibre(NamedTuple):
    """The grains with one of these crystal `directions` at a range of angles from an axis, perhaps towards another."""

    directions: Array
    axis: int
    from_deg: float
    to_deg: float
    towards: int | None = None

    def holds(self, matrices: Array) -> Array:
        """Tell which of these orientation matrices belong to it."""

        def cosines(axis: int) -> Array:
            return np.asarray(np.abs(matrices[:, axis] @ self.directions.T))

        along = cosines(self.axis)
        inside = along >= np.cos(np.radians(self.to_deg))
        if self.from_deg:
            inside &= along < np.cos(np.radians(self.from_deg))
        if self.towards is not None:
            inside &= cosines(self.towards) > cosines(3 - self.axis - self.towards)
        return np.asarray(inside.any(axis=1))


class Ideal(NamedTuple):
    """The grains near to one orientation. `equivalents` are its quaternions under crystal and specimen symmetry."""

    equivalents: Array
    within_deg: float


def definitions(phase: Phase, own: Mapping[str, str], is_extruded: bool = False) -> dict[str, str]:
    """Return the text of each of a phase's components by name, in order of precedence: the user's own come first."""
    usual: dict[str, str] = {}
    if phase.laue == "6/mmm":
        fibres = _EXTRUDED_HEXAGONAL if phase.lattice else {}
        usual = fibres | _SHEET_HEXAGONAL if is_extruded else _SHEET_HEXAGONAL | fibres
    elif phase.laue == "m-3m":
        usual = _ANY_CUBIC | {"fcc": _FCC, "bcc": _BCC, None: _FCC | _BCC}[cubic_structure(phase)]
    fitting = {name: text for name, text in own.items() if _parse(text, phase)}
    taken = set(map(share_name, fitting))
    return fitting | {name: text for name, text in usual.items() if share_name(name) not in taken}


def members(orientations: Array, phase: Phase, texts: Mapping[str, str]) -> dict[str, Array]:
    """Tell which orientations (n, 4) belong to each component.

    One that is near several ideal orientations belongs to the nearest. Fibres may overlap with any other component.
    """
    components = {name: _parse(text, phase) for name, text in texts.items()}
    matrices, distances = rotations.to_matrix(orientations), {}
    for name, component in components.items():
        if isinstance(component, Ideal):
            angles = symmetry.angle_to_nearest_deg(orientations, component.equivalents)
            distances[name] = np.where(angles <= component.within_deg, angles, np.inf)
    least = np.min(list(distances.values()), axis=0) if distances else None
    return {
        name: component.holds(matrices)
        if isinstance(component, Fibre)
        else np.isfinite(distances[name]) & (distances[name] == least)
        for name, component in components.items()
    }


def first_component(orientations: Array, phase: Phase, texts: Mapping[str, str]) -> Array:
    """Name, for each orientation, the first of the components that it belongs to, or else "other"."""
    belongs = [*members(orientations, phase, texts).values(), np.ones(len(orientations), bool)]
    return np.asarray(np.array([*texts, OTHER], object)[np.argmax(belongs, axis=0)])


def share_name(name: str) -> str:
    """Return the name of the descriptor that holds a component's share, such as `component_td_split_share`."""
    return "component_{}_share".format(re.sub(r"\W+", "_", name.casefold()).strip("_"))


def check_definitions(own: Mapping[str, str]) -> None:
    """Refuse a user's component that could fit no phase."""
    if len(own) > MAX_COMPONENTS:
        raise GrainKGError(f"there are {len(own)} components, and the limit is {MAX_COMPONENTS}")
    if len({*map(share_name, own), share_name(OTHER), share_name("")}) < len(own) + 2:
        raise GrainKGError(f"each component needs a name of its own, with a letter or digit, and not {OTHER!r}")
    for name, text in own.items():
        if not any(_parse(text, phase) for phase in _ANY_PHASES):
            raise GrainKGError(
                f"the component {name!r} is {text!r}. Write it as '{{110}}<1-12>', '<111> || ND', "
                "'<0001> 20 to 40 from ND towards TD' or the Bunge angles '35 45 0', perhaps with 'within 10'"
            )


_ANY_PHASES = (Phase("", "m-3m"), Phase("", "6/mmm", (1, 1, 1.6, 90, 90, 120)))


@cache
def _parse(text: str, phase: Phase) -> Fibre | Ideal | None:
    """Return the component, or None if the text is none or its indices are not of this phase."""
    text = text.strip().replace("−", "-")
    if match := _EULER.fullmatch(text):
        return _ideal(rotations.from_euler(np.radians(np.array(match.groups()[:3], float))), phase, match[4])
    if match := _IDEAL.fullmatch(text):
        if not ((plane := _indices(match[1], phase)) and (direction := _indices(match[2], phase))):
            return None
        # The braces stand for all equivalents, so any direction of the family that lies in the plane will do.
        normal, along = phase.normal(plane), _family(phase, direction)
        if (off_plane := np.abs(along @ normal)).min() > 1e-6:
            return None
        rolling = along[np.argmax(off_plane < 1e-6)]
        return _ideal(rotations.from_matrix(np.array([rolling, np.cross(normal, rolling), normal])), phase, match[3])
    if (match := _FIBRE.fullmatch(text)) and (direction := _indices(match[1], phase)):
        return Fibre(_family(phase, direction), _AXES[match[2].upper()], 0, float(match[3] or WITHIN_DEG))
    if (match := _TILTED.fullmatch(text)) and (direction := _indices(match[1], phase)):
        axis, towards = _AXES[match[4].upper()], _AXES[match[5].upper()] if match[5] else None
        if axis != towards and float(match[2]) < float(match[3]) <= 90:
            return Fibre(_family(phase, direction), axis, float(match[2]), float(match[3]), towards)
    return None


def _ideal(orientation: Array, phase: Phase, within_deg: str | None) -> Ideal:
    variants = rotations.multiply(symmetry.operators("mmm"), orientation)
    equivalents = rotations.distinct(rotations.multiply(variants[:, None], phase.operators).reshape(-1, 4))
    return Ideal(equivalents, float(within_deg or WITHIN_DEG))


def _indices(text: str, phase: Phase) -> list[int]:
    """Return the Miller indices, or none unless they are four for hexagonal axes and three for any others."""
    parts = re.findall(r"-?\d+" if re.search(r"\d[\s,]+-?\d", text) else r"-?\d", text)
    indices, is_hexagonal = list(map(int, parts)), phase.laue in symmetry.HEXAGONAL_AXES
    if len(indices) != (4 if is_hexagonal else 3) or not any(indices) or (is_hexagonal and sum(indices[:3]) != 0):
        return []
    needs_lattice = phase.laue not in symmetry.CUBIC and indices[-1] and any(indices[:-1])
    return [] if needs_lattice and not phase.lattice else indices


def _family(phase: Phase, direction: list[int]) -> Array:
    """Return the unit vectors of the equivalent directions, the given one first, and one of each opposite pair."""
    vectors = rotations.to_matrix(phase.operators) @ phase.direction(direction)
    return np.asarray(vectors[(np.abs(vectors @ vectors.T) > 1 - 1e-9).argmax(1) == np.arange(len(vectors))])
