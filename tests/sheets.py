"""Writing workbooks, and reading them as a study would."""

import openpyxl

from grainkg_kg.sheet.merging.merge import merge_sheets
from grainkg_kg.sheet.tables.reading import read_workbook


def write_workbook(path, worksheets, merged=()):
    """Save the rows of each worksheet under its name. `merged` are ranges of the first worksheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in worksheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(list(row))
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(path)
    return path


def read(*paths, samples=(), **roles):
    return merge_sheets({path.name: read_workbook(path, roles) for path in paths}, list(samples))


def read_text(folder, text, encoding="utf-8", samples=(), **roles):
    (folder / "s.csv").write_bytes(text.encode(encoding))
    return read(folder / "s.csv", samples=samples, **roles)


def notice_text(sheet):
    return " ".join(map(str, [*sheet.notices, *sheet.measurements.notices]))
