"""A script that prints each worksheet's filled rows as JSON: the line number, and the texts up to the last one.

Calamine makes room for every cell up to the furthest, and may end its process if it cannot. So this runs as a process
of its own, and imports nothing of the project in order to start quickly.
"""

import json
import sys
import zipfile

from python_calamine import CalamineSheet, CalamineWorkbook

_MOST_UNPACKED_BYTES = 2_000_000_000


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return str(cell).strip()


def _filled_rows(sheet: CalamineSheet) -> list[tuple[int, list[str]]]:
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards speaks for each of its rows
            row[left : left + 1] = rows[top][left : left + 1]
    filled = []
    for line, row in enumerate(rows, 1):
        if row.count("") < len(row) and any(texts := ["" if cell == "" else _text(cell) for cell in row]):
            while not texts[-1]:
                texts.pop()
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
            print(json.dumps([_filled_rows(book.get_sheet_by_name(name)) for name in book.sheet_names]))
    except BaseException as error:  # a panic in Rust is no Exception
        sys.exit(ascii(str(error))[1:-1])
