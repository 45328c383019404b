"""What a table model is asked about: rows of a sheet, with what their maps add."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.sheet import Sheet
from grainkg_learning.inputs import Input, completed, encode, given_inputs, without_twins
from grainkg_learning.rows import Rows
from grainkg_learning.terms import GRAIN_SIZE, HALL_PETCH, TEXTURE, Basis, physical_terms

HALF_WIDTH_DEG = 10.0  # a narrower kernel reads a few hundred grains as a strong texture
ABOUT_TEXTURE = ["texture_half_width_deg", "texture_grains"]


class TableRows(Rows):
    """Rows with no grains. Beside the inputs, `table` may have the columns ABOUT_TEXTURE and REMARK."""

    def __init__(self, table: pd.DataFrame, inputs: Sequence[Input], basis: Basis) -> None:
        self.table, self.inputs, self.basis = table, inputs, basis
        self.sample, self.names = pd.factorize(table.index.to_numpy(object))
        self.microstructures, self._descriptors = {}, {}

    def named(self) -> list[dict[str, Any]]:
        about = self.table.filter(ABOUT_TEXTURE)
        extra = [dict(zip(about.columns, row, strict=True)) for row in about.to_numpy().tolist()]
        return [row | more for row, more in zip(super().named(), extra, strict=True)]

    def like(self, table: pd.DataFrame) -> "TableRows":
        return TableRows(table, self.inputs, self.basis)

    def _describe(self, kind: str) -> list[pd.DataFrame]:
        if kind == "columns":
            return [encode(self.inputs, self.table)]
        if kind == "terms":
            return [physical_terms(self.descriptors("columns"), self.basis)]
        if kind == "hall-petch":
            return [self.descriptors("terms")[[HALL_PETCH]], self.encoded("test")]
        return super()._describe(kind)


def map_columns(summaries: Mapping[str, Mapping[str, Any]], sample: pd.Series, together: pd.Series) -> pd.DataFrame:
    """For each row, the mean grain size and texture intensity of the maps of the rows that are `together` with it."""
    if not summaries:
        return pd.DataFrame(index=sample.index)
    keys = {
        "diameter_area_weighted_um": GRAIN_SIZE,
        "texture_max_mrd_10deg": TEXTURE,
        "texture_grains": "texture_grains",
    }
    of_map = pd.DataFrame({name: {keys[key]: own[key] for key in keys} for name, own in summaries.items()}).T
    maps = pd.DataFrame({"sample": sample, "together": together}).drop_duplicates().join(of_map.astype(float), "sample")
    means = maps.drop(columns="sample").groupby("together").mean().reindex(together).set_axis(sample.index)
    return means.assign(texture_half_width_deg=np.where(means[TEXTURE].notna(), HALF_WIDTH_DEG, np.nan))


def sheet_rows(
    inputs: Sequence[Input], basis: Basis, sheet: Sheet, from_maps: pd.DataFrame, kept: Array, distinct: bool
) -> TableRows:
    """The `kept` rows of a sheet, in its order. If `distinct`, replicates are one row."""
    table = given_inputs(inputs, basis, sheet)
    for name in from_maps.columns.intersection(table.columns):
        table[name] = from_maps[name].fillna(table[name])
    if TEXTURE in table and TEXTURE in from_maps:
        table[ABOUT_TEXTURE] = from_maps[ABOUT_TEXTURE]
    if table[[own.name for own in inputs]][kept].isna().all(axis=None):
        raise GrainKGError(f"none of the model's inputs is given. They are: {listed((own.name for own in inputs), 40)}")
    for own in inputs:
        if own.numeric and (own.role == "composition" or own.name == GRAIN_SIZE) and (table[own.name] < 0).any():
            raise GrainKGError(f"{own.name} cannot be negative")
    table = table.set_axis(pd.Index(sheet.specimen))[kept]
    if distinct:
        return TableRows(without_twins(completed(inputs, without_twins(table))), inputs, basis)
    return TableRows(completed(inputs, table), inputs, basis)
