"""From files, samples or typed rows to a saved model's predictions. The study is optional."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from grainkg.workflows.per_grain import predict_per_grain
from grainkg.workflows.sheets import AnySheet, for_each_sample, given_sheet
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg._runtime.workers import in_parallel
from grainkg_kg.crystal.load import parse_load
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.formats.discovery.sources import Source, find_sources
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.reconstruct import reconstruct
from grainkg_kg.grains.summary import summarise
from grainkg_kg.progress import log
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.vocabulary.loads import parse_direction
from grainkg_kg.study.fields import ConditionMaps
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.data.new_inputs import drop_repeats, inputs_of_maps
from grainkg_learning.data.rows import GrainRows, Rows, TableRows
from grainkg_learning.data.tables import map_columns, sheet_rows
from grainkg_learning.store.card import Card
from grainkg_learning.store.fitted import FittedModel

_RESIDENT_BYTES = 16 << 20  # of samples. Each is needed only a few times, so the rest can wait on disk


class Request(NamedTuple):
    """What to predict for. The names are those of the arguments of `Model.predict`."""

    paths: Sequence[Path] = ()
    samples: Sequence[str] = ()
    sheet: AnySheet | None = None
    phase: str | None = None
    slice_um: float | None = None
    loads: Sequence[str] = ()


class Prepared(NamedTuple):
    """A model's rows, the sheet that groups them, the maps that add nothing to a mean, and the files that failed."""

    rows: Rows
    sheet: Sheet | None
    left_out: Collection[str] = ()
    failed: Sequence[str] = ()


def prepare(card: Card, folder: StudyFolder | None, request: Request, with_maps: bool = False) -> Prepared:
    """Make the rows that the request means. `with_maps` keeps each sample's points, for figures."""
    if request.paths and request.samples:
        raise GrainKGError("name either files or samples of the study, not both")
    if folder is None and not request.paths and (card.kind != "table" or request.sheet is None):
        needed = "the maps" if card.kind != "table" else "a sheet"
        raise GrainKGError(f"this model was opened without its study, so it needs {needed} to predict for")
    if request.loads and card.kind == "table":
        raise GrainKGError("a table model takes the direction from its sheet, not from `loads`")
    if folder:  # explanations name the study's components, as they are now
        card = card.model_copy(
            update={"recipe": card.recipe.with_changes(components=folder.settings.recipe.components)}
        )
    stored = folder.records() if folder and not request.paths else {}
    failed: list[str] = []
    rows: Rows
    sheet: Sheet | None
    if card.kind == "table" and not request.paths:
        rows, sheet = _rows_of_sheet(card, folder, request)
    else:
        microstructures, sheet, failed = _microstructures(card, folder, request, with_maps)
        if card.kind == "table":
            rows = _table_rows_of_maps(card, microstructures, sheet)
        else:
            is_of_tests = card.kind == "per-grain" and request.sheet is None  # the study's tests are other experiments
            table = inputs_of_maps(card.inputs, card.basis, list(microstructures), None if is_of_tests else sheet)
            table = _under_loads(table, card, request.loads) if request.loads else table
            rows = GrainRows(table, card.inputs, microstructures, card.domain.phases)
    if sheet is None:
        return Prepared(rows, None, failed=failed)
    return Prepared(
        rows, sheet, sheet.excluded_maps if request.paths else ConditionMaps(stored, sheet).left_out, failed
    )


def _under_loads(table: pd.DataFrame, card: Card, loads: Sequence[str]) -> pd.DataFrame:
    """Repeat each sample's inputs for these loads, in place of those that the sheet or the training gave."""
    if not any(spec.name == "direction" and spec.role == "load" for spec in card.inputs):
        raise GrainKGError("this model was trained in one direction, and cannot answer for a `load`")
    tensile = [name for name in card.targets if re.search(r"(?i)tys|tensile", name)]
    if min(parse_load(load).sense for load in loads) < 0 and tensile:
        raise GrainKGError(f"{listed(tensile)} is of tension by its name, and has no value in compression")
    parts = []
    for load in (parse_direction(load) or load for load in loads):
        direction, compressed, _ = load.partition(" compression")
        stated = (
            {"direction": direction, "mode": "compression" if compressed else "tension"}
            if "mode" in table
            else {"direction": load}
        )
        parts.append(table.assign(**stated))
    return drop_repeats(pd.concat(parts)).loc[table.index.unique()]


def _microstructures(
    card: Card, folder: StudyFolder | None, request: Request, with_maps: bool
) -> tuple[Mapping[str, Microstructure], Sheet | None, list[str]]:
    """Make the files' or the study's grains by the model's recipe. Also return their sheet, and what failed."""
    phase = parse_phase(request.phase) if request.phase else None
    sources, failed = find_sources(request.paths, phase, request.slice_um)
    names, sheet = [source.name for source in sources], None
    if folder and not request.paths:
        stored = list(folder.records())
        names, sheet = [folder.stored_name(name) for name in request.samples] or stored, folder.sheet(stored)
    if request.sheet is not None and names:
        sheet = for_each_sample(given_sheet(request.sheet, names, folder, card), names)
        if not (request.paths or sheet.sample.isin(names).any()):
            raise GrainKGError(f"the sheet has no row for {listed(names)}. For new samples, name their maps too")
        if rowless := sheet.unmatched(names)[1]:
            title = request.sheet if isinstance(request.sheet, str | Path) else "The sheet"
            log.warning("%s has no row for %s", title, listed(rowless))
    frames = sheet.frames(names, card.frame) if sheet else dict.fromkeys(names, card.frame)

    def from_file(source: Source) -> tuple[str, Microstructure]:
        measured = source.read()
        with errors_about(source.path):
            card.domain.check(microstructure := reconstruct(measured, card.recipe, frames[source.name]))
        return source.name, microstructure if with_maps else microstructure.without_map()

    def from_study(name: str) -> tuple[str, Microstructure]:
        assert folder
        with errors_about(name):
            card.domain.check(microstructure := folder.load_with_recipe(name, card.recipe, with_map=with_maps))
        return name, microstructure if with_maps else microstructure.without_map()

    if request.paths:
        microstructures = SpillDict(in_parallel("Reconstructing grains", from_file, sources, failed), _RESIDENT_BYTES)
    else:
        microstructures = SpillDict(in_parallel("Reading the study", from_study, names, failed), _RESIDENT_BYTES)
    if not microstructures:
        raise GrainKGError("\n".join(failed) or "the study has no samples. Name the maps to predict for")
    for fault in failed:
        log.error("%s", fault)
    return microstructures, sheet, failed


