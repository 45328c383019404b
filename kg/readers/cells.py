"""CSV and Excel files as tables of text, whatever their separator, title rows and gaps."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from kg.errors import GrainKGError, counted
from kg.progress import log
from kg.readers.folders import TEXT_TABLES, WORKBOOKS
from kg.readers.headings import is_unit, with_unit

MAX_BYTES = 500_000_000

Rows = list[list[str]]

_BLANKS = {"", "-", "--", "–", "—", "?", "n/a", "na", "n.a.", "n.d.", "nan", "null", "#n/a", "#div/0!", "#value!"}


def read_cells(path: Path, is_key: Callable[[str], bool]) -> pd.DataFrame:
    """The table under its header, indexed by line number, with "" for a blank.

    `is_key` knows a column name that marks the header row, and the worksheet to read.
    """
    _check_size(path)
    if path.suffix.lower() in WORKBOOKS:
        sheets = [rows for rows in _worksheets(path) if any(map(any, rows))] or [[]]
        rows = next((rows for rows in sheets if any(is_key(cell) for row in rows[:50] for cell in row)), sheets[0])
    elif path.suffix.lower() in TEXT_TABLES:
        rows = _delimited(path)
    else:
        raise GrainKGError(f"it is not a table in a known format ({', '.join(TEXT_TABLES + WORKBOOKS)})")
    return _under_header(rows, is_key, path)


def read_text(path: Path, most_bytes: int | None = None) -> str:
    """The text of a table, or its start."""
    if most_bytes is None:
        _check_size(path)
    with path.open("rb") as file:
        decoded = from_bytes(file.read(most_bytes), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise GrainKGError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8'")
    return text


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise GrainKGError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB for a CSV or Excel table")


def _worksheets(path: Path) -> list[Rows]:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
        return str(cell).strip()

    sheets = []
    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name)
                rows = [[text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
                    for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards speaks for each of its rows
                        row[left : left + 1] = rows[top][left : left + 1]
                sheets.append(rows)
    except CalamineError as error:
        raise GrainKGError(f"it cannot be opened as a workbook ({error})") from error
    return sheets


def _delimited(path: Path) -> Rows:
    text = read_text(path)

    def split(part: str, separator: str) -> Rows:
        reader = csv.reader(io.StringIO(part, newline=""), delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in reader]

    def lines_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in split(text[:50_000], separator) if len(row) > 1)
        # Decimal commas split the rows of a semicolon file too, so a comma counts for less.
        return sum(count for _, count in widths.most_common(1)) * (2 if separator == "," else 3)

    try:
        return split(text, max("\t;|,", key=lines_that_agree))
    except csv.Error as error:
        raise GrainKGError(f"it cannot be read as CSV ({error}). Is a quotation mark left open?") from error


def _under_header(rows: Rows, is_key: Callable[[str], bool], path: Path) -> pd.DataFrame:
    lines = [(line, row) for line, row in enumerate(rows, 1) if any(row) and not row[0].startswith("# ")]
    if not lines:
        raise GrainKGError("the file is empty")
    filled = [sum(map(bool, row)) for _, row in lines[:50]]
    wide = [i for i, count in enumerate(filled) if count > max(filled) / 2]
    start = next((i for i in wide if any(map(is_key, lines[i][1]))), wide[0])
    header, body = lines[start][1], [(line, row) for line, row in lines[start + 1 :] if row != lines[start][1]]
    for line, row in body:
        if any(row[len(header) :]):
            raise GrainKGError(
                f"line {line} has {counted(len(row), 'cell')}, but the header has {len(header)}. "
                "A decimal comma in a comma-separated file needs quotation marks"
            )
        if len(row) < len(header) and "\n" in row[-1]:
            raise GrainKGError(f"line {line} opens a quotation mark that is never closed")
    padded = [row[: len(header)] + [""] * (len(header) - len(row)) for _, row in body]
    table = pd.DataFrame(padded, [line for line, _ in body], dtype=object)
    table = table.reindex(columns=range(len(header)), fill_value="").fillna("").astype("str")
    table = table.mask(table.apply(lambda column: column.str.lower().isin(_BLANKS)), "")
    if len(table) and any(units := list(table.iloc[0])) and all(is_unit(unit) for unit in units if unit):
        header = [with_unit(name, unit) for name, unit in zip(header, units, strict=True)]
        table = table.iloc[1:]
    table.columns = pd.Index(_unique([" ".join(name.split()) for name in header], path))
    return table[[name for name, given in zip(table, header, strict=True) if given or table[name].ne("").any()]]


def _unique(names: list[str], path: Path) -> list[str]:
    result: list[str] = []
    for position, name in enumerate(names, 1):
        if name in result:
            log.warning("%s: two columns are called %r; the second is now '%s %d'", path, name, name, position)
        result.append(name if name and name not in result else f"{name or 'column'} {position}")
    return result
