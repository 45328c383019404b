"""The direction and the sense of a test, as sheets write them."""

import re
from functools import cache

import numpy as np
import pandas as pd

from grainkg_kg.crystal.load import load_named
from grainkg_kg.errors import GrainKGError

_MODES = {"tension": r"t|tens|tensi(on|le)", "compression": r"c|comp|compress(ion|ive)"}
_SURE = re.compile(r"\b([rtned]d|longitudinal|transverse|tensi(on|le)|compress(ion|ive))\b", re.IGNORECASE)


@cache
def direction_named(text: str) -> str | None:
    """One spelling for each load: RD, TD, ND, an angle from RD, or a vector. None if it is not understood."""
    try:
        axis, sense = load_named(re.sub(r"(?i)(?<=[\d°]) ?[-_]?[re]?d$", "", text.rstrip(".")))  # 45°-RD is 45
    except GrainKGError:
        return None
    axis = axis.round(9) + 0.0
    if np.count_nonzero(axis) == 1:
        name = ("RD", "TD", "ND")[np.flatnonzero(axis)[0]]
    else:
        name = " ".join(f"{own:g}" for own in (axis if axis[2] else [np.degrees(np.arctan2(axis[1], axis[0]))]))
    return name if sense > 0 else f"{name} compression"


def mode_named(text: str) -> str | None:
    plain = re.sub(r"uniaxial|test", "", text.lower()).strip(" .")
    return next((mode for mode, pattern in _MODES.items() if re.fullmatch(pattern, plain)), None)


def load_kind(cells: pd.Series, by_values_alone: bool = False) -> str | None:
    """`direction` or `mode`, if most of the cells are one. Alone, letters and numbers could be anything."""
    given = cells[cells != ""]
    texts = given.unique().tolist()
    if by_values_alone and not any(map(_SURE.search, texts)):
        return None
    counts = {
        kind: given.isin([text for text in texts if named(text)]).sum()
        for kind, named in (("mode", mode_named), ("direction", direction_named))
    }
    kind = max(counts, key=lambda own: counts[own])
    return kind if 2 * counts[kind] > len(given) else None


def loads(direction: pd.Series, mode: pd.Series) -> pd.Series:
    """Both are cells. A mode that is neither tension nor compression leaves the load unknown."""

    def load(way: str, sense: str) -> str | None:
        name = direction_named(way)
        if name is None or (sense and mode_named(sense) is None):
            return None
        return f"{name.removesuffix(' compression')} compression" if mode_named(sense) == "compression" else name

    pairs = list(zip(direction, mode, strict=True))
    known = {pair: load(*pair) for pair in set(pairs)}
    return pd.Series([known[pair] for pair in pairs], direction.index, dtype=object)
