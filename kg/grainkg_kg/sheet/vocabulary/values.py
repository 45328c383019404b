"""Reading the numbers in a sheet's cells, with their units."""

import re
from typing import NamedTuple

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading, parse_unit
from grainkg_kg.sheet.vocabulary.units import convert_units, is_convertible, standard_unit

ROOM_TEMPERATURE_C = 25.0
BALANCE = r"(?i)bal\.?|balance|rest|rem\.?|remainder|base"
NUMBER_PATTERN = re.compile(
    r"[~≈]?\s*([-+]?(?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*+(?:(?:±|\+/?-)\s*[\d.,]+)?\s*([^\d\s.,].{0,7})?"
)

_ROOM = re.compile(r"r\.?t\.?|room(?: temp(?:\.|erature)?)?|ambient", re.IGNORECASE)
NOT_KNOWN = "?"  # stands in an element's column for #N/A and the like, where a blank would mean none
RANGE = re.compile(r"(\d*\.?\d++)\s*+(?:[-–—~]|to|\.\.)\s*+(\d*\.?\d++)\s*+([^\d\s.,].{0,7})?")

_UNDETECTED = r"(?i)[<≤].*|max\.? ?[\d.]+|[\d.]+ ?max\.?|b\.?d\.?l?\.?|nd|n\.d|lod|tr\.?|traces?|nil|none"


class Numbers(NamedTuple):
    """The values of a column, and their unit."""

    values: pd.Series  # NaN for cells that hold no number
    unit: str


def parse_numbers(heading: str, cells: pd.Series) -> Numbers | None:
    """Read a column as numbers, or return None if it is mostly text.

    `215 ± 4` is 215. A unit in a cell is converted to the heading's, or else to one for the whole column.
    """
    quantity, unit = parse_heading(heading)
    is_temperature = standard_unit(unit) == "C" or "temp" in quantity
    by_unit: dict[str, dict[str, float]] = {}
    for text in cells.unique().tolist():
        if match := NUMBER_PATTERN.fullmatch(text):
            by_unit.setdefault(parse_unit(match[2]) if match[2] else "", {})[text] = float(match[1])
        elif is_temperature and _ROOM.fullmatch(text):
            by_unit.setdefault("C", {})[text] = ROOM_TEMPERATURE_C
    unitless, cell_units = by_unit.pop("", {}), list(by_unit)
    ambiguous: list[str] = []
    if not unit and len({standard_unit(cell_unit) for cell_unit in cell_units}) == 1:
        unit = cell_units[0] if len(cell_units) == 1 else standard_unit(cell_units[0])
        if len(cell_units) > 1 or standard_unit(unit) in ("h", "um"):  # beside "30 min", a bare 2 may well be hours
            ambiguous = [text for text, value in unitless.items() if value]
    numbers = {text: value for text, value in unitless.items() if text not in ambiguous}
    for cell_unit, by_text in by_unit.items():
        if is_convertible(cell_unit, unit):
            numbers |= dict(zip(by_text, convert_units(pd.Series(by_text), cell_unit, unit), strict=True))
    values = cells.map(numbers).astype(float)
    numeric = (values.notna() | cells.isin(ambiguous)).sum()
    return Numbers(values, unit) if 2 * numeric >= cells.ne("").sum() else None


def parse_amounts(heading: str, cells: pd.Series) -> Numbers | None:
    """Read an element's column: below detection is zero, a range is its middle, and the balance is NaN."""

    def as_number(text: str) -> str:
        if span := RANGE.fullmatch(text):
            return f"{(float(span[1]) + float(span[2])) / 2:.10g}{span[3] or ''}"
        if text == NOT_KNOWN or re.fullmatch(BALANCE, text):
            return ""
        return "0" if re.fullmatch(_UNDETECTED, text) else text

    return parse_numbers(heading, cells.map({text: as_number(text) for text in cells.unique().tolist()}).astype("str"))
