"""Columns of the sheet as a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.sheet.units import converted, shown, standard
from grainkg_kg.sheet.words import input_heading
from grainkg_learning.terms import Basis

LOAD = ("direction", "mode")
REMARK = " remark"  # a column beside the inputs: what a row holds that the model has no input for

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


def basis_of(sheet: Sheet, rows: pd.Series) -> Basis:
    """How these rows give their compositions, and what they all share."""
    amounts = sheet.composition[rows & sheet.composition.any(axis=1)]
    present = [symbol for symbol in amounts.columns if amounts[symbol].any()]
    whole = sheet.atomic_fractions is not None
    base = next((own for own in present if whole and amounts[own].min() > 50), None)
    described = sheet.inputs("processing", "test")[rows]
    fixed = {str(n): own.tolist()[0] for n, own in described.items() if own.notna().all() and own.nunique() == 1}
    return Basis(sheet.composition_unit, base, present, whole, fixed)


def given_inputs(inputs: Sequence[Input], basis: Basis | None, sheet: Sheet) -> pd.DataFrame:
    """What a sheet says of a model's inputs, and a REMARK, for each of its rows."""
    wanted = {own.name for own in inputs}
    table, _ = input_table(sheet, [column for column in sheet.roles if sheet.input_name(column) in wanted])
    for column in sheet.columns("label", "measured"):  # one sheet's setting may not show itself as one in another
        if (name := input_heading(column, unit := sheet.units[column], "processing").key) in wanted - set(table):
            values = sheet.values[column]
            table[name] = converted(values, unit, standard(unit)) if values.dtype == float else values.str.casefold()
    has_composition = sheet.composition.any(axis=1)
    for own in inputs:
        if own.name not in table:  # an element that a composition leaves out is not there
            table[own.name] = np.where(has_composition & (own.role == "composition"), 0.0, np.nan)
        elif table[own.name].notna().any() and (table[own.name].dtype == float) != own.numeric:
            raise GrainKGError(f"the sheet's {own.name} must be {'numbers' if own.numeric else 'text'}, as in training")
    if basis is None:
        return table[[own.name for own in inputs]]
    amounts, remarks = sheet.inputs("composition"), _remarks(table.drop(columns=list(wanted)), basis, sheet)
    table = table[[own.name for own in inputs]].assign(**{REMARK: remarks})
    if len(amounts.columns) and (elements := [own.name for own in inputs if own.name in basis.elements]):
        if sheet.composition_unit != basis.unit:
            raise GrainKGError(
                f"the model takes {shown(basis.unit)}, and these compositions are in {shown(sheet.composition_unit)}. "
                "Give the base element too, so that they can be converted"
            )
        if basis.base in elements and sheet.atomic_fractions is None and basis.base not in amounts:
            table[basis.base] = 100 - amounts.sum(axis=1)
        unknown = sheet.composition.isna().reindex(columns=elements, fill_value=False)
        table[elements] = table[elements].fillna(0.0).where(amounts.notna().any(axis=1), axis=0).mask(unknown)
    return table


def _remarks(unused: pd.DataFrame, basis: Basis, sheet: Sheet) -> list[str]:
    """Where each row differs from the training data in something that is no input."""
    foreign = sheet.composition.drop(columns=basis.elements or sheet.composition.columns, errors="ignore")
    if not (basis.base or basis.whole):  # the training sheet left its base element out
        foreign = foreign.where(foreign <= 50)
    names = [listed(foreign.columns[row]) for row in (foreign > 0).to_numpy(bool)]
    remarks = [[f"no alloy in training had {own}"] * bool(own) for own in names]
    for name, seen in basis.fixed.items():
        for own, value in zip(remarks, unused.get(name, []), strict=False):
            numbers = isinstance(value, float) and isinstance(seen, float)
            if pd.notna(value) and not (np.isclose(value, seen, rtol=0.01) if numbers else value == seen):
                shown_seen = f"{seen:g}" if isinstance(seen, float) else seen
                own.append(f"{name} was always {shown_seen} in training, so the model takes no account of it")
    return ["; ".join(own) for own in remarks]


def rows_to_predict(
    inputs: Sequence[Input], basis: Basis | None, samples: Sequence[str], sheet: Sheet | None
) -> pd.DataFrame:
    """A row for each sample and set of input values, indexed by sample."""
    rows = pd.DataFrame(index=pd.Index(list(samples), dtype="str"))
    if sheet is not None and sheet.roles:
        given = given_inputs(inputs, basis, sheet)
        of_sample = [own.name for own in inputs if own.role not in ("test", "load")]
        given = _of_maps(given, inputs, sheet)
        if REMARK in given:
            given[REMARK] = given[REMARK].groupby(level=0).transform("max")
        if of_sample:
            given[of_sample] = given[of_sample].fillna(given[of_sample].groupby(level=0).transform("first"))
        rows = rows.join(without_twins(given))
    return without_twins(completed(inputs, rows))


def _of_maps(given: pd.DataFrame, inputs: Sequence[Input], sheet: Sheet) -> pd.DataFrame:
    """Index the rows by their maps. What a map's own rows do not say, its condition's tests may."""
    for name in (own.name for own in inputs if own.role in ("named", "microstructure") and own.numeric):
        given[name] = given[name].fillna(given[name].groupby(sheet.condition).transform("mean"))
    rows = given.set_axis(pd.Index(sheet.sample))
    tests = [own.name for own in inputs if own.role in ("test", "load") and not own.enumerable]
    if not tests:  # a test with a few levels is predicted at each of them
        return rows
    stated = given[tests].notna().all(axis=1)
    silent = dict(sheet.condition_of)
    for name in sheet.sample[stated].unique():
        silent.pop(name, None)
    of_tests = dict(iter(given[stated].groupby(sheet.condition[stated])))
    shared = {name: of_tests[condition] for name, condition in silent.items() if condition in of_tests}
    kept = stated | (sheet.sample.isin(list(silent)) & ~sheet.sample.isin(list(shared)))
    return pd.concat(
        [rows[kept.to_numpy()], *(table.set_axis(pd.Index([name] * len(table))) for name, table in shared.items())]
    )


def without_twins(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep one of the rows that have the same sample and inputs."""
    return rows[~rows.drop(columns=REMARK, errors="ignore").assign(**{" sample": rows.index}).duplicated().to_numpy()]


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
