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
    from_maps: pd.DataFrame | None = None,
) -> Examples:
    """Replicates are averaged. The inputs are those named, or else composition and processing; and always the test.

    A table model gives `from_maps`, the microstructure columns that maps supply. Its rows need no map, its inputs may
    have blanks, and a row with no group has its composition for one.
    """
    wanted, is_table = _targets(sheet, targets), from_maps is not None
    candidates, roles = _inputs(sheet, inputs, wanted, from_maps)
    sample = sheet.specimen if is_table else sheet.sample
    tests = [name for name in roles if roles[name] in ("test", "load")]

    results = sheet.values[list(wanted)].rename(columns=wanted)
    # The maps of a condition share its test result, which a sheet often gives only once.
    same_test = results.groupby([sheet.condition, as_text(candidates[tests])])
    shared = same_test.transform("first").where(same_test.transform("nunique") == 1)
    results = results.fillna(shared.where(sheet.states_condition, axis=0))
    kept = sample.isin(samples) & results.notna().any(axis=1)
    if is_table and not kept.any():
        raise GrainKGError(f"no row has a value of {listed(wanted)}")
    if not kept.any():
        raise GrainKGError(f"no sample has both a microstructure and a value of {listed(wanted)}; see `grainkg status`")
    if unlabelled := sorted(set(samples) - set(sample[kept])):
        log.warning("Left out, having no value of %s: %s", listed(wanted), listed(unlabelled))

    def filled(name: str, column: pd.Series, role: str) -> pd.Series:
        if name not in tests:
            column = column.fillna(column.groupby(sample).transform("first"))
        blank = column.isna() & kept
        needed = role == "named" or (name in tests and column[kept].nunique() > 1)
        if blank.any() and (role == "about" or (needed and not is_table)):
            raise GrainKGError(f"the column {name!r} is blank for {listed(sample[blank].unique())}")
        return column

    columns = {("about", "sample"): sample, ("about", "condition"): sheet.condition}
    for name, role in roles.items():
        column = filled(name, candidates[name], role)
        if column[kept].nunique() > (role not in ("named", "load")):
            columns["input", name] = column
    for role, heading in (("group", group), ("split", split)):
        if heading and heading.lower() in ("sample", "condition") and role == "group":
            columns["about", role] = columns["about", heading.lower()]
        elif is_table and role == "group":
            columns["about", role] = _groups(sheet, heading)
        elif heading:
            columns["about", role] = filled(heading, sheet.values[sheet.find(heading)], "about")
    columns["about", "alloy"] = (sheet.alloy + as_text(sheet.inputs("composition"))).groupby(sample).transform("max")
    columns["about", "treatment"] = as_text(sheet.inputs("processing")).groupby(sample).transform("max")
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
        about["group"].to_numpy() if group or is_table else None,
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


def _groups(sheet: Sheet, heading: str | None) -> pd.Series:
    group = as_text(sheet.values[[sheet.find(heading)] if heading else []])
    for other in (as_text(sheet.inputs("composition").round(4)), sheet.alloy, sheet.condition):
        group = group.mask(group == "", other)
    return group


def _inputs(
    sheet: Sheet, inputs: Sequence[str] | None, targets: Collection[str], from_maps: pd.DataFrame | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """`inputs` may name columns, elements, whole roles such as `composition`, or `none`."""
    words = ["composition", "processing"] if inputs is None else [own for own in inputs if own.lower() != "none"]
    whole = {own.lower() for own in words} & {"composition", "processing", "microstructure"} - set(sheet.roles)
    mapped = {} if from_maps is None else dict(from_maps)
    elements = [own for own in words if own in sheet.composition.columns or own in mapped]
    named = [sheet.find(own) for own in words if own.lower() not in whole and own not in elements]
    if both := set(named) & set(targets):
        raise GrainKGError(f"{listed(both)} cannot be both a target and an input")
    table, roles = input_table(sheet, named)
    for name, values in mapped.items():
        table[name], roles[name] = values.fillna(table[name]) if name in table else values, "microstructure"
    if any(sheet.roles[own] == "composition" and sheet.input_name(own) not in table for own in named):
        whole.add("composition")  # a formula
    asked, barred = {*elements, *map(sheet.input_name, named)}, set(map(sheet.input_name, targets))
    given = table.reindex(columns=LOAD[:1]).notna().any(axis=1)
    understood = from_maps is None and given.any() and sheet.loads()[given].notna().all()
    chosen = {}
    for name, role in roles.items():
        if role == "test" and name not in barred:
            chosen[name] = "load" if understood and name in LOAD else role
        elif name in asked:
            chosen[name] = "named" if from_maps is None else role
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
    keys.append(about["alloy"].str.cat(pd.concat(signatures, axis=1, ignore_index=True), na_rep=""))
    return linked(own, [key.mask(stated) for key in keys])


def linked(own: Array, keys: Sequence[pd.Series]) -> Array:
    """The rows' numbers anew, the same for all that a chain of equal numbers or equal keys joins."""
    links = [(own, own)]
    for key in keys:
        rows = np.flatnonzero(key.notna().to_numpy())
        links.append((own[rows], pd.Series(own[rows]).groupby(key.to_numpy()[rows]).transform("first").to_numpy()))
    a, b = np.concatenate(links, axis=1)
    return np.asarray(connected_components(coo_array((np.ones(len(a)), (a, b)), (own.max() + 1,) * 2))[1][own])
