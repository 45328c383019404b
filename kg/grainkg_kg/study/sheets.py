"""The sheets of a study on disk: what each file held, and beside it the tables parsed from that."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import pandas as pd
import pyarrow as pa

from grainkg_kg._runtime.files import digest, write_bytes
from grainkg_kg.errors import DamagedFileError, GrainKGError, MissingFileError, errors_about
from grainkg_kg.formats.tables.cells import MAX_CELLS, Worksheet, read_worksheets
from grainkg_kg.sheet.tables.reading import parse_cells, parse_worksheets
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.sheet.tables.table import Workbook
from grainkg_kg.study import records
from grainkg_kg.study.places import located, parts_of

READING_VERSION = 2  # raise it whenever sheets come to be parsed differently


class SheetFile(TypedDict):
    """What a sheet's file held: its `worksheets`, or if it was stored in format 1, only the `cells` of one table."""

    name: str
    worksheets: NotRequired[Sequence[Any]]
    cells: NotRequired[dict[str, list[str]]]


@dataclass(frozen=True, eq=False)
class StoredSheet:
    """A sheet of the study. `beside` is where its `source` file lies now, if that was copied with the study."""

    path: Path
    source: str
    beside: Path | None
    order: int
    workbook: Workbook
    fingerprint: str  # of its tables
    is_current: bool  # whether the stored tables were parsed and stored by today's code, with today's roles


def read_sheet_file(path: Path) -> SheetFile:
    """Read the cells of a user's workbook or CSV file."""
    with errors_about(path):
        return {"name": path.stem, "worksheets": read_worksheets(path, MAX_CELLS)}


def parse_workbook(file: SheetFile, roles: Mapping[str, Role]) -> Workbook:
    """Find the tables in a file's cells. `roles` corrects the role of each column that it names."""
    if "cells" in file:
        return parse_cells(pd.DataFrame(file["cells"], dtype="str"), roles, file["name"])
    return parse_worksheets([Worksheet(*worksheet) for worksheet in file["worksheets"]], file["name"], roles)


def table_contents(workbook: Workbook) -> list[Any]:
    """Return all that a model could learn from a workbook, as JSON values."""
    tables = []
    for table in workbook.tables:
        cells: dict[str, Any] = {column.heading: column.cells for column in table.columns}
        if table.curves:
            cells[" curves"] = table.curves  # the space keeps it apart from every heading
        tables.append(cells)
    return tables


def read_stored_file(path: Path) -> SheetFile:
    """Read what the file of a stored sheet held."""
    table, notes = _read_either(path)
    if "reading" not in notes:  # format 1
        return {"name": Path(parts_of(notes["source"])[-1]).stem, "cells": table.to_pydict()}
    file: SheetFile = json.loads(table["given"][0].as_py())
    return file


def read_stored(path: Path, roles: Mapping[str, Role]) -> StoredSheet:
    """Read a stored sheet, and parse it again if other code or other roles parsed it before."""
    table, notes = _read_either(path, ["understood"])
    source, beside = located(notes, path.parents[1])
    if is_current := notes.get("reading") == digest(READING_VERSION, roles):
        workbook = Workbook.from_json(json.loads(table["understood"][0].as_py()))
    else:
        with errors_about(source):
            workbook = parse_workbook(read_stored_file(path), roles)
    fingerprint = notes["fingerprint"] if is_current else digest(table_contents(workbook))
    is_whole = path.exists() and spare_of(path).exists()
    return StoredSheet(path, source, beside, notes["order"], workbook, fingerprint, is_current and is_whole)


def write_stored(
    path: Path, source: str, order: int, file: SheetFile, workbook: Workbook, roles: Mapping[str, Role]
) -> None:
    """Store a file's cells beside the `workbook` that was parsed from them with these roles."""
    table = pa.table({"given": [json.dumps(file)], "understood": [json.dumps(workbook.as_json())]})
    notes = {
        "source": source,
        "order": order,
        "reading": digest(READING_VERSION, roles),
        "fingerprint": digest(table_contents(workbook)),
    }
    content = records.parquet_file(table, notes, path.parents[1])
    # The spare is never the older of the two, and never there before the sheet is.
    for copy in (spare_of(path), path) if path.exists() else (path, spare_of(path)):
        write_bytes(copy, content)


def spare_of(path: Path) -> Path:
    """Return the second copy of a stored sheet. A sheet is small, and every result depends on it."""
    return path.with_suffix(".spare")


def _read_either(path: Path, columns: list[str] | None = None) -> tuple[Any, dict[str, Any]]:
    try:
        return records.read_table(path, columns)
    except (DamagedFileError, MissingFileError):
        with suppress(GrainKGError):
            return records.read_table(spare_of(path), columns)
        raise


def short_names(sources: Sequence[str]) -> list[str]:
    """Name each file by as few of its folders as tell it from the others, as in `jan/tests.csv`."""
    parts = list(map(parts_of, sources))
    names = [path[-1] for path in parts]
    for depth in range(2, max(map(len, parts), default=0) + 1):
        counts = Counter(names)
        names = ["/".join(path[-depth:]) if counts[name] > 1 else name for name, path in zip(names, parts, strict=True)]
    return [name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]
