"""The names of a map's properties, which are the same for one quantity whatever the format calls it."""

from collections.abc import Iterable
from typing import TypeVar

from grainkg_kg.ebsd.map import limit_properties
from grainkg_kg.formats.tables.headings import column_key

# These decide which points and grains are kept, so a reader must choose their columns itself.
_USED_IN_QUALITY_CUT = ("confidence", "mad_deg", "contrast")
_SYNONYMS = {
    "bc": "band_contrast",
    "bs": "band_slope",
    "ci": "confidence_index",
    "fit": "fit_deg",
    "iq": "image_quality",
    "nindexed_bands": "bands",
    "sem": "sem_signal",
}

_Column = TypeVar("_Column")


def name_properties(columns: Iterable[tuple[str, _Column]]) -> dict[str, _Column]:
    """Name the columns that a reader has no use for, each given with its heading. A repeated name is numbered."""
    named: dict[str, _Column] = {}
    uses = dict.fromkeys(_USED_IN_QUALITY_CUT, 1)
    for heading, column in columns:
        key = column_key(heading)
        name = first_choice = _SYNONYMS.get(key, key)
        while name in named or name in _USED_IN_QUALITY_CUT:
            uses[first_choice] = uses.get(first_choice, 1) + 1
            name = f"{first_choice}_{uses[first_choice]}"
        named[name] = column
    return limit_properties(named, points=1)
