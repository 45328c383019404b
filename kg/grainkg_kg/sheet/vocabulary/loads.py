"""The direction and the sense of a test, as sheets write them."""

import re
from functools import cache

import numpy as np
import pandas as pd

from grainkg_kg.crystal.load import parse_load
from grainkg_kg.errors import GrainKGError

_MODES = {"tension": r"t|tens|tensi(on|le)", "compression": r"c|comp|compress(ion|ive)"}
_UNAMBIGUOUS = re.compile(r"\b([rtned]d|longitudinal|transverse|tensi(on|le)|compress(ion|ive))\b", re.IGNORECASE)


@cache
def parse_direction(text: str) -> str | None:
    """Return a load's one spelling (RD, TD, ND, degrees from RD, or a vector), or None if the text is no load."""
    try:
        axis, sense = parse_load(re.sub(r"(?i)(?<=[\d°]) ?[-_]?[re]?d$", "", text.rstrip(".")))  # 45°-RD is 45
    except GrainKGError:
        return None
    axis = axis.round(9) + 0.0
    if np.count_nonzero(axis) == 1:
        name = ("RD", "TD", "ND")[np.flatnonzero(axis)[0]]
    elif axis[2]:
        name = " ".join(f"{component:g}" for component in axis)
    else:
        name = f"{np.degrees(np.arctan2(axis[1], axis[0])):g}"
    return name if sense > 0 else f"{name} compression"


def parse_mode(text: str) -> str | None:
    """Return "tension" or "compression" for any spelling of them, and otherwise None."""
    plain = re.sub(r"uniaxial|test", "", text.lower()).strip(" .")
    return next((mode for mode, pattern in _MODES.items() if re.fullmatch(pattern, plain)), None)


def load_kind(cells: pd.Series, by_values_alone: bool = False) -> str | None:
    """Return "direction" or "mode" if most of the cells are one.

    With `by_values_alone` no heading supports that, so bare letters and numbers are not enough.
    """
    given = cells[cells != ""]
    texts = given.unique().tolist()
    if by_values_alone and not any(map(_UNAMBIGUOUS.search, texts)):
        return None
    counts = {
        kind: given.isin([text for text in texts if parse(text)]).sum()
        for kind, parse in (("mode", parse_mode), ("direction", parse_direction))
    }
    kind = max(counts, key=lambda kind: counts[kind])
    return kind if 2 * counts[kind] > len(given) else None


def combine_loads(direction: pd.Series, mode: pd.Series) -> pd.Series:
    """Combine cells of directions and modes into loads. An unknown direction or mode gives None."""

    def load(direction_text: str, mode_text: str) -> str | None:
        name = parse_direction(direction_text)
        if name is None or (mode_text and parse_mode(mode_text) is None):
            return None
        return f"{name.removesuffix(' compression')} compression" if parse_mode(mode_text) == "compression" else name

    pairs = list(zip(direction, mode, strict=True))
    known = {pair: load(*pair) for pair in set(pairs)}
    return pd.Series([known[pair] for pair in pairs], direction.index, dtype=object)
