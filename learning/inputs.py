"""Columns of the sheet as a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kg.errors import GrainKGError, listed
from kg.sheet.sheet import Sheet

LOAD = ("direction", "mode")

_MOST_LEVELS = 8


@dataclass(frozen=True)
class Input:
    """`levels` are the values seen in training. Of a number with many, only the lowest and highest are kept.

    `role` is the column's, or `named` if only `--inputs` made it an input, or `load` if it is understood as one.
    """

    name: str
    role: str
    levels: list[Any]
    usual: Any  # stands in for a blank
    has_blanks: bool
    enumerable: bool  # a test condition with a few levels: if it is not given, each is predicted

    @property
    def numeric(self) -> bool:
        return not isinstance(self.usual, str)

    @classmethod
    def of(cls, name: str, role: str, values: pd.Series) -> "Input":
        levels = sorted(values.dropna().unique().tolist())
        few, is_text = len(levels) <= _MOST_LEVELS, isinstance(levels[0], str)
        usual = values.mode().iloc[0] if is_text else float(values.median())
        kept = levels if few or is_text else [levels[0], levels[-1]]
        return cls(name, role, kept, usual, bool(values.isna().any()), few and role in ("test", "load"))


def encode(inputs: Sequence[Input], table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as they are, text one-hot, and a mark for a blank where training had blanks too."""
    columns: dict[str, Any] = {}
    for own in inputs:
        given = table[own.name]
        values = given.where(given.notna(), own.usual)
        if own.numeric:
            columns[own.name] = values
            columns |= {f"{own.name} is blank": given.isna()} if own.has_blanks else {}
        else:
            known = given.notna() | (not own.has_blanks)
            columns |= {f"{own.name} = {level}": known & (values == level) for level in own.levels}
    return pd.DataFrame({name: np.asarray(own, float) for name, own in columns.items()}, pd.RangeIndex(len(table)))


def input_table(sheet: Sheet, named: Sequence[str] = ()) -> tuple[pd.DataFrame, dict[str, str]]:
    """All that can be an input, by its standard name, and each one's role. Other columns only if they are `named`."""
    tables = {role: sheet.inputs(role) for role in ("composition", "processing", "microstructure", "test")}
    table, roles = pd.concat(tables.values(), axis=1), {name: role for role, own in tables.items() for name in own}
    for column in named:
        if (name := sheet.input_name(column)) not in table and sheet.roles[column] != "composition":
            values = sheet.values[column]
            table[name], roles[name] = values if values.dtype == float else values.str.casefold(), "named"
    return table, {str(name): role for name, role in roles.items()}


def given_inputs(inputs: Sequence[Input], sheet: Sheet) -> pd.DataFrame:
    """What a sheet says of a model's inputs, a row for each of its rows."""
    wanted = {own.name for own in inputs}
    table, _ = input_table(sheet, [column for column in sheet.roles if sheet.input_name(column) in wanted])
    has_composition = sheet.composition.any(axis=1)
    for own in inputs:
        if own.name not in table:  # an element that a composition leaves out is not there
            table[own.name] = np.where(has_composition & (own.role == "composition"), 0.0, np.nan)
        elif table[own.name].notna().any() and (table[own.name].dtype == float) != own.numeric:
            raise GrainKGError(f"the sheet's {own.name} must be {'numbers' if own.numeric else 'text'}, as in training")
    return table[[own.name for own in inputs]]


def rows_to_predict(inputs: Sequence[Input], samples: Sequence[str], sheet: Sheet | None) -> pd.DataFrame:
    """A row for each sample and set of input values, indexed by sample."""
    rows = pd.DataFrame(index=pd.Index(list(samples), dtype="str"))
    if sheet is not None and inputs:
        given = given_inputs(inputs, sheet).set_axis(pd.Index(sheet.sample))
        of_sample = [own.name for own in inputs if own.role not in ("test", "load")]
        given[of_sample] = given[of_sample].fillna(given[of_sample].groupby(level=0).transform("first"))
        rows = rows.join(given[~given.assign(**{" sample": given.index}).duplicated().to_numpy()])
    return completed(inputs, rows)


def completed(inputs: Sequence[Input], rows: pd.DataFrame) -> pd.DataFrame:
    """A row that leaves a test condition open becomes one for each that was seen in training."""
    for own in inputs:
        values = rows[own.name] if own.name in rows else pd.Series(None, rows.index, object)
        if own.has_blanks and own.role in ("named", "test") and not own.enumerable and own.name in rows:
            continue
        if (blank := values.isna()).any() and not own.enumerable and own.role in ("named", "test", "load"):
            raise GrainKGError(
                f"the model needs {own.name!r} for {listed(rows.index[blank].unique())}. Give it in a --sheet"
            )
        choices = [own.levels if own.enumerable and pd.isna(value) else [value] for value in values]
        rows[own.name] = pd.Series(choices, rows.index)
        rows = rows.explode(own.name)
    return rows
