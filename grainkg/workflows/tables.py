"""A study's sheet and maps as the rows of a table model."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from grainkg.workflows.arguments import AnyPath, paths_of
from grainkg.workflows.sheets import AnySheet, given_sheet
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.summary import summarise
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.study.fields import Fields
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import Record
from grainkg_kg.study.redoing import outdated
from grainkg_learning.model import Card
from grainkg_learning.tables.examples import Table, table_from
from grainkg_learning.tables.files import Result, save_result
from grainkg_learning.tables.rows import TableRows, map_columns, sheet_rows

_Result = TypeVar("_Result", bound=Result)


def current_data(folder: StudyFolder) -> tuple[dict[str, Record], Sheet]:
    records = folder.records()
    sheet = folder.sheet(list(records))
    if stale := outdated(records, folder.settings, sheet):
        raise GrainKGError(
            f"the settings or the analysis have changed since these were read: {listed(stale)}. Run `grainkg ingest`"
        )
    return records, sheet


def study_table(
    records: Mapping[str, Record],
    sheet: Sheet,
    targets: Sequence[str],
    inputs: Sequence[str] | None,
    group: str | None,
    split: str | None = None,
) -> Table:
    fields = Fields(records, sheet)
    summaries = {name: record.summary for name, record in records.items() if name not in fields.left_out}
    return table_from(sheet, summaries, targets, inputs, group, split, fields.original)


def saved(result: _Result, out: AnyPath | None, formats: Sequence[str]) -> _Result:
    if out:
        save_result(result, paths_of([out])[0], formats)
    return result


def rows_without_files(
    folder: StudyFolder, card: Card, samples: Sequence[str], given: AnySheet | None
) -> tuple[TableRows, Sheet]:
    """The rows of the given sheet or of the study's, or those of some `samples`. The study's maps serve their rows."""
    assert card.basis
    records = folder.records()
    if given is None:
        sheet = folder.sheet(list(records))
    else:
        sheet = given_sheet(given, records, folder.settings.columns, card.model_dump())
    summaries = {
        name: own.summary if folder.settings.recipe == card.recipe else summarise(folder.load_as(name, card.recipe))
        for name in set(sheet.sample) - {"", *(Fields(records, sheet).left_out if given is None else ())}
        for own in [records[name]]
    }
    names = sheet.specimen.str.casefold()
    if unknown := [name for name in samples if not (names == name.casefold()).any()]:
        raise GrainKGError(f"the sheet has no row for {listed(unknown)}. It has: {listed(sheet.specimen.unique())}")
    kept = names.isin([name.casefold() for name in samples]).to_numpy() | (not samples)
    if (
        given is None and not samples
    ):  # the rows of a condition's tests speak for its maps, and for those of other tests
        tested = (
            sheet.values[[column for column in map(sheet.column_meant, card.targets) if column]].notna().any(axis=1)
        )
        idle = ~tested & tested.groupby(sheet.condition).transform("any")
        kept &= ~(idle & ((sheet.sample == "") | ~sheet.has_result & (sheet.origins["table"].nunique() > 1))).to_numpy()
    from_maps = map_columns(summaries, sheet.sample, sheet.condition if given is None else sheet.specimen)
    return sheet_rows(card.inputs, card.basis, sheet, from_maps, kept, distinct=given is None), sheet


def rows_of_maps(card: Card, maps: Mapping[str, Microstructure], sheet: Sheet | None) -> TableRows:
    """Each map with its rows of the sheet."""
    assert card.basis
    names = pd.DataFrame({"sample": list(maps)}, dtype="str")
    cells, roles = names, {} if sheet is None else sheet.roles
    if sheet is not None:
        given = sheet.cells.drop(columns=sheet.columns("sample")).assign(sample=sheet.sample)
        cells = names.merge(given, "left", "sample").fillna("")
    joined = Sheet(cells, maps, {**roles, "sample": "sample"})
    from_maps = map_columns({name: summarise(own) for name, own in maps.items()}, joined.sample, joined.sample)
    return sheet_rows(card.inputs, card.basis, joined, from_maps, np.ones(len(cells), bool), distinct=True)
