"""The numbers in a sheet's cells."""

import re
from typing import NamedTuple

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading, unit_named
from grainkg_kg.sheet.units import converted, convertible, standard

ROOM_TEMPERATURE_C = 25.0
BALANCE = r"(?i)bal\.?|balance|rest|rem\.?|remainder|base"
VALUE = re.compile(
    r"[~≈]?\s*([-+]?(?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*+(?:(?:±|\+/?-)\s*[\d.,]+)?\s*([^\d\s.,].{0,7})?"
)

_ROOM = re.compile(r"r\.?t\.?|room(?: temp(?:\.|erature)?)?|ambient", re.IGNORECASE)
NOT_KNOWN = "?"  # stands in an element's column for #N/A and the like, where a blank would mean none
RANGE = re.compile(r"(\d*\.?\d++)\s*+(?:[-–—~]|to|\.\.)\s*+(\d*\.?\d++)\s*+([^\d\s.,].{0,7})?")

_UNDETECTED = r"(?i)[<≤].*|max\.? ?[\d.]+|[\d.]+ ?max\.?|b\.?d\.?l?\.?|nd|n\.d|lod|tr\.?|traces?|nil|none"


class Numbers(NamedTuple):
    values: pd.Series  # NaN for cells that hold no number
    unit: str


def numbers_of(heading: str, cells: pd.Series) -> Numbers | None:
    """The column as numbers, or None if it is mostly text.

    `215 ± 4` is 215. A cell's own unit is converted to the heading's, or else to one for the whole column.
    """
    quantity, unit = parse_heading(heading)
    hot = standard(unit) == "C" or "temp" in quantity
    by_unit: dict[str, dict[str, float]] = {}
    for text in cells.unique().tolist():
        if match := VALUE.fullmatch(text):
            by_unit.setdefault(unit_named(match[2]) if match[2] else "", {})[text] = float(match[1])
        elif hot and _ROOM.fullmatch(text):
            by_unit.setdefault("C", {})[text] = ROOM_TEMPERATURE_C
    bare, written = by_unit.pop("", {}), list(by_unit)
    unsure: list[str] = []
    if not unit and len({standard(own) for own in written}) == 1:
        unit = written[0] if len(written) == 1 else standard(written[0])
        if len(written) > 1 or standard(unit) in ("h", "um"):  # beside "30 min", a bare 2 may well be hours
            unsure = [text for text, value in bare.items() if value]
    numbers = {text: value for text, value in bare.items() if text not in unsure}
    for own, found in by_unit.items():
        if convertible(own, unit):
            numbers |= dict(zip(found, converted(pd.Series(found), own, unit), strict=True))
    values = cells.map(numbers).astype(float)
    return Numbers(values, unit) if 2 * (values.notna() | cells.isin(unsure)).sum() >= cells.ne("").sum() else None


def amounts_of(heading: str, cells: pd.Series) -> Numbers | None:
    """As `numbers_of`, for an element: below detection is zero, a range is its middle, and the balance is NaN."""

    def plain(text: str) -> str:
        if span := RANGE.fullmatch(text):
            return f"{(float(span[1]) + float(span[2])) / 2:.10g}{span[3] or ''}"
        if text == NOT_KNOWN or re.fullmatch(BALANCE, text):
            return ""
        return "0" if re.fullmatch(_UNDETECTED, text) else text

    return numbers_of(heading, cells.map({text: plain(text) for text in cells.unique().tolist()}).astype("str"))
