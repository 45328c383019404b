"""Column headings: the quantity and its unit, however they are written."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_UNITS = {
    "MPa": "mpa",
    "GPa": "gpa",
    "um": r"um|microns?",
    "um2": r"um\^?2",
    "um3": r"um\^?3",
    "mm": "mm",
    "mm2": r"mm\^?2",
    "mm3": r"mm\^?3",
    "nm": "nm",
    "nm2": r"nm\^?2",
    "nm3": r"nm\^?3",
    "wt_pct": r"(?:wt|mass|weight)[\s._]*(?:%|pct)",
    "at_pct": r"(?:at|atomic|mol)[\s._]*(?:%|pct)",
    "ppm": "w?ppm",
    "pct": "%|pct|percent",
    "C": r"[°o]\s?c|deg[\s_.]*c|celsius|c",
    "K": "°?k|kelvin",
    "F": r"°\s?f|deg[\s_.]*f",
    "deg": "°|deg|degrees?",
    "rad": "rad|radians?",
    "per_s": r"1?/s|per[\s_]s|s\^?[-−]1",
    "days": "days?",
    "h": "h|hrs?|hours?",
    "min": "mins?|minutes?",
    "s": "s|secs?|seconds?",
    "HV": "hv",
    "mrd": r"m\.?[ru]\.?d\.?",
}
_ANY_UNIT = "|".join(_UNITS.values())
_LONGEST_KEY = 100


class Heading(NamedTuple):
    """What a column heading says: a quantity and its unit."""

    quantity: str  # lower case, with _ between words
    unit: str  # "" if it has none

    @property
    def key(self) -> str:
        """A property name for the graph, such as `anneal_temperature_C`."""
        return "_".join(filter(None, [self.quantity, re.sub(r"\W+", "_", self.unit).strip("_")]))


def parse_unit(text: str) -> str:
    """Return the standard spelling of a unit, or the text itself if it is no known unit."""
    plain = _plain(text)
    return next((unit for unit, spelling in _UNITS.items() if re.fullmatch(spelling, plain, re.IGNORECASE)), plain)


@lru_cache(maxsize=4096)
def parse_heading(text: str) -> Heading:
    """Split a heading such as "Area (µm²)" or "area_um2" into its quantity and its unit."""
    plain = re.sub(r"(?i)^property:\s*(?=\S)", "", _plain(text))  # as Citrination's tables head their columns
    # The quantity never ends in a separator, or a long run of them would be tried from each of its places.
    match = re.fullmatch(r"(.(?:.*?[^\s_])??)[\s_]*[(\[]([^()\[\]]+)[)\]]", plain) or re.fullmatch(
        rf"(.(?:.*?[^\s_,/])??)(?:[\s_,/]+|(?=[%°]))({_ANY_UNIT})", plain, re.IGNORECASE
    )
    quantity, unit = (match[1], parse_unit(match[2])) if match else (plain, "")
    return Heading(re.sub(r"[\W_]+", "_", quantity.casefold()).strip("_") or "column", unit)


def column_key(heading: str) -> str:
    """Name a column after its heading, as `hardness_HV` after "Hardness (HV)" and `grain_id` after "grainId"."""
    heading = heading[:_LONGEST_KEY]
    if re.fullmatch(r"[a-z][a-z0-9_]*", heading):
        return heading
    return parse_heading(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)).key


def is_unit(text: str) -> bool:
    """Tell whether a cell holds only a unit."""
    return parse_unit(text) in _UNITS or bool(re.fullmatch(r"[(\[].*[)\]]|[a-zA-Zµμ]{1,3}/[a-z]{1,3}[23²³]?", text))


def with_unit(heading: str, unit: str) -> str:
    """Add the unit from the row below to a heading, unless the heading says it already."""
    unit, stated = unit.strip("()[]"), parse_heading(heading).unit
    repeats = parse_unit(unit) == stated or (parse_unit(unit) == "pct" and stated.endswith("pct"))
    return heading if repeats or not unit else f"{heading} ({unit})"


def _plain(text: str) -> str:
    text = re.sub(r"(?i)\^?\{?\\circ\}?", "°", re.sub(r"(?i)\\mu ?", "u", text.replace("$", "")))  # LaTeX
    return unicodedata.normalize("NFKC", text).replace("μ", "u").replace("Μ", "u").strip()
