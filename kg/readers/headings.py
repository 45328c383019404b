"""Column headings: the quantity and its unit, however they are written."""

import re
import unicodedata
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
    "at_pct": r"at[\s._]*(?:%|pct)",
    "ppm": "w?ppm",
    "pct": "%|pct|percent",
    "C": r"[°o]\s?c|deg[\s_]?c|c",
    "K": "k",
    "deg": "°|deg|degrees?",
    "rad": "rad|radians?",
    "h": "h|hrs?|hours?",
    "min": "mins?|minutes?",
    "s": "s|sec|seconds?",
    "HV": "hv",
    "mrd": "mrd",
}
_ANY_UNIT = "|".join(_UNITS.values())


class Heading(NamedTuple):
    quantity: str  # lower case, with _ between words
    unit: str  # "" if it has none

    @property
    def key(self) -> str:
        """A property name for the graph, such as `anneal_temperature_C`."""
        return "_".join(filter(None, [self.quantity, re.sub(r"\W+", "_", self.unit).strip("_")]))


def unit_named(text: str) -> str:
    plain = _plain(text)
    return next((unit for unit, spelling in _UNITS.items() if re.fullmatch(spelling, plain, re.IGNORECASE)), plain)


def parse_heading(text: str) -> Heading:
    plain = _plain(text)
    match = re.fullmatch(r"(.+?)[\s_]*[(\[]([^()\[\]]+)[)\]]", plain) or re.fullmatch(
        rf"(.+?)(?:[\s_,/]+|(?=[%°]))({_ANY_UNIT})", plain, re.IGNORECASE
    )
    quantity, unit = (match[1], unit_named(match[2])) if match else (plain, "")
    return Heading(re.sub(r"[\W_]+", "_", quantity.casefold()).strip("_") or "column", unit)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("μ", "u").replace("Μ", "u").strip()
