"""CSV and Excel files as tables of text, whatever their separator, title rows and gaps."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from grainkg_kg._runtime.isolation import read_in_subprocess
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.formats.decoding import decode
from grainkg_kg.formats.folders import TEXT_TABLES, WORKBOOKS
from grainkg_kg.formats.tables.headings import is_unit, with_unit
from grainkg_kg.notices import notify

MAX_BYTES = 500_000_000
MAX_CELLS = 5_000_000
MAX_COLUMNS = 16_384  # as in Excel

Lines = list[tuple[int, list[str]]]  # the rows that are not blank, each with its line number

DASHES = {"-", "--", "–", "—"}
UNKNOWN = {"?", "n/a", "na", "n.a.", "n.a", "nan", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
UNKNOWN |= {"#null!", "#nv", "#wert!", "#spill!", "#calc!"}
BLANKS = {"", "n.d.", *DASHES, *UNKNOWN}


class Worksheet(NamedTuple):
    """The rows of one worksheet, or of a CSV file, whose `name` is blank."""

    name: str
    lines: Lines


def read_worksheets(path: Path, most_cells: int) -> list[Worksheet]:
    """Read every worksheet that has anything in it."""
    _check_size(path)
    if path.suffix.lower() in WORKBOOKS:
        worksheets = _read_workbook(path)
    elif path.suffix.lower() in TEXT_TABLES:
        worksheets = [Worksheet("", _read_delimited(path, most_cells))]
    else:
        raise GrainKGError(f"it is not a table in a known format ({', '.join(TEXT_TABLES + WORKBOOKS)})")
    worksheets = [
        Worksheet(name, [row for row in lines if not row[1][0].startswith("# ")]) for name, lines in worksheets
    ]
    if not (worksheets := [worksheet for worksheet in worksheets if worksheet.lines]):
        raise GrainKGError("the file is empty")
    return worksheets


def read_cells(path: Path, is_key: Callable[[str], bool]) -> pd.DataFrame:
    """Read the table under its header as text, indexed by line number, with "" for a blank.

    `is_key` knows a column name that marks the header row, and the worksheet to read.
    """
    worksheets = read_worksheets(path, most_cells_in(path))
    keyed = (sheet for sheet in worksheets if any(is_key(cell) for _, row in sheet.lines[:50] for cell in set(row)))
    return worksheet_cells(path, next(keyed, worksheets[0]), is_key)


def worksheet_cells(path: Path, worksheet: Worksheet, is_key: Callable[[str], bool]) -> pd.DataFrame:
    """Return one worksheet of a file as `read_cells` does."""
    name, lines = worksheet
    start = find_header_row(lines, is_key)
    header, body = lines[start][1], [(line, row) for line, row in lines[start + 1 :] if row != lines[start][1]]
    if name:
        header = header + [""] * (max(len(row) for _, row in lines) - len(header))
    else:
        check_widths(header, body)
    table = build_table(header, body, most_cells_in(path), path)
    blank = table.apply(lambda column: column.str.lower().isin(BLANKS - {"na"} if column.name == "sample" else BLANKS))
    return table.mask(blank, "")


def read_text(path: Path, most_bytes: int | None = None) -> str:
    """Read the text of a table, or only its first `most_bytes`."""
    if most_bytes is None:
        _check_size(path)
    with path.open("rb") as file:
        text = decode(file.read(most_bytes), "utf_16", "cp1252")
    if text is None or "\0" in text:
        raise GrainKGError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8'")
    return text


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise GrainKGError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB for a CSV or Excel table")


def most_cells_in(path: Path) -> int:
    """Return the limit on cells, which admits a large table but not a small file that unfolds into one."""
    return max(MAX_CELLS, 10 * path.stat().st_size)


def check_cells(count: int, most: int) -> None:
    """Refuse a table with more cells than the limit."""
    if count > most:
        raise GrainKGError(f"it has more than the limit of {most:,} cells")


def _check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise GrainKGError(f"it has {count:,} columns, and the limit is {MAX_COLUMNS:,}")


def _read_workbook(path: Path) -> list[Worksheet]:
    try:
        sheets = read_in_subprocess(Path(__file__).with_name("workbook_rows.py"), path, path.stat().st_size)
    except GrainKGError as error:
        if re.search("memory|Cell limit", str(error)):
            raise GrainKGError(f"{error}. Is there a stray cell far from the table? Ctrl+End goes to it") from error
        raise GrainKGError(f"it cannot be opened as a workbook: {error}") from error
    return [Worksheet(*sheet) for sheet in sheets]


def _read_delimited(path: Path, most_cells: int) -> Lines:
    text = read_text(path)

    def split(part: str, separator: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(part, newline=""), delimiter=separator, skipinitialspace=True)

    def lines_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in split(text[:50_000], separator) if len(row) > 1)
        # Decimal commas split the rows of a semicolon file too, so a comma counts for less.
        return sum(count for _, count in widths.most_common(1)) * (2 if separator == "," else 3)

    lines, filled = [], 0
    try:
        separator = max("\t;|,", key=lines_that_agree)
        check_cells(text.count(separator) // 20, most_cells)  # Excel writes many blanks around a table
        for line, row in enumerate(split(text, separator), 1):
            texts = [cell.strip() for cell in row] if any(row) else []
            if any(texts):
                lines.append((line, texts))
                filled += len(texts) - texts.count("")
                check_cells(filled - 50 * MAX_COLUMNS, most_cells)  # the header and the titles do not count
    except csv.Error as error:
        raise GrainKGError(f"it cannot be read as CSV ({error}). Is a quotation mark left open?") from error
    return lines


def find_header_row(lines: Lines, is_key: Callable[[str], bool]) -> int:
    """Find the header among the first lines: the first wide one that has a key, or else the first wide one."""
    filled = [sum(map(bool, row)) for _, row in lines[:50]]
    _check_columns(max(filled))
    wide = [place for place, count in enumerate(filled) if count > max(filled) / 2]
    return next((place for place in wide if any(map(is_key, set(lines[place][1])))), wide[0])


def check_widths(header: list[str], body: Lines) -> None:
    """Refuse the rows of a CSV file that were split wrongly. No row of a worksheet can be."""
    for line, row in body:
        if any(row[len(header) :]):
            raise GrainKGError(
                f"line {line} has {counted(len(row), 'cell')}, but the header has {len(header)}. "
                "A decimal comma in a comma-separated file needs quotation marks"
            )
        if len(row) < len(header) and "\n" in row[-1]:
            raise GrainKGError(f"line {line} opens a quotation mark that is never closed")


def build_table(header: list[str], body: Lines, most_cells: int, source: Path | str) -> pd.DataFrame:
    """Make a table of text, indexed by line number. A first row of units joins the headings.

    Columns with no heading and no value are never made, since one stray cell may lie beyond thousands.
    """
    used = set(compress(range(len(header)), header))
    if len(used) < len(header):
        for _, row in body:
            used.update(compress(range(len(header)), row))
    _check_columns(len(places := sorted(used)))
    check_cells(len(places) * (len(body) - 1), most_cells)  # one row may be of units
    columns = {place: [row[place] if place < len(row) else "" for _, row in body] for place in places}
    table = pd.DataFrame(columns, [line for line, _ in body], dtype="str")
    headings = [header[place] for place in places]
    units = ["" if cell.lower() in BLANKS else cell for row in table[:1].to_numpy().tolist() for cell in row]
    if any(units) and all(is_unit(unit) for unit in units if unit):
        headings = [with_unit(name, unit) for name, unit in zip(headings, units, strict=True)]
        table = table.iloc[1:]
    table.columns = pd.Index(_unique_headings(dict(zip(places, headings, strict=True)), source))
    return table[[name for name, given in zip(table, headings, strict=True) if given or table[name].ne("").any()]]


def _unique_headings(headings: dict[int, str], source: Path | str) -> list[str]:
    names: dict[str, None] = {}
    for place, heading in headings.items():
        name = written = " ".join(heading.split())
        while not name or name in names:
            name = f"{name or 'column'} {place + 1}"
        if written in names:
            notify(source, f"two columns are called {written!r}; the second is now {name!r}")
        names[name] = None
    return list(names)
