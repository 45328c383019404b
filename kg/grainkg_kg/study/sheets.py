"""The sheets of a study on disk: what each file held, and beside it how that was understood."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa

from grainkg_kg._runtime.files import digest, write_bytes
from grainkg_kg.errors import naming
from grainkg_kg.formats.tables.cells import MAX_CELLS, Worksheet, read_worksheets
from grainkg_kg.sheet.reading import understand, understand_cells
from grainkg_kg.sheet.roles import Role
from grainkg_kg.sheet.table import Workbook
from grainkg_kg.study import records

READING_VERSION = 2  # raise it whenever sheets come to be understood differently

Given = dict[str, Any]  # a file's `name` and `worksheets`; or from format 1, which kept no more, its `cells`


@dataclass(frozen=True, eq=False)
class StoredSheet:
    """`source` is the file that it was read from. `beside` is where that lies if it was copied with the study."""

    path: Path
    source: str
    beside: Path | None
    order: int
    workbook: Workbook
    fingerprint: str  # of its tables
    is_current: bool  # whether the stored understanding is today's, so that reading it takes no work


def read_given(path: Path) -> Given:
    with naming(path):
        return {"name": path.stem, "worksheets": read_worksheets(path, MAX_CELLS)}


def understood(given: Given, roles: Mapping[str, Role]) -> Workbook:
    if "cells" in given:
        return understand_cells(pd.DataFrame(given["cells"], dtype="str"), roles, given["name"])
    return understand([Worksheet(*worksheet) for worksheet in given["worksheets"]], given["name"], roles)


def contents(workbook: Workbook) -> list[Any]:
    """Give all that a model could learn from a workbook, as JSON values."""
    return [
        {column.heading: column.cells for column in table.columns} | ({" curves": table.curves} if table.curves else {})
        for table in workbook.tables
    ]


def stored_given(path: Path) -> Given:
    table, notes = records.read_table(path)
    return (
        dict(json.loads(table["given"][0].as_py()))
        if "reading" in notes
        else {"name": Path(parts_of(notes["source"])[-1]).stem, "cells": table.to_pydict()}
    )


def read_stored(path: Path, roles: Mapping[str, Role]) -> StoredSheet:
    """Read a sheet. If another release or other roles understood it, it is understood anew."""
    table, notes = records.read_table(path, ["understood"])
    if is_current := notes.get("reading") == digest(READING_VERSION, roles):
        workbook = Workbook.from_json(json.loads(table["understood"][0].as_py()))
    else:
        with naming(notes["source"]):
            workbook = understood(stored_given(path), roles)
    fingerprint = notes["fingerprint"] if is_current else digest(contents(workbook))
    return StoredSheet(path, notes["source"], notes.get("beside"), notes["order"], workbook, fingerprint, is_current)


def write_stored(
    path: Path, source: str, order: int, given: Given, workbook: Workbook, roles: Mapping[str, Role]
) -> None:
    table = pa.table({"given": [json.dumps(given)], "understood": [json.dumps(workbook.as_json())]})
    notes = {
        "source": source,
        "order": order,
        "reading": digest(READING_VERSION, roles),
        "fingerprint": digest(contents(workbook)),
    }
    write_bytes(path, records.parquet_file(table, notes, path.parents[1]))


def parts_of(source: str) -> tuple[str, ...]:
    """Split a path that may have been written on another system."""
    return PurePosixPath(source.replace("\\", "/")).parts


def short_names(sources: Sequence[str]) -> list[str]:
    """Name each file by as few of its folders as tell it from the others, as in `jan/tests.csv`."""
    parts = list(map(parts_of, sources))
    names = [path[-1] for path in parts]
    for depth in range(2, max(map(len, parts), default=0) + 1):
        counts = Counter(names)
        names = ["/".join(path[-depth:]) if counts[name] > 1 else name for name, path in zip(names, parts, strict=True)]
    return [name if names.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]
