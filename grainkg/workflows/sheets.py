"""A sheet that is given to a model: a file, or rows that were typed in."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from grainkg.workflows.arguments import AnyPath, paths_of
from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import log
from grainkg_kg.sheet.merge import merge_sheets
from grainkg_kg.sheet.reading import read_workbook, understand_cells
from grainkg_kg.sheet.roles import Role
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.sheet.table import Workbook
from grainkg_kg.sheet.units import shown

AnySheet = AnyPath | pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def given_sheet(sheet: AnySheet, samples: Iterable[str], roles: Mapping[str, Role], card: Mapping[str, Any]) -> Sheet:
    """A column that has the name of one of the card's inputs has its role too and, if typed in, its unit."""
    inputs = {own["name"]: own for own in card["inputs"]}
    described = ("processing", "microstructure", "test")
    roles = {name: own["role"] for name, own in inputs.items() if own["role"] in described} | dict(roles)
    if isinstance(sheet, str | PathLike):
        path = paths_of([sheet])[0]
        return _told(path.name, read_workbook(path, roles), samples)
    table = sheet if isinstance(sheet, pd.DataFrame) else pd.DataFrame([sheet] if isinstance(sheet, Mapping) else sheet)
    if table.empty or not table.columns.is_unique:
        raise GrainKGError("the sheet needs at least one row, and a different name for each column")
    cells = table.astype(object).map(lambda own: "" if pd.isna(own) else str(own).strip()).astype("str")
    cells = cells.rename(columns=str).reset_index(drop=True)
    for name in (name for name in cells.columns if name in inputs and not isinstance(inputs[name]["usual"], str)):
        unread = cells[name][pd.to_numeric(cells[name], errors="coerce").isna() & (cells[name] != "")]
        if len(unread) and inputs[name]["role"] != "composition":  # which may be "Bal."
            raise GrainKGError(f"{name} must be a number, not {unread.iloc[0]!r}")
    if basis := card.get("basis") or card.get("composition"):
        cells = cells.rename(columns={own: f"{own} ({shown(basis['unit'])})" for own in basis["elements"]})
    return _told("The sheet", understand_cells(cells, roles), samples)


def _told(name: str, workbook: Workbook, samples: Iterable[str]) -> Sheet:
    sheet = merge_sheets({name: workbook}, list(samples))
    for notice in sheet.notices:
        log.warning("%s", notice)
    return sheet


def for_each_sample(sheet: Sheet, samples: Sequence[str]) -> Sheet:
    """A sheet that has no column of samples serves them all."""
    if sheet.columns("sample"):
        return sheet
    cells = pd.concat([sheet.cells.assign(sample=name) for name in samples]).astype("str")
    # Maps that were only given the same inputs have not been said to be one condition.
    cells = cells if sheet.columns("condition") else cells.assign(condition=cells["sample"])
    return Sheet(cells, samples, {"condition": "condition", **sheet.roles, "sample": "sample"})
