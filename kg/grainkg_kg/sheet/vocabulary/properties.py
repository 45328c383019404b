"""The usual results of a test, under the many headings that labs give them."""

import re
from functools import lru_cache

from grainkg_kg.formats.tables.headings import parse_heading

_OFFSET = r"(0_?2(_offset)?_)?"
# For each property, its headings and the units that they may have.
_SYNONYMS = {
    "yield": (
        rf"{_OFFSET}(t?ys|(tensile_)?yield(_strength|_stress)?|proof_(stress|strength))(_0_?2)?|r_?p_?0_?2|σ_?(y|0_?2)",
        ("", "MPa", "GPa"),
    ),
    "uts": (r"uts|r_?m|(ultimate_)?tensile_strength|ultimate_strength|σ_?(b|uts)", ("", "MPa", "GPa")),
    "elongation": (r"a|el|elong|(total_|fracture_)?elongation(_(to|at)_(failure|fracture|break))?", ("", "pct")),
    "erichsen": (r"i_?e|erichsen(_index|_value|_number)?|index_erichsen", ("", "mm")),
    "r_value": (r"r(_value)?|lankford(_coefficient|_value)?|plastic_strain_ratio", ("",)),
}


@lru_cache(maxsize=4096)
def known_property(heading: str) -> str | None:
    """Name the property that a heading stands for: `Rp0.2 (MPa)` and `YS` are both "yield"."""
    quantity, unit = parse_heading(heading)
    if quantity == "a" and not unit:  # it could be anything
        return None
    for name, (pattern, units) in _SYNONYMS.items():
        if unit in units and re.fullmatch(pattern, quantity):
            return name
    return None
