"""The rows of a sheet for a table model, with the grain size and texture that their maps add."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.examples import Columns, Examples, join_groups, make_examples
from grainkg_learning.data.inputs import GRAIN_SIZE, TEXTURE, Basis, Input
from grainkg_learning.data.new_inputs import drop_repeats, expand_tests, given_inputs
from grainkg_learning.data.rows import ABOUT_TEXTURE, TableRows

BEFORE_MAKING = ["composition", "processing"]
HALF_WIDTH_DEG = 10.0  # a narrower kernel reads a few hundred grains as a strong texture

Summaries = Mapping[str, Mapping[str, Any]]  # each map's descriptors

_FROM_SUMMARY = {
    GRAIN_SIZE: "diameter_area_weighted_um",
    TEXTURE: "texture_max_mrd_10deg",
    "texture_grains": "texture_grains",
}

TOO_FEW_ALLOYS = "There are too few alloys to hold one out, so the scores are for new conditions of these."


def map_columns(summaries: Summaries, sample: pd.Series, together: pd.Series) -> pd.DataFrame:
    """Return for each row the mean grain size and texture intensity of the maps of the rows `together` with it."""
    if not summaries:
        return pd.DataFrame(index=sample.index)
    of_map = pd.DataFrame.from_dict(dict(summaries), orient="index")[list(_FROM_SUMMARY.values())]
    of_map = of_map.set_axis(list(_FROM_SUMMARY), axis=1).astype(float)
    maps = pd.DataFrame({"sample": sample, "together": together}).drop_duplicates().join(of_map, "sample")
    means = maps.drop(columns="sample").groupby("together").mean().reindex(together).set_axis(sample.index)
    return means.assign(texture_half_width_deg=np.where(means[TEXTURE].notna(), HALF_WIDTH_DEG, np.nan))


def table_dataset(sheet: Sheet, summaries: Summaries, columns: Columns, originals: Mapping[str, str]) -> Dataset:
    """Make a table of the sheet and the maps that count. `originals` names the map that each copy is of."""
    from_maps = map_columns(summaries, sheet.sample, sheet.condition)
    if columns.inputs is None:
        columns = columns._replace(inputs=[*BEFORE_MAKING, "microstructure"])
    examples = make_examples(sheet, sheet.specimen, columns, originals, from_maps.filter([GRAIN_SIZE, TEXTURE]))
    if not examples.roles:
        raise GrainKGError(
            "no input varies from row to row. A table model needs columns of composition, processing or "
            "microstructure; the study's status shows each column's role"
        )
    details = from_maps.filter(ABOUT_TEXTURE if TEXTURE in examples.roles else []).assign(condition=sheet.condition)
    details = details.groupby(sheet.specimen).first().loc[examples.sample].reset_index(drop=True)
    notes = _map_notes(examples, from_maps.groupby(sheet.specimen).first().reindex(examples.sample))
    if not columns.group:
        group = join_groups(examples.condition, [pd.Series(examples.group)])
        if len(np.unique(group)) < 3:
            group = examples.condition
            notes.append(TOO_FEW_ALLOYS)
        examples = replace(examples, group=group)

    used_rows = pd.Series(sheet.cells.index.isin(examples.sheet_rows))
    basis, amounts = Basis.of(sheet, used_rows), sheet.composition[used_rows & sheet.composition.any(axis=1)]
    elements = [name for name, role in examples.roles.items() if role == "composition"]
    if basis.base in elements and len(elements) > 1:  # the balance is no input, since the others fix it
        roles = {name: role for name, role in examples.roles.items() if name != basis.base}
        examples = replace(examples, inputs=examples.inputs[list(roles)], roles=roles)
    all_known = all(symbol in elements or amounts[symbol].nunique() == 1 for symbol in basis.elements)
    basis = replace(basis, whole=basis.whole and elements != [basis.base] and all_known)
    maps = []
    if {GRAIN_SIZE, TEXTURE} & set(examples.roles):
        maps = sorted(set(sheet.sample[sheet.condition.isin(details["condition"])]) & set(summaries))
    return Dataset("table", examples, basis, details=details, notes=notes, maps=maps)


def _map_notes(examples: Examples, from_maps: pd.DataFrame) -> list[str]:
    used = [name for name in (GRAIN_SIZE, TEXTURE) if name in examples.roles and name in from_maps]
    if not used or not (mapped := from_maps[used[0]].notna().to_numpy()).any():
        return []
    grains = from_maps["texture_grains"]
    meanings = {
        GRAIN_SIZE: "the area-weighted diameter",
        TEXTURE: f"the pole figure's maximum at a half-width of {HALF_WIDTH_DEG:g}°, "
        f"from {grains.min():.0f} to {grains.max():.0f} grains a map",
    }
    notes = [f"From the maps of each condition: {'; '.join(f'{name} is {meanings[name]}' for name in used)}."]
    if typed := [name for name in used if examples.inputs[name][~mapped].notna().any()]:
        notes.append(f"Rows with no map take {listed(typed)} from the sheet, which may define them otherwise.")
    return notes


def sheet_rows(
    inputs: Sequence[Input],
    basis: Basis,
    sheet: Sheet,
    from_maps: pd.DataFrame | None = None,
    kept: Array | slice = slice(None),
    distinct: bool = True,
) -> TableRows:
    """Return the `kept` rows of a sheet, in its order, to be predicted. If `distinct`, replicates are one row."""
    table = given_inputs(inputs, basis, sheet)
    if from_maps is not None:
        for name in from_maps.columns.intersection(table.columns):
            table[name] = from_maps[name].fillna(table[name])
        if TEXTURE in table and TEXTURE in from_maps:
            table[ABOUT_TEXTURE] = from_maps[ABOUT_TEXTURE]
    names = [spec.name for spec in inputs]
    if table[names].iloc[kept].isna().all(axis=None):
        raise GrainKGError(f"none of the model's inputs is given. They are: {listed(names, 40)}")
    for spec in inputs:
        if spec.numeric and (spec.role == "composition" or spec.name == GRAIN_SIZE) and (table[spec.name] < 0).any():
            raise GrainKGError(f"{spec.name} cannot be negative")
    table = table.set_axis(pd.Index(sheet.specimen)).iloc[kept]
    table = drop_repeats(expand_tests(inputs, drop_repeats(table))) if distinct else expand_tests(inputs, table)
    return TableRows(table, inputs, basis)
