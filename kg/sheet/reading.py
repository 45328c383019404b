"""A sheet's file as the cells that a study stores, with a word about whatever had to be interpreted."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from kg.errors import GrainKGError, listed, naming
from kg.progress import log
from kg.readers.cells import MAX_CELLS, read_cells
from kg.readers.numbers import with_decimal_points
from kg.sheet.columns import Columns
from kg.sheet.ditto import filled_down
from kg.sheet.elements import element_of
from kg.sheet.formulas import parse_formula
from kg.sheet.roles import Role, named_role
from kg.sheet.values import VALUE

_MOST_CHARACTERS = 200_000_000
_PLAIN = {0xFEFF: None, 0x200B: None} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SUMMARY = r"(?i)(?:(?:grand |sub)?totals?|sum|mean|average|std\.? ?dev\.?|standard deviation):?"


def read_sheet(path: Path, overrides: Mapping[str, Role] | None = None) -> pd.DataFrame:
    """A sheet's cells as text, with decimal points, indexed by line number."""
    with naming(path):
        cells = read_cells(path, lambda heading: named_role(heading) == "sample", MAX_CELLS)
        if not any(map(_describes, cells.columns)):  # a cover or a title, before a table with no sample column
            other = read_cells(path, _describes, MAX_CELLS)
            cells = cells if any(map(VALUE.fullmatch, other.columns)) else other  # a row of data may hold "C" too
        cells = cells[cells.ne("").any(axis=1)]  # such as a row of dashes
        if cells.empty:
            raise GrainKGError("it has no rows under its header")
        cells = _without_summaries(path, cells.apply(_plain))
        cells = with_decimal_points(cells, [name for name in cells.columns if not named_role(name)])
        columns = Columns(cells, overrides or {})
        _check_lengths(columns)
        _check_numbers(path, columns)
        _tell_of_composition(path, columns)
        cells, filled = filled_down(cells, columns.roles)
    if filled:
        log.warning("%s: written once for each group of rows, so filled down: %s", path, listed(filled))
    return cells


def _plain(column: pd.Series) -> pd.Series:
    """Without invisible characters, and with full-width ones as ASCII. A file's name keeps its own."""
    if named_role(str(column.name)) == "sample" or column.str.isascii().all():
        return column
    return column.str.translate(_PLAIN).str.strip()


def _without_summaries(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    summary = cells.iloc[:, 0].str.fullmatch(_SUMMARY)
    if summary.all() or not summary.any():
        return cells
    log.warning("%s: left out, as they sum up other rows: lines %s", path, listed(cells.index[summary]))
    return cells[~summary]


def _describes(heading: str) -> bool:
    return bool(named_role(heading) or element_of(heading)) or heading.lower() == "formula"


def _check_lengths(columns: Columns) -> None:
    """A heading or a cell may become part of a name in every row."""
    most = _MOST_CHARACTERS // len(columns.cells)
    for name, role in columns.roles.items():
        if role not in ("label", "measured") and max(len(name), columns.cells[name].str.len().max()) > most:
            raise GrainKGError(f"column {name[:80]!r} has a text over {most:,} characters, the limit for so many rows")


def _check_numbers(path: Path, columns: Columns) -> None:
    for name in columns.columns("processing", "microstructure", "test", "measured"):
        unread = columns.cells[name][columns.values[name].isna() & (columns.cells[name] != "")]
        for line, text in unread.items():
            if (match := VALUE.fullmatch(text)) and not match[2] and columns.units[name]:
                raise GrainKGError(
                    f"line {line}, column {name!r}: {text} has no unit, though other cells have. "
                    "Put its unit in the heading or in the cell"
                )
        if len(unread):
            shown = listed((f"{text!r} (line {line})" for line, text in unread.items()), 5)
            log.warning("%s: column %r: not a number, so taken as blank: %s", path, name, shown)


def _tell_of_composition(path: Path, columns: Columns) -> None:
    headings = [own for name in columns.columns("composition") if (own := element_of(name))]
    if columns.written_unit == "at_pct" and all(unit != "at_pct" for _, unit in headings):
        log.warning("%s: the elements are taken as at%%. If they are not, write (wt%%) in their headings", path)
    if columns.composition.columns.empty:
        names = [name for name in columns.first("alloy").unique() if name]
        if len(others := [name for name in names if not parse_formula(name)]) < len(names):
            log.warning("%s: the alloy names give no composition, as some are no formula: %s", path, listed(others, 5))
