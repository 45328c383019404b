"""Columns of the sheet as a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg.sheet.merging.sheet import Sheet

LOAD = ("direction", "mode")
GRAIN_SIZE, TEXTURE = "grain_size_um", "texture_intensity_mrd"

_MOST_LEVELS = 8


@dataclass(frozen=True)
class Input:
    """One input of a model, as the training rows showed it.

    Attributes
    ----------
    name
        The standard name, which ends in the unit, such as `anneal_temperature_C`.
    role
        The column's role; or `named` if it is an input only because it was named; or `load` for a direction or mode
        that is understood as a load in space.
    levels
        The values seen. Of a number with more than eight, only the lowest and highest are kept.
    usual
        The median or the commonest text, which stands in for a blank.
    has_blanks
        Whether any training row left it blank.
    enumerable
        Whether it is a test setting with a few levels, each of which is predicted when none is given.
    """

    name: str
    role: str
    levels: list[Any]
    usual: Any
    has_blanks: bool
    enumerable: bool

    @property
    def numeric(self) -> bool:
        """Whether its values are numbers and not text."""
        return not isinstance(self.usual, str)

    @property
    def is_test(self) -> bool:
        """Whether it describes the test and not the material."""
        return self.role in ("test", "load")

    @classmethod
    def of(cls, name: str, role: str, values: pd.Series) -> "Input":
        """Describe an input from its values in the training rows."""
        levels = sorted(values.dropna().unique().tolist())
        few, is_text = len(levels) <= _MOST_LEVELS, isinstance(levels[0], str)
        usual = values.mode().iloc[0] if is_text else float(values.median())
        kept = levels if few or is_text else [levels[0], levels[-1]]
        return cls(name, role, kept, usual, bool(values.isna().any()), few and role in ("test", "load"))


@dataclass(frozen=True)
class Basis:
    """How the training rows give their compositions, and what they all share.

    Attributes
    ----------
    unit
        The unit of the amounts, such as `wt_pct`.
    base
        The element that is the balance, if there is one.
    elements
        All the elements that occur.
    whole
        Whether the inputs and the base make up the alloy, so that atomic fractions are known.
    fixed
        The processing and test settings that never varied.
    """

    unit: str
    base: str | None
    elements: list[str]
    whole: bool
    fixed: dict[str, float | str] = field(default_factory=dict)

    @classmethod
    def of(cls, sheet: Sheet, rows: pd.Series) -> "Basis":
        """Describe the rows of the sheet that the mask `rows` chooses."""
        amounts = sheet.composition[rows & sheet.composition.any(axis=1)]
        elements = [symbol for symbol in amounts.columns if amounts[symbol].any()]
        whole = sheet.atomic_fractions is not None
        base = next((symbol for symbol in elements if whole and amounts[symbol].min() > 50), None)
        fixed = {
            str(name): values.tolist()[0]
            for name, values in sheet.inputs("processing", "test")[rows].items()
            if values.notna().all() and values.nunique() == 1
        }
        return cls(sheet.composition_unit, base, elements, whole, fixed)


def encode(inputs: Sequence[Input], table: pd.DataFrame) -> pd.DataFrame:
    """Return numbers as they are and text one-hot, with a mark for a blank where training had blanks too."""
    columns: dict[str, Any] = {}
    for spec in inputs:
        given = table[spec.name]
        values = given.where(given.notna(), spec.usual)
        if spec.numeric:
            columns[spec.name] = values
            if spec.has_blanks:
                columns[f"{spec.name} is blank"] = given.isna()
        else:
            known = given.notna() | (not spec.has_blanks)
            columns |= {f"{spec.name} = {level}": known & (values == level) for level in spec.levels}
    numbers = {name: np.asarray(values, float) for name, values in columns.items()}
    return pd.DataFrame(numbers, pd.RangeIndex(len(table)))


def input_table(sheet: Sheet, named: Sequence[str] = ()) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return all that can be an input, by its standard name, and each one's role. Other columns must be `named`."""
    tables = {role: sheet.inputs(role) for role in ("composition", "processing", "microstructure", "test")}
    table = pd.concat(tables.values(), axis=1)
    roles = {str(name): role for role, columns in tables.items() for name in columns}
    for column in named:
        name, values = sheet.input_name(column), sheet.values[column]
        if name not in table and sheet.roles[column] != "composition":
            table[name], roles[name] = values if values.dtype == float else values.str.casefold(), "named"
    return table, roles
