"""How a phase's atoms are packed, which decides how it slips and twins."""

import re
from typing import Literal

from kg.crystal.phase import Phase

HexagonalKind = Literal["magnesium", "titanium", "zinc"]

_BODY_CENTRED = (
    r"bcc|ferrit|martensit|beta|β|iron \(alpha|lithium|tungsten|molybdenum|niobium|tantalum|vanadium|chromium"
    r"|zirconium|titanium|hafnium|^(li|w|mo|nb|ta|v|cr|zr|ti|hf)\b"
)
_FACE_CENTRED = r"fcc|austenit|iron \(gamma|nickel|copper|alumin|silver|gold|^(ni|cu|al|ag|au|pb|pt)\b"
_LIKE_MAGNESIUM = r"magnesium|beryllium|cobalt|^(mg|be|co)(?![a-z])"
_LIKE_TITANIUM = r"titan|zirc|hafnium|(?<![a-z])(ti|zr|hf)(?![a-z])"
# The least and the greatest a in Å, and the greatest c/a. Mg-Li has the a of hafnium, and a c/a over 1.605.
_TITANIUM_CELLS = {"Ti": (2.89, 3.0, 1.61), "Hf": (3.17, 3.21, 1.59), "Zr": (3.21, 3.27, 1.603)}


def cubic_structure(phase: Phase) -> Literal["fcc", "bcc"] | None:
    """Tell face-centred from body-centred by what the file states, or else by the name and last by the cell."""
    if phase.centring:
        return "fcc" if phase.centring == "F" else "bcc"
    name = phase.name.lower()
    # A word for the structure outranks the element: "Titanium fcc" is not the usual cubic titanium.
    for pattern in ("fcc", "bcc", _BODY_CENTRED, _FACE_CENTRED):
        if re.search(pattern, name) and not re.search(r"[a-z]ide\b", name):  # a carbide is not its metal
            return "fcc" if pattern.startswith("fcc") else "bcc"
    edge = phase.lattice[0] if phase.lattice else 0.0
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
    in_cell = any(low < edge <= high and 1.55 < ratio < most for low, high, most in _TITANIUM_CELLS.values())
    return "titanium" if in_cell or (re.search(_LIKE_TITANIUM, name) and ratio < 1.62) else "magnesium"
