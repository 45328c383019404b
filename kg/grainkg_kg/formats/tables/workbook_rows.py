"""A script that prints each worksheet's name and filled rows as JSON. A row is its line number and its texts.

Calamine makes room for every cell up to the furthest, and may end its process if it cannot. So this runs as a process
of its own, and imports nothing of the project in order to start quickly.
"""

import json
import sys
import zipfile

from python_calamine import CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

_MOST_UNPACKED_BYTES = 2_000_000_000


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return str(cell).strip()


def _error_cells(path: str) -> dict[str, list[tuple[int, int, str]]]:
    """Find the row, column and text of each cell such as #N/A, which calamine gives as a blank."""
    if not path.lower().endswith((".xlsx", ".xlsm")):
        return {}
    with zipfile.ZipFile(path) as archive:
        if not any(b' t="e"' in archive.read(part) for part in archive.namelist() if "worksheets/" in part):
            return {}
    import openpyxl  # ten times slower, so it reads only the workbooks that need it

    errors: dict[str, list[tuple[int, int, str]]] = {}
    for sheet in openpyxl.load_workbook(path, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
        cells = (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "e")
        errors[sheet.title] = [((cell.row or 1) - 1, (cell.column or 1) - 1, str(cell.value)) for cell in cells]
    return errors


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # an .ods, whose covered cells read as blanks
        return []


def _filled_rows(sheet: CalamineSheet, errors: list[tuple[int, int, str]]) -> list[tuple[int, list[str]]]:
    rows = sheet.to_python(skip_empty_area=False)
    for number, column, text in errors:
        rows[number][column] = text
    for (top, left), (bottom, _) in _merged_ranges(sheet):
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
            errors = _error_cells(sys.argv[1])
            sheets = map(book.get_sheet_by_name, book.sheet_names)
            print(json.dumps([(sheet.name, _filled_rows(sheet, errors.get(sheet.name, []))) for sheet in sheets]))
    except BaseException as error:  # a panic in Rust is no Exception
        sys.exit(ascii(str(error))[1:-1])
