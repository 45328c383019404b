"""All the tables of all the sheets as one."""

from collections.abc import Mapping, Sequence

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading, with_unit
from grainkg_kg.notices import collecting
from grainkg_kg.sheet.align import Aligned, aligned, place_name
from grainkg_kg.sheet.corrections import corrected, without_repeats
from grainkg_kg.sheet.join import joined
from grainkg_kg.sheet.matching import matched_by_name
from grainkg_kg.sheet.names import name_key
from grainkg_kg.sheet.roles import is_file
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.sheet.table import FILE, Workbook
from grainkg_kg.sheet.units import shown


def merge_sheets(workbooks: Mapping[str, Workbook], samples: Sequence[str]) -> Sheet:
    """Join the workbooks, which are given by name and oldest first, to each other and to these samples."""
    with collecting() as notices:
        maps = {name_key(name, is_sample=True) for name in samples}
        sheet = aligned(workbooks, maps)
        if len(workbooks) > 1:
            sheet = corrected(sheet, maps)
        sheet = matched_by_name(joined(sheet), samples)
        if len(workbooks) > 1:
            sheet = without_repeats(sheet)
    of_reading = [
        notice._replace(
            subject=place_name(
                name, notice.subject, len({table.worksheet for table in workbook.tables} | {notice.subject})
            )
        )
        for name, workbook in workbooks.items()
        for notice in workbook.notices
    ]
    headings = _headings(sheet)
    cells = pd.DataFrame({heading: _cells(sheet, meaning) for meaning, heading in headings.items()}, dtype="str")
    origins = pd.DataFrame(
        [(row.place.name, row.place.table, row.line, row.excluded, row.curve) for row in sheet.rows],
        columns=["source", "table", "line", "excluded", "curve"],
    )
    roles = {heading: sheet.columns[meaning].role for meaning, heading in headings.items()}
    return Sheet(cells, samples, roles, origins, of_reading + notices)


def _headings(sheet: Aligned) -> dict[str, str]:
    """Give each meaning its first heading, or if another has that, one that tells them apart."""
    headings: dict[str, str] = {}
    taken: set[str] = set()
    for meaning, column in sheet.columns.items():
        heading = (
            f"{column.heading} file"
            if meaning == FILE and not is_file(column.heading) and len(sheet.meanings("sample")) > 1
            else column.heading
        )
        if column.unit and not parse_heading(heading).unit and column.role == "measured" and heading in taken:
            heading = with_unit(heading, shown(column.unit))
        while heading in taken:
            heading = (
                f"{ {'test': 'Test', 'processing': 'Process', 'label': 'Test'}.get(column.role, 'Other') } {heading}"
            )
        headings[meaning] = heading
        taken.add(heading)
    return headings


def _cells(sheet: Aligned, meaning: str) -> list[str]:
    """List a column's cells, with one spelling for each alloy, condition and route."""
    column = sheet.columns[meaning]
    if column.role not in ("alloy", "condition", "processing") or column.unit:
        return [row.cells.get(meaning, "") for row in sheet.rows]
    first: dict[str | None, str] = {}
    return [
        first.setdefault(row.keys[meaning], row.cells[meaning]) if meaning in row.keys else row.cells.get(meaning, "")
        for row in sheet.rows
    ]
