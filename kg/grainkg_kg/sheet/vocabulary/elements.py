"""Which columns hold the amount of an element. Many symbols also name something else, such as n, K or Ag."""

import re

import pandas as pd
import periodictable

from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.vocabulary.values import parse_amounts

ELEMENTS = {e.symbol.lower(): e for e in periodictable.elements if 0 < e.number < 84 or e.symbol in ("Th", "U")}

_AMOUNT_UNITS = ("wt_pct", "at_pct", "ppm")
_WITH_NITROGEN = {"C", "Cr", "Fe", "Ti", "O", "Co"}
_SELDOM_ALONE = {"K", "H", "F", "I", "U", "Ar", "Re", "Tm", "Tc"}  # coefficients, strengths and temperatures


def parse_element_heading(heading: str) -> tuple[str, str] | None:
    """Return the symbol and unit in a heading such as `Zn`, `Zn (at%)`, `wt% Zn` or `Zn content`, or None."""
    if unit_first := re.fullmatch(r"(.*%)[\s_]*([A-Za-z]{1,2})", heading):
        heading = f"{unit_first[2]} ({unit_first[1]})"
    quantity, unit = parse_heading(heading)
    if re.match(r"RE\b|RE_", heading):  # rare earths, not rhenium
        return None
    if (name := re.fullmatch(r"([a-z]{1,2})(?:_content|_(wt|at))?", quantity)) and name[1] in ELEMENTS:
        unit = f"{name[2]}_pct" if name[2] and unit in ("", "pct") else unit
        return (ELEMENTS[name[1]].symbol, unit) if unit in ("", "pct", *_AMOUNT_UNITS) else None
    return None


def element_columns(cells: pd.DataFrame) -> list[str]:
    """List the columns that hold the amount of an element.

    A heading with wt%, at% or ppm settles it. For a bare symbol, its letter case, values and neighbours decide.
    """
    headings = {name: element for name in cells.columns if (element := parse_element_heading(name))}
    sure = [name for name, (_, unit) in headings.items() if unit in _AMOUNT_UNITS]
    values = {}
    for name in headings:
        if amounts := parse_amounts(name, cells[name]):
            is_per_cent = amounts.unit in ("", "pct", *_AMOUNT_UNITS) and amounts.values.max() <= 100
            if is_per_cent or amounts.unit == "ppm" or amounts.values.isna().all():
                values[name] = amounts.values.dropna()
    symbols = {name: headings[name][0] for name in (*sure, *values)}
    well_cased = {name for name, symbol in symbols.items() if re.search(rf"(?<![A-Za-z]){symbol}(?![A-Za-z])", name)}
    case_matters = any(len(symbols[name]) == 2 for name in well_cased)
    order = ["", *cells.columns, ""]
    likely = {name for name, symbol in symbols.items() if name in sure or symbol not in _SELDOM_ALONE | {"Ag"}}

    def is_element(name: str) -> bool:
        symbol, place = symbols[name], order.index(name)
        neighbours = (order[place - 1] in likely) + (order[place + 1] in likely)
        if case_matters and name not in well_cased:
            return len(symbol) == 2 and neighbours == 2
        if symbol == "N":  # or the hardening exponent, or a count of tests
            is_count = len(values[name]) > 0 and (values[name] >= 1).all() and (values[name] % 1 == 0).all()
            return bool(_WITH_NITROGEN & set(symbols.values())) and not is_count and (case_matters or neighbours > 0)
        if symbol == "Y":  # or a position
            return all(parse_heading(other).quantity != "x" for other in cells.columns)
        if symbol == "Ag" and headings[name][1] == "pct":  # or uniform elongation, which follows the strengths
            return neighbours > 0 or all(parse_heading(other).unit != "MPa" for other in order[1:place])
        return neighbours > 0 or symbol not in _SELDOM_ALONE

    return [name for name in headings if name in sure or (name in symbols and is_element(name))]
