"""The rows of a sheet that a table model learns from, and which of them stay together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.sheet import Sheet
from grainkg_learning.examples import Examples, examples_from, linked
from grainkg_learning.inputs import Input, basis_of
from grainkg_learning.tables.rows import ABOUT_TEXTURE, HALF_WIDTH_DEG, TableRows, map_columns
from grainkg_learning.terms import GRAIN_SIZE, TEXTURE, Basis

BEFORE_MAKING = ["composition", "processing"]


@dataclass(frozen=True)
class Table:
    examples: Examples
    basis: Basis
    about: pd.DataFrame  # for each example its `condition`, and how its texture was measured
    notes: list[str]
    maps: list[str]  # those that gave a grain size or a texture

    def rows(self, fitted: Any = slice(None), without: Sequence[str] = ()) -> TableRows:
        """All the examples, with inputs as the `fitted` ones show them, less the inputs of some roles."""
        table, roles = self.examples.inputs, self.examples.roles
        inputs = [
            Input.of(name, role, table[name][fitted])
            for name, role in roles.items()
            if role not in without and table[name][fitted].notna().any()
        ]
        return TableRows(table.set_axis(pd.Index(self.examples.sample)), inputs, self.basis)


def table_from(
    sheet: Sheet,
    summaries: Mapping[str, Mapping[str, Any]],
    targets: Sequence[str],
    inputs: Sequence[str] | None = None,
    group: str | None = None,
    split: str | None = None,
    originals: Mapping[str, str] | None = None,
) -> Table:
    """`summaries` describe those of the study's maps that count, and `originals` names the map that each copy is of."""
    from_maps = map_columns(summaries, sheet.sample, sheet.condition)
    inputs = [*BEFORE_MAKING, "microstructure"] if inputs is None else inputs
    examples = examples_from(
        sheet, sheet.specimen, targets, inputs, group, split, from_maps.filter([GRAIN_SIZE, TEXTURE]), originals
    )
    if not examples.roles:
        raise GrainKGError(
            "no input varies from row to row. A table model needs columns of composition, processing or "
            "microstructure; `grainkg status` shows each column's role"
        )
    about = from_maps.filter(ABOUT_TEXTURE * (TEXTURE in examples.roles)).assign(condition=sheet.condition)
    about = about.groupby(sheet.specimen).first().loc[examples.sample].reset_index(drop=True)
    notes = _map_notes(examples, from_maps.groupby(sheet.specimen).first().reindex(examples.sample))
    if not group and examples.group is not None:
        together = linked(examples.condition, [pd.Series(examples.group)])
        if len(np.unique(together)) < 3:
            together = examples.condition
            notes.append("There are too few alloys to hold one out, so the scores are for new conditions of these.")
        examples = replace(examples, group=together)

    basis = basis_of(sheet, rows := pd.Series(sheet.cells.index.isin(examples.sheet_rows)))
    base, amounts = basis.base, sheet.composition[rows & sheet.composition.any(axis=1)]
    used = [name for name, role in examples.roles.items() if role == "composition"]
    if base in used and len(used) > 1:
        roles = {name: role for name, role in examples.roles.items() if name != base}
        examples = replace(examples, inputs=examples.inputs[list(roles)], roles=roles)
    whole = basis.whole and used != [base] and all(own in used or amounts[own].nunique() == 1 for own in basis.elements)
    used_maps = sheet.sample[sheet.sample.isin(list(summaries)) & sheet.condition.isin(about["condition"])]
    maps = sorted(set(used_maps)) if {GRAIN_SIZE, TEXTURE} & set(examples.roles) else []
    return Table(examples, replace(basis, whole=whole), about, notes, maps)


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