def _rows_of_sheet(card: Card, folder: StudyFolder | None, request: Request) -> tuple[TableRows, Sheet]:
    """Make a table model's rows from the given sheet or the study's. The study's maps serve the rows that name them."""
    records = folder.records() if folder else {}
    if request.sheet is not None:
        sheet = given_sheet(request.sheet, records, folder, card)
        maps, together = set(sheet.sample) - {""}, sheet.specimen
    else:
        assert folder
        sheet = folder.sheet(list(records))
        maps, together = set(sheet.sample) - {"", *ConditionMaps(records, sheet).left_out}, sheet.condition
    summaries = {name: records[name].summary for name in maps}
    if folder and not folder.settings.recipe.finds_same_grains(card.recipe):
        summaries = {name: summarise(folder.load_with_recipe(name, card.recipe)) for name in maps}

    names, kept = sheet.specimen.str.casefold(), pd.Series(True, sheet.cells.index)
    if unknown := [name for name in request.samples if not (names == name.casefold()).any()]:
        raise GrainKGError(f"the sheet has no row for {listed(unknown)}. It has: {listed(sheet.specimen.unique())}")
    if request.samples:
        kept = names.isin([name.casefold() for name in request.samples])
    elif request.sheet is None:  # the rows of a condition's tests speak for its maps, and for those of other tests
        targets = [column for column in map(sheet.match_column, card.targets) if column]
        tested = sheet.values[targets].notna().any(axis=1)
        spoken_for = ~tested & tested.groupby(sheet.condition).transform("any")
        only_lists_map = ~sheet.has_result & (sheet.origins["table"].nunique() > 1)
        kept = ~(spoken_for & ((sheet.sample == "") | only_lists_map))
    from_maps = map_columns(summaries, sheet.sample, together)
    return sheet_rows(card.inputs, card.basis, sheet, from_maps, kept.to_numpy(), request.sheet is None), sheet


def _table_rows_of_maps(card: Card, maps: Mapping[str, Microstructure], sheet: Sheet | None) -> TableRows:
    cells, roles = pd.DataFrame({"sample": list(maps)}, dtype="str"), {} if sheet is None else sheet.roles
    if sheet is not None:
        given = sheet.cells.drop(columns=sheet.columns("sample")).assign(sample=sheet.sample)
        cells = cells.merge(given, "left", "sample").fillna("")
    joined = Sheet(cells, maps, {**roles, "sample": "sample"})
    summaries = {name: summarise(microstructure) for name, microstructure in maps.items()}
    return sheet_rows(card.inputs, card.basis, joined, map_columns(summaries, joined.sample, joined.sample))


def predict(model: FittedModel, prepared: Prepared) -> pd.DataFrame:
    """Give the maps of a condition the mean of their predictions. Each keeps its own as `map_value`."""
    if model.card.kind == "per-grain":
        return predict_per_grain(model, prepared.rows)
    card, sheet, table = model.card, prepared.sheet, model.predict(prepared.rows)
    conditions = {} if sheet is None else dict(zip(sheet.specimen.tolist(), sheet.condition.tolist(), strict=True))
    table.insert(1, "condition", table["sample"].map(conditions).astype(object))
    if "direction" not in table:
        table.insert(2, "direction", None if sheet is None else _only_direction(card, sheet))
    is_map = table["sample"].isin([] if sheet is None else list(sheet.condition_of))
    alone = pd.Series(table.index.astype(str), table.index).mask(is_map, "")  # a row that is no map joins no other
    keys = [alone, *(table[name] for name in ("condition", "target", *card.tests))]
    sisters = table["value"].mask(table["sample"].isin(list(prepared.left_out))).groupby(keys, dropna=False)
    maps = sisters.transform("count").where(is_map, 1 if card.kind == "grains" else 0)
    table.insert(list(table).index("outside"), "map_value", table["value"])
    table.insert(list(table).index("outside"), "maps", maps)
    table["value"] = sisters.transform("mean").fillna(table["value"])
    for target, rows in table.groupby("target"):
        ends = model.ends(prepared.rows, str(target), rows["value"].to_numpy(), rows["maps"].clip(lower=1).to_numpy())
        table.loc[rows.index, ["low", "high"]] = ends.T
    table[["low", "high"]] = table[["low", "high"]].groupby(keys, dropna=False).transform("mean")
    return table


def _only_direction(card: Card, sheet: Sheet) -> str | None:
    """Return the one direction that the targets were measured in. An Erichsen value has none."""
    tests = sheet.measurements.table
    directions = tests["direction"][tests["property"].isin(list(map(sheet.match_column, card.targets)))].unique()
    return str(directions[0]) if list(directions) == [card.basis.fixed.get("direction")] else None
