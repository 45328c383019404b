"""What a sheet says of a trained model's inputs, for the rows that are to be predicted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.vocabulary.units import convert_units, display_unit, standard_unit
from grainkg_kg.sheet.vocabulary.words import input_heading
from grainkg_learning.data.inputs import Basis, Input, input_table

# A column beside the inputs, for what a row holds that the model has no input for. No heading starts with a space.
REMARK = " remark"
ALLOY = " alloy"  # and one for the name of its alloy


def given_inputs(inputs: Sequence[Input], basis: Basis, sheet: Sheet) -> pd.DataFrame:
    """Return the model's inputs and a REMARK for each row of the sheet."""
    names = [spec.name for spec in inputs]
    table, _ = input_table(sheet, [column for column in sheet.roles if sheet.input_name(column) in names])
    for column in sheet.columns("label", "measured"):  # one sheet's setting may not show itself as one in another
        unit, values = sheet.units[column], sheet.values[column]
        name = input_heading(column, unit, "processing").key
        if name in names and name not in table:
            table[name] = (
                convert_units(values, unit, standard_unit(unit)) if values.dtype == float else values.str.casefold()
            )
    if "mode" not in names and {"direction", "mode"} <= set(table) and any(spec.role == "load" for spec in inputs):
        table["direction"] = sheet.loads().fillna(table["direction"])  # which then says if it is compression
    has_composition = sheet.composition.any(axis=1)
    for spec in inputs:
        if spec.name not in table:  # an element that a composition leaves out is not there
            table[spec.name] = np.where(has_composition & (spec.role == "composition"), 0.0, np.nan)
        elif table[spec.name].notna().any() and (table[spec.name].dtype == float) != spec.numeric:
            wanted = "numbers" if spec.numeric else "text"
            raise GrainKGError(f"the sheet's {spec.name} must be {wanted}, as in training")
    table = table[names].assign(**{REMARK: _remarks(table.drop(columns=names), basis, sheet)})

    amounts, elements = sheet.inputs("composition"), [name for name in names if name in basis.elements]
    if len(amounts.columns) and elements:
        if sheet.composition_unit != basis.unit:
            wanted, given = display_unit(basis.unit), display_unit(sheet.composition_unit)
            raise GrainKGError(
                f"the model takes {wanted}, and these compositions are in {given}. "
                "Give the base element too, so that they can be converted"
            )
        if basis.base in elements and sheet.atomic_fractions is None and basis.base not in amounts:
            table[basis.base] = 100 - amounts.sum(axis=1)
        unknown = sheet.composition.isna().reindex(columns=elements, fill_value=False)
        table[elements] = table[elements].fillna(0.0).where(amounts.notna().any(axis=1), axis=0).mask(unknown)
    return table


def _remarks(unused: pd.DataFrame, basis: Basis, sheet: Sheet) -> list[str]:
    """Say where each row differs from the training data in something that is no input."""
    foreign = sheet.composition.drop(columns=basis.elements or sheet.composition.columns, errors="ignore")
    if not (basis.base or basis.whole):  # the training sheet left its base element out
        foreign = foreign.where(foreign <= 50)
    remarks = [
        [f"no alloy in training had {listed(foreign.columns[present])}"] if present.any() else []
        for present in (foreign > 0).to_numpy(bool)
    ]
    for name, trained in basis.fixed.items():
        always = f"{trained:g}" if isinstance(trained, float) else trained
        for of_row, value in zip(remarks, unused.get(name, []), strict=False):
            numbers = isinstance(value, float) and isinstance(trained, float)
            if pd.notna(value) and not (np.isclose(value, trained, rtol=0.01) if numbers else value == trained):
                of_row.append(f"{name} was always {always} in training, so the model takes no account of it")
    return ["; ".join(of_row) for of_row in remarks]


def inputs_of_maps(inputs: Sequence[Input], basis: Basis, samples: Sequence[str], sheet: Sheet | None) -> pd.DataFrame:
    """Return a row for each sample and set of input values, indexed by sample."""
    rows = pd.DataFrame(index=pd.Index(list(samples), dtype="str"))
    if sheet is not None and sheet.roles:
        given = _index_by_map(given_inputs(inputs, basis, sheet), inputs, sheet)
        given[REMARK] = given[REMARK].groupby(level=0).transform("max")
        if of_material := [spec.name for spec in inputs if not spec.is_test]:
            given[of_material] = given[of_material].fillna(given[of_material].groupby(level=0).transform("first"))
        rows = rows.join(drop_repeats(given))
    rows = drop_repeats(expand_tests(inputs, rows))
    return rows if sheet is None else rows.assign(**{ALLOY: rows.index.map(alloy_of_maps(sheet))})


def alloy_of_maps(sheet: Sheet) -> dict[str, str]:
    """Return the alloy of each map whose condition names one."""
    named = sheet.alloy.mask(sheet.alloy == "").groupby(sheet.condition).first().dropna().to_dict()
    return {name: named[condition] for name, condition in sheet.condition_of.items() if condition in named}


def _index_by_map(given: pd.DataFrame, inputs: Sequence[Input], sheet: Sheet) -> pd.DataFrame:
    """Index the rows by their maps. What a map's own rows do not say, its condition's tests may."""
    for name in (spec.name for spec in inputs if spec.role in ("named", "microstructure") and spec.numeric):
        given[name] = given[name].fillna(given[name].groupby(sheet.condition).transform("mean"))
    rows = given.set_axis(pd.Index(sheet.sample))
    tests = [spec.name for spec in inputs if spec.is_test and not spec.enumerable]
    if not tests:  # a test with a few levels is predicted at each of them
        return rows
    states_test = given[tests].notna().all(axis=1)
    with_test = set(sheet.sample[states_test])
    without_test = {name: condition for name, condition in sheet.condition_of.items() if name not in with_test}
    of_condition = dict(iter(given[states_test].groupby(sheet.condition[states_test])))
    borrowed = {name: of_condition[condition] for name, condition in without_test.items() if condition in of_condition}
    kept = states_test | (sheet.sample.isin(list(without_test)) & ~sheet.sample.isin(list(borrowed)))
    borrowed_rows = [table.set_axis(pd.Index([name] * len(table))) for name, table in borrowed.items()]
    return pd.concat([rows[kept.to_numpy()], *borrowed_rows])


def drop_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep one of the rows that have the same sample and inputs."""
    return rows[~rows.drop(columns=REMARK, errors="ignore").assign(**{" sample": rows.index}).duplicated().to_numpy()]


def expand_tests(inputs: Sequence[Input], rows: pd.DataFrame) -> pd.DataFrame:
    """Make a row that leaves a test setting open into one row for each level that was seen in training."""
    for spec in inputs:
        if spec.has_blanks and spec.role in ("named", "test") and not spec.enumerable and spec.name in rows:
            continue
        values = rows[spec.name] if spec.name in rows else pd.Series(None, rows.index, object)
        if values.isna().any() and not spec.enumerable and (spec.is_test or spec.role == "named"):
            lacking = listed(rows.index[values.isna()].unique())
            raise GrainKGError(f"the model needs {spec.name!r} for {lacking}. Give it in a sheet")
        choices = [spec.levels if spec.enumerable and pd.isna(value) else [value] for value in values]
        rows[spec.name] = pd.Series(choices, rows.index)
        rows = rows.explode(spec.name)
    return rows
