"""Columns of the sheet as a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kg.arrays import Array
from kg.errors import GrainKGError, listed
from kg.sheet.sheet import Sheet

_MOST_LEVELS = 8


@dataclass(frozen=True)
class Input:
    """`levels` are the values seen in training. Of a number with many, only the lowest and highest are kept."""

    name: str
    levels: list[Any]
    enumerable: bool  # a test condition with a few levels: if it is not given, each is predicted

    @property
    def numeric(self) -> bool:
        return not isinstance(self.levels[0], str)

    @classmethod
    def of(cls, name: str, values: pd.Series, is_test: bool) -> "Input":
        levels = sorted(values.unique().tolist())
        few = len(levels) <= _MOST_LEVELS
        return cls(name, levels if few or isinstance(levels[0], str) else [levels[0], levels[-1]], few and is_test)


def encode(inputs: Sequence[Input], table: pd.DataFrame) -> Array:
    """Numbers as they are, and text one-hot."""
    columns = [np.zeros((len(table), 0))]
    for own in inputs:
        values = table[own.name]
        if own.numeric:
            columns.append(values.to_numpy(float)[:, None])
            continue
        hot = values.astype("str").str.casefold().to_numpy()[:, None] == np.array([v.casefold() for v in own.levels])
        if (unknown := ~hot.any(axis=1)).any():
            raise GrainKGError(
                f"the model knows {own.name} only as {listed(own.levels)}, not {values[unknown].iloc[0]!r}"
            )
        columns.append(hot)
    return np.concatenate(columns, axis=1)


def rows_to_predict(inputs: Sequence[Input], samples: Sequence[str], sheet: Sheet | None) -> pd.DataFrame:
    """A row for each sample and set of input values, indexed by sample."""
    rows = pd.DataFrame(index=pd.Index(list(samples), dtype="str"))
    if sheet is not None and inputs:
        given = pd.DataFrame({own.name: _column(sheet, own) for own in inputs}).set_axis(pd.Index(sheet.sample))
        rows = rows.join(given[~given.assign(**{" sample": given.index}).duplicated().to_numpy()])
    for own in inputs:
        values = rows[own.name] if own.name in rows else pd.Series(None, rows.index, object)
        if (blank := values.isna()).any() and not own.enumerable:
            raise GrainKGError(
                f"the model needs {own.name!r} for {listed(rows.index[blank].unique())}. Give it in a --sheet"
            )
        choices = [own.levels if missing else [value] for value, missing in zip(values, blank, strict=True)]
        rows[own.name] = pd.Series(choices, rows.index)
        rows = rows.explode(own.name)
    return rows


def _column(sheet: Sheet, own: Input) -> pd.Series:
    try:
        name = sheet.find(own.name)
    except GrainKGError:
        return pd.Series(None, sheet.values.index, object)
    if own.numeric and sheet.values[name].dtype != float:
        raise GrainKGError(f"the sheet's column {name!r} must hold numbers")
    return sheet.values[name] if own.numeric else sheet.cells[name].replace("", None)
