"""Merging all the tables of all the files into one `Sheet`."""

from collections.abc import Mapping, Sequence

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading, with_unit
from grainkg_kg.notices import collecting_notices
from grainkg_kg.sheet.merging.align import Aligned, align_tables, place_name
from grainkg_kg.sheet.merging.corrections import apply_corrections, merge_repeated_rows
from grainkg_kg.sheet.merging.join import join_tables
from grainkg_kg.sheet.merging.matching import match_by_name
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.roles import is_file_heading
from grainkg_kg.sheet.tables.table import FILE, Workbook
from grainkg_kg.sheet.vocabulary.names import name_key
from grainkg_kg.sheet.vocabulary.units import display_unit

_PREFIXES = {"test": "Test", "processing": "Process", "label": "Test"}  # by role, for a heading that is taken


def merge_sheets(workbooks: Mapping[str, Workbook], samples: Sequence[str]) -> Sheet:
    """Join the workbooks, which are given by name and oldest first, to each other and to these samples."""
    with collecting_notices() as notices:
        maps = {name_key(name, is_sample=True) for name in samples}
        aligned = align_tables(workbooks, maps)
        if len(workbooks) > 1:
            aligned = apply_corrections(aligned, maps)
        aligned = match_by_name(join_tables(aligned), samples)
        if len(workbooks) > 1:
            aligned = merge_repeated_rows(aligned)
    reading_notices = []
    for name, workbook in workbooks.items():
        worksheets = {table.worksheet for table in workbook.tables}
        for notice in workbook.notices:
            subject = place_name(name, notice.subject, len(worksheets | {notice.subject}))
            reading_notices.append(notice._replace(subject=subject))
    headings = _headings(aligned)
    cells = pd.DataFrame({heading: _cells(aligned, meaning) for meaning, heading in headings.items()}, dtype="str")
    origins = pd.DataFrame(
        [(row.place.name, row.place.table, row.line, row.excluded, row.curve) for row in aligned.rows],
        columns=["source", "table", "line", "excluded", "curve"],
    )
    roles = {heading: aligned.columns[meaning].role for meaning, heading in headings.items()}
    return Sheet(cells, samples, roles, origins, reading_notices + notices)


def _headings(aligned: Aligned) -> dict[str, str]:
    """Give each meaning its first heading, or if another has that, one that tells them apart."""
    headings: dict[str, str] = {}
    taken: set[str] = set()
    for meaning, column in aligned.columns.items():
        heading = column.heading
        if meaning == FILE and not is_file_heading(heading) and len(aligned.meanings("sample")) > 1:
            heading += " file"
        if column.unit and not parse_heading(heading).unit and column.role == "measured" and heading in taken:
            heading = with_unit(heading, display_unit(column.unit))
        while heading in taken:
            heading = f"{_PREFIXES.get(column.role, 'Other')} {heading}"
        headings[meaning] = heading
        taken.add(heading)
    return headings


def _cells(aligned: Aligned, meaning: str) -> list[str]:
    """List a column's cells, with one spelling for each alloy, condition and route."""
    column = aligned.columns[meaning]
    if column.role not in ("alloy", "condition", "processing") or column.unit:
        return [row.cells.get(meaning, "") for row in aligned.rows]
    first: dict[str | None, str] = {}
    return [
        first.setdefault(row.keys[meaning], row.cells[meaning]) if meaning in row.keys else row.cells.get(meaning, "")
        for row in aligned.rows
    ]
