"""A script that prints each worksheet's name and filled rows as JSON. A row is its line number and its texts.

Calamine makes room for every cell up to the furthest, and may end its process if it cannot. So this runs as a separate
process, and imports nothing of the project in order to start quickly.
"""

import json
import sys
import zipfile
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, MergedCellsNotSupported

_MOST_UNPACKED_BYTES = 2_000_000_000


def _text(cell: object) -> str:
    if isinstance(cell, CellError):  # such as #N/A
        return cell.value
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return str(cell).strip()


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # an .ods, whose covered cells read as blanks
        return []


def _filled_rows(sheet: CalamineSheet) -> list[tuple[int, list[str]]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in _merged_ranges(sheet):
        for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards speaks for each of its rows
            row[left : left + 1] = rows[top][left : left + 1]
    filled = []
    for line, row in enumerate(rows, 1):
        if row.count("") == len(row):
            continue
        texts = ["" if cell == "" else _text(cell) for cell in row]
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            filled.append((line, texts))
    return filled


def _unpacked_bytes(path: str) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(part.file_size for part in archive.infolist())
    except zipfile.BadZipFile:  # an .xls is no archive
        return 0


if __name__ == "__main__":
    try:
        if _unpacked_bytes(sys.argv[1]) > _MOST_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {_MOST_UNPACKED_BYTES // 10**9} GB")
        with CalamineWorkbook.from_path(sys.argv[1]) as book:
            sheets = map(book.get_sheet_by_name, book.sheet_names)
            print(json.dumps([(sheet.name, _filled_rows(sheet)) for sheet in sheets]))
    except BaseException as error:  # a panic in Rust is no Exception
        sys.exit(ascii(str(error))[1:-1])
