"""The rows that a model learns from: a sample, the conditions of a test, and its results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kg.arrays import Array
from kg.errors import GrainKGError, listed
from kg.progress import log
from kg.sheet.conditions import as_text
from kg.sheet.sheet import Sheet
from learning.inputs import LOAD, input_table

_REPLICATES_AGREE = 0.3  # their range, over their mean


@dataclass(frozen=True)
class Examples:
    """One row for each sample and test. `targets` has NaN where a result is missing.

    `condition` numbers the independent conditions. `group` and `split` are the sheet's columns, if they were named.
    """

    sample: Array
    condition: Array
    inputs: pd.DataFrame
    roles: dict[str, str]  # of the inputs
    targets: pd.DataFrame
    group: Array | None = None
    split: Array | None = None

    def take(self, rows: Array) -> "Examples":
        group, split = (None if own is None else own[rows] for own in (self.group, self.split))
        inputs, targets = (own[rows].reset_index(drop=True) for own in (self.inputs, self.targets))
        sample, condition = self.sample[rows], self.condition[rows]
        return replace(
            self, sample=sample, condition=condition, inputs=inputs, targets=targets, group=group, split=split
        )


def examples_from(
    sheet: Sheet,
    samples: Collection[str],
    targets: Sequence[str],
    inputs: Sequence[str] | None = None,
    group: str | None = None,
    split: str | None = None,
) -> Examples:
    """Replicates are averaged. The inputs are those named, or else composition and processing; and always the test."""
    wanted = _targets(sheet, targets)
    candidates, roles = _inputs(sheet, inputs, wanted)
    tests = [name for name in roles if roles[name] in ("test", "load")]

    results = sheet.values[list(wanted)].rename(columns=wanted)
    # The maps of a condition share its test result, which a sheet often gives only once.
    same_test = results.groupby([sheet.condition, as_text(candidates[tests])])
    shared = same_test.transform("first").where(same_test.transform("nunique") == 1)
    results = results.fillna(shared.where(sheet.states_condition, axis=0))
    kept = sheet.sample.isin(samples) & results.notna().any(axis=1)
    if not kept.any():
        raise GrainKGError(f"no sample has both a microstructure and a value of {listed(wanted)}; see `grainkg status`")
    if unlabelled := sorted(set(samples) - set(sheet.sample[kept])):
        log.warning("Left out, having no value of %s: %s", listed(wanted), listed(unlabelled))

    def filled(name: str, column: pd.Series, role: str) -> pd.Series:
        if name not in tests:
            column = column.fillna(column.groupby(sheet.sample).transform("first"))
        blank = column.isna() & kept
        if blank.any() and (role in ("named", "about") or (name in tests and column[kept].nunique() > 1)):
            raise GrainKGError(f"the column {name!r} is blank for {listed(sheet.sample[blank].unique())}")
        return column

    columns = {("about", "sample"): sheet.sample, ("about", "condition"): sheet.condition}
    for name, role in roles.items():
        column = filled(name, candidates[name], role)
        if column[kept].nunique() > (role not in ("named", "load")):
            columns["input", name] = column
    for role, heading in (("group", group), ("split", split)):
        if heading and heading.lower() in ("sample", "condition") and role == "group":
            columns["about", role] = columns["about", heading.lower()]
        elif heading:
            columns["about", role] = filled(heading, sheet.values[sheet.find(heading)], "about")
    columns["about", "alloy"] = (
        (sheet.alloy + as_text(sheet.inputs("composition"))).groupby(sheet.sample).transform("max")
    )
    columns["about", "treatment"] = as_text(sheet.inputs("processing")).groupby(sheet.sample).transform("max")
    table = pd.DataFrame(columns | {("target", name): results[name] for name in results.columns})[kept]
    replicates = table.groupby(list(columns), dropna=False)
    _check_replicates(replicates.max() - replicates.min(), replicates.mean())
    table = replicates.mean().reset_index()

    about, results = pd.DataFrame(table["about"]), pd.DataFrame(table["target"])
    used = pd.DataFrame(table["input"]) if "input" in table else pd.DataFrame(index=table.index)
    stated = about["condition"].isin(sheet.condition[sheet.states_condition]).to_numpy()
    return Examples(
        about["sample"].to_numpy(),
        _independent(about, results, stated),
        used,
        {name: roles[name] for name in used.columns},
        results,
        about["group"].to_numpy() if group else None,
        about["split"].map(lambda own: f"{own:g}" if isinstance(own, float) else own).to_numpy() if split else None,
    )


def _targets(sheet: Sheet, targets: Sequence[str]) -> dict[str, str]:
    """The sheet's columns, each with the name that the user gave it."""
    if not sheet.roles:
        raise GrainKGError("the study has no sheet of test results. Add one with `grainkg ingest --sheet FILE`")
    wanted = {sheet.find(name): name for name in targets}
    if not wanted:
        raise GrainKGError(f"name a --target. The sheet has: {listed(sheet.columns('measured'))}")
    for name in wanted:
        if sheet.values[name].dtype != float:
            raise GrainKGError(f"the target {name!r} is not a column of numbers")
    return wanted


