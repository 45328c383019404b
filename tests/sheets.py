"""Writing workbooks, and reading them as a study would."""

import openpyxl

from grainkg_kg.sheet.merge import merge_sheets
from grainkg_kg.sheet.reading import read_workbook


def workbook(path, worksheets, merged=()):
    """`worksheets` has the rows of each by its name. `merged` are ranges of the first."""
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


def told(sheet):
    return " ".join(map(str, [*sheet.notices, *sheet.measurements.notices]))
