"""Amounts in the sheet's own unit. A model takes wt% wherever it can, and a user melts what the sheet's unit says."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grainkg_kg.sheet.vocabulary.elements import ELEMENTS
from grainkg_kg.sheet.vocabulary.units import display_unit
from grainkg_learning.data.inputs import Basis, Input


@dataclass(frozen=True)
class Amounts:
    """`elements` are those among a model's inputs, and `written_unit` is the sheet's."""

    basis: Basis
    elements: list[str]
    written_unit: str

    @property
    def unit(self) -> str:
        """The sheet's unit as people write it."""
        return display_unit(self.written_unit)

    def as_written(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table of a model's inputs with its amounts in the sheet's unit."""
        return self._weighted(table, -1, decimals=6)

    def for_model(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table that `as_written` was given."""
        return self._weighted(table, 1, decimals=12)

    def inputs_as_written(self, inputs: Sequence[Input], made: pd.DataFrame) -> list[Input]:
        """Describe the inputs by the amounts that these rows have in the sheet's unit."""
        if self.written_unit == self.basis.unit:
            return list(inputs)
        written = self.as_written(made)
        return [Input.of(s.name, s.role, written[s.name]) if s.name in self.elements else s for s in inputs]

    def _weighted(self, table: pd.DataFrame, power: int, decimals: int) -> pd.DataFrame:
        if self.written_unit == self.basis.unit:
            return table
        amounts = table[self.elements].astype(float)
        if self.basis.base and self.basis.base not in amounts:
            amounts[self.basis.base] = 100 - amounts.sum(axis=1)
        weighted = amounts * np.array([ELEMENTS[symbol.lower()].mass for symbol in amounts.columns]) ** power
        shares = (100 * weighted.div(weighted.sum(axis=1).to_numpy(), axis=0)).round(decimals)
        return table.assign(**{symbol: shares[symbol].to_numpy() for symbol in self.elements})
