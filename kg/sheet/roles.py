"""What each column of a sheet is for."""

import re
from typing import Literal

import pandas as pd
import periodictable

from kg.readers.headings import parse_heading

Role = Literal["sample", "condition", "alloy", "frame", "composition", "processing", "test", "measured", "label"]

ELEMENTS = {e.symbol.lower(): e for e in periodictable.elements if 0 < e.number < 84 or e.symbol in ("Th", "U")}
BALANCE = r"(?i)bal\.?|balance|rest|rem\.?"

_NAMED: dict[Role, str] = {
    "sample": r"(sample|file|map|ebsd_file)_?(name|id)?",
    "condition": r"condition_?(name|id)?",
    "alloy": r"(alloy|material)_?(name)?",
    "frame": r"(map|euler)_axes",
}
_WORDS: dict[Role, str] = {
    "label": r"fold|split|id|doi|reference|year|date|notes?|comments?|operator|batch|replicate|column",
    "test": r"direction|(test|tensile|load|loading)_(angle|temp|temperature|type|axis)|^angle$|strain_rate|^field$",
    "processing": r"anneal\w*|temp|temperature|time|duration|age?ing|roll\w*|extru\w+|process\w*|treatment|temper"
    r"|homogeni\w+|quench\w*|passes|cold_work",
}


def named_role(heading: str) -> Role | None:
    """The role of a column that says which sample, condition or alloy a row is, or how its map lies."""
    quantity = parse_heading(heading).quantity
    return next((role for role, pattern in _NAMED.items() if re.fullmatch(pattern, quantity)), None)


def guess_role(heading: str, cells: pd.Series, numbers: pd.Series | None) -> Role:
    """`numbers` is None for a column of text. An unknown number is `measured`, so it is never an input unasked."""
    if role := named_role(heading):
        return role
    quantity, unit = parse_heading(heading)
    if quantity in ELEMENTS and unit in ("", "pct", "wt_pct", "at_pct", "ppm"):
        in_range = numbers is not None and (unit == "ppm" or not (numbers > 100).any())
        if in_range or cells.str.fullmatch(f"{BALANCE}|").all():
            return "composition"
    if unit in ("MPa", "GPa", "HV") and numbers is not None:
        return "measured"
    for role, pattern in _WORDS.items():
        if re.search(rf"(?:^|_)(?:{pattern})(?:_|$)", quantity):
            return role
    return "label" if numbers is None else "measured"
