"""A sheet that is given to a model: a file, or rows that were typed in."""

import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, cast

import pandas as pd

from grainkg.workflows.arguments import AnyPath, as_paths
from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import log
from grainkg_kg.sheet.merging.merge import merge_sheets
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.reading import parse_cells, read_workbook
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.sheet.vocabulary.units import display_unit
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.store.card import Card

_LEAST_PCT, _MOST_PCT = 90, 110
_NEVER_NEGATIVE = r"_(C|h|s|min|um|mm|mrd)$|time|duration"

TypedRows = pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]]
AnySheet = AnyPath | TypedRows


def given_sheet(sheet: AnySheet, samples: Iterable[str], folder: StudyFolder | None, card: Card) -> Sheet:
    """Read a sheet of inputs. A column named as one of the card's inputs has its role and, if typed in, its unit."""
    described = ("processing", "microstructure", "test")
    roles = {spec.name: cast(Role, spec.role) for spec in card.inputs if spec.role in described}
    if folder:
        roles |= folder.settings.columns
    if isinstance(sheet, str | PathLike):
        path = as_paths([sheet])[0]
        workbooks = {path.name: read_workbook(path, roles)}
    else:
        workbooks = {"The sheet": parse_cells(_typed_cells(sheet, card), roles)}
    merged = merge_sheets(workbooks, list(samples))
    for notice in merged.notices:
        log.warning("%s", notice)
    _refuse_the_impossible(merged, card)
    return merged


def _refuse_the_impossible(sheet: Sheet, card: Card) -> None:
    """Refuse amounts that are no alloy, and settings that no furnace has."""
    amounts, basis = sheet.composition, card.basis
    total = amounts.sum(axis=1)
    # The base element may be left out, and is then the balance.
    must_be_whole = (amounts.max(axis=1) > 50) | (basis.whole and not basis.base)
    if basis.base in amounts:
        must_be_whole |= amounts[basis.base] > 0
    wrong = (total > _MOST_PCT) | (must_be_whole & (total > 0) & (total < _LEAST_PCT) & amounts.notna().all(axis=1))
    if basis.elements and wrong.any():
        raise GrainKGError(f"the composition of {sheet.specimen[wrong].iloc[0]} adds up to {total[wrong].iloc[0]:.4g}%")
    settings = sheet.inputs("processing", "microstructure", "test").select_dtypes(float)
    for name, values in pd.concat([amounts, settings], axis=1).items():
        least = -273.15 if str(name).endswith("_C") else 0
        if (name in amounts or re.search(_NEVER_NEGATIVE, str(name))) and (values < least).any():
            raise GrainKGError(f"{name} of {sheet.specimen[values < least].iloc[0]} cannot be under {least:g}")


def _typed_cells(rows: TypedRows, card: Card) -> pd.DataFrame:
    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame([rows] if isinstance(rows, Mapping) else rows)
    if table.empty or not table.columns.is_unique:
        raise GrainKGError("the sheet needs at least one row, and a different name for each column")
    cells = table.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell).strip()).astype("str")
    cells = cells.rename(columns=str).reset_index(drop=True)
    for spec in card.inputs:
        if spec.name in cells and spec.numeric and spec.role != "composition":  # which may be "Bal."
            texts = cells[spec.name]
            if len(unread := texts[pd.to_numeric(texts, errors="coerce").isna() & (texts != "")]):
                raise GrainKGError(f"{spec.name} must be a number, not {unread.iloc[0]!r}")
    return cells.rename(
        columns={symbol: f"{symbol} ({display_unit(card.basis.unit)})" for symbol in card.basis.elements}
    )


def for_each_sample(sheet: Sheet, samples: Sequence[str]) -> Sheet:
    """Let a sheet that has no column of samples serve them all."""
    if sheet.columns("sample"):
        return sheet
    cells = pd.concat([sheet.cells.assign(sample=name) for name in samples]).astype("str")
    # Maps that were only given the same inputs have not been said to be one condition.
    cells = cells if sheet.columns("condition") else cells.assign(condition=cells["sample"])
    return Sheet(cells, samples, {"condition": "condition", **sheet.roles, "sample": "sample"})