def _inputs(
    sheet: Sheet, inputs: Sequence[str] | None, targets: Collection[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """`inputs` may name columns, elements, whole roles such as `composition`, or `none`."""
    words = ["composition", "processing"] if inputs is None else [own for own in inputs if own.lower() != "none"]
    whole = {own.lower() for own in words} & {"composition", "processing", "microstructure"} - set(sheet.roles)
    elements = [own for own in words if own in sheet.composition.columns]
    named = [sheet.find(own) for own in words if own.lower() not in whole and own not in elements]
    if both := set(named) & set(targets):
        raise GrainKGError(f"{listed(both)} cannot be both a target and an input")
    table, roles = input_table(sheet, named)
    if any(sheet.roles[own] == "composition" and sheet.input_name(own) not in table for own in named):
        whole.add("composition")  # a formula
    asked, barred = {*elements, *map(sheet.input_name, named)}, set(map(sheet.input_name, targets))
    given = table.reindex(columns=LOAD[:1]).notna().any(axis=1)
    understood = given.any() and sheet.loads()[given].notna().all()
    chosen = {}
    for name, role in roles.items():
        if role == "test" and name not in barred:
            chosen[name] = "load" if understood and name in LOAD else role
        elif name in asked:
            chosen[name] = "named"
        elif role in whole and name not in barred:
            chosen[name] = role
    return table, chosen


def _check_replicates(spread: pd.DataFrame, mean: pd.DataFrame) -> None:
    wide = (spread > _REPLICATES_AGREE * mean.abs()).any(axis=1)
    if wide.any():
        log.warning(
            "Rows that differ by over %d%% were averaged as replicates, for %s. If they are different tests, "
            "give the column that tells them apart the role `test` in grainkg.toml",
            100 * _REPLICATES_AGREE,
            listed(wide.index.get_level_values(0)[wide].unique()),
        )


def _independent(about: pd.DataFrame, results: pd.DataFrame, stated: Array) -> Array:
    """Where the sheet names no condition, samples of one alloy that share a test result are taken for one.

    After different treatments one result may agree by chance, so there all must.
    """
    sample, own = about["sample"], pd.factorize(about["condition"])[0]
    signatures = [
        sample.map(values.dropna().groupby(sample).agg(lambda own: repr(sorted(own)))).astype("str")
        for _, values in results.items()
    ]
    keys = [about["alloy"] + about["treatment"] + signature for signature in signatures]
    keys.append(about["alloy"].str.cat(pd.concat(signatures, axis=1), na_rep=""))
    links = [(own, own)]
    for key in keys:
        rows = np.flatnonzero(~stated & key.notna().to_numpy())
        links.append((own[rows], pd.Series(own[rows]).groupby(key.to_numpy()[rows]).transform("first").to_numpy()))
    a, b = np.concatenate(links, axis=1)
    return np.asarray(connected_components(coo_array((np.ones(len(a)), (a, b)), (own.max() + 1,) * 2))[1][own])
