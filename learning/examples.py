"""The rows that a model learns from: a sample, the conditions of a test, and its results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kg.arrays import Array
from kg.errors import GrainKGError, listed
from kg.progress import log
from kg.sheet.sheet import Sheet


@dataclass(frozen=True)
class Examples:
    """One row for each sample and test. `targets` has NaN where a result is missing.

    `condition` numbers the independent conditions. `group` and `split` are the sheet's columns, if they were named.
    """

    sample: Array
    condition: Array
    inputs: pd.DataFrame
    targets: pd.DataFrame
    group: Array | None = None
    split: Array | None = None

    def take(self, rows: Array) -> "Examples":
        group, split = (None if own is None else own[rows] for own in (self.group, self.split))
        inputs, targets = (own[rows].reset_index(drop=True) for own in (self.inputs, self.targets))
        return Examples(self.sample[rows], self.condition[rows], inputs, targets, group, split)


def examples_from(
    sheet: Sheet,
    samples: Collection[str],
    targets: Sequence[str],
    inputs: Sequence[str] | None = None,
    group: str | None = None,
    split: str | None = None,
) -> Examples:
    """Replicates are averaged. Test conditions that vary are always inputs, since they change the result."""
    if not sheet.roles:
        raise GrainKGError("the study has no sheet of test results. Add one with `grainkg ingest --sheet FILE`")
    wanted = {sheet.find(name): name for name in targets}
    if not wanted:
        raise GrainKGError(f"name a --target. The sheet has: {listed(sheet.columns('measured'))}")
    for name in wanted:
        if sheet.values[name].dtype != float:
            raise GrainKGError(f"the target {name!r} is not a column of numbers")
    named = [sheet.find(name) for name in inputs or []]
    if both := set(named) & set(wanted):
        raise GrainKGError(f"{listed(both)} cannot be both a target and an input")
    measured = sheet.values[list(wanted)].notna().any(axis=1)
    tests = [
        name for name in sheet.columns("test") if name not in wanted and sheet.values[name][measured].nunique() > 1
    ]
    features = list(dict.fromkeys(named + tests))

    values = sheet.values.copy()
    # The maps of a condition share its test result, which a sheet often gives only once.
    for name in wanted:
        same_test = values[name].groupby([sheet.condition, *(values[test] for test in tests)], dropna=False)
        shared = same_test.transform("first").where(same_test.transform("nunique") == 1)
        values[name] = values[name].fillna(shared.where(sheet.states_condition))
    kept = sheet.sample.isin(samples) & values[list(wanted)].notna().any(axis=1)
    if not kept.any():
        raise GrainKGError(f"no sample has both a microstructure and a value of {listed(wanted)}; see `grainkg status`")
    if unlabelled := sorted(set(samples) - set(sheet.sample[kept])):
        log.warning("Left out, having no value of %s: %s", listed(wanted), listed(unlabelled))

    def filled(name: str) -> pd.Series:
        column = values[name]
        if name not in tests:
            column = column.fillna(column.groupby(sheet.sample).transform("first"))
        if (blank := column.isna() & kept).any():
            raise GrainKGError(f"the column {name!r} is blank for {listed(sheet.sample[blank].unique())}")
        return column

    columns = {("about", "sample"): sheet.sample, ("about", "condition"): sheet.condition}
    columns |= {("input", name): filled(name) for name in features}
    for role, column in (("group", group), ("split", split)):
        if column and column.lower() in ("sample", "condition") and role == "group":
            columns["about", role] = columns["about", column.lower()]
        elif column:
            columns["about", role] = filled(sheet.find(column))
    table = pd.DataFrame(columns | {("target", typed): values[name] for name, typed in wanted.items()})[kept]
    table = table.groupby(list(columns)).mean().reset_index()
    about, results = table["about"], pd.DataFrame(table["target"])
    stated = about["condition"].isin(sheet.condition[sheet.states_condition]).to_numpy()
    return Examples(
        about["sample"].to_numpy(),
        _independent(about["sample"], about["condition"], results, stated),
        pd.DataFrame(table["input"]) if features else pd.DataFrame(index=table.index),
        results,
        about["group"].to_numpy() if group else None,
        about["split"].map(lambda value: f"{value:g}" if isinstance(value, float) else value).to_numpy()
        if split
        else None,
    )


def _independent(sample: pd.Series, condition: pd.Series, results: pd.DataFrame, stated: Array) -> Array:
    """Where the sheet names no condition, samples with the very same values of a target are taken for one."""
    own = pd.factorize(condition)[0]
    links = [(own, own)]
    for _, values in results.items():
        signature = sample.map(values.dropna().groupby(sample).agg(lambda own: repr(sorted(own))))
        rows = np.flatnonzero(~stated & signature.notna().to_numpy())
        links.append(
            (own[rows], pd.Series(own[rows]).groupby(signature.to_numpy()[rows]).transform("first").to_numpy())
        )
    a, b = np.concatenate(links, axis=1)
    return np.asarray(connected_components(coo_array((np.ones(len(a)), (a, b)), (own.max() + 1,) * 2))[1][own])
