"""How a phase's atoms are packed, which decides how it slips and twins."""

import re
from typing import Literal

from grainkg_kg.crystal.phase import Phase

HexagonalKind = Literal["magnesium", "titanium", "zinc"]

_BODY_CENTRED, _FACE_CENTRED = r"bcc|ferrit|martensit|beta|β", r"fcc|austenit"
_LARGE_BCC = r"zirconium|hafnium|lithium|(zr|hf|li)(?![a-z])"  # whose cubic cells are as large as copper's
_LIKE_MAGNESIUM = r"magnesium|beryllium|cobalt|^(mg|be|co)(?![a-z])"
_LIKE_TITANIUM = r"titan|zirc|hafnium|(?<![a-z])(ti|zr|hf)(?![a-z])"
# The least and the greatest a in Å, and the greatest c/a. Mg-Li has the a of hafnium, and a c/a over 1.605.
_TITANIUM_CELLS = {"Ti": (2.89, 3.0, 1.61), "Hf": (3.17, 3.21, 1.59), "Zr": (3.21, 3.27, 1.603)}


def cubic_structure(phase: Phase) -> Literal["fcc", "bcc"] | None:
    """Tell face-centred from body-centred by what the file states, or else by the name and last by the cell."""
    if phase.centring:
        return "fcc" if phase.centring == "F" else "bcc"
    name, edge = phase.name.lower(), phase.lattice[0] if phase.lattice else 0.0
    if re.search(_FACE_CENTRED, name) and "bcc" not in name:
        return "fcc"
    if re.search(_BODY_CENTRED, name) or (re.match(_LARGE_BCC, name) and 3.4 < edge < 3.7):
        return "bcc"
    if 2.8 < edge < 3.35:  # from iron to tantalum
        return "bcc"
    return "fcc" if 3.5 < edge < 4.1 else None  # from nickel to silver


def hexagonal_kind(phase: Phase) -> HexagonalKind | None:
    """Name the metal whose slip systems and twins the phase has. There is none if its c/a is not known.

    Prismatic slip belongs to the elements of titanium's group, not to a low c/a: beryllium and Mg-Li slip on the base.
    """
    if not (phase.lattice and (ratio := phase.c_over_a)):
        return None
    if ratio > 3**0.5:
        return "zinc"
    name, edge = phase.name.lower(), phase.lattice[0]
    if re.search(_LIKE_MAGNESIUM, name):
        return "magnesium"
    by_cell = any(low < edge <= high and 1.55 < ratio < top_ratio for low, high, top_ratio in _TITANIUM_CELLS.values())
    by_name = re.search(_LIKE_TITANIUM, name) and ratio < 1.62
    return "titanium" if by_cell or by_name else "magnesium"
