"""The rows that a model learns from: a sample, the conditions of a test, and its results."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.progress import log
from grainkg_kg.sheet.conditions import as_text
from grainkg_kg.sheet.sheet import Sheet
from grainkg_learning.inputs import LOAD, input_table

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
    sheet_rows: list[int] = field(default_factory=list)  # those that the results came from
    unlabelled: list[str] = field(default_factory=list)  # the samples that were left out for having no result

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
    originals: Mapping[str, str] | None = None,
) -> Examples:
    """Replicates are averaged. The inputs are those named, or else composition and processing; and always the test.

    A table model gives `from_maps`, the microstructure columns that maps supply. Its rows need no map, its inputs may
    have blanks, and a row with no group has its composition for one. `originals` names the map that each copy is of.
    """
    wanted, is_table = _targets(sheet, targets), from_maps is not None
    results = _results(sheet, wanted)
    candidates, roles = _inputs(sheet, inputs, wanted, from_maps, results["row"].unique())
    sample = sheet.specimen if is_table else sheet.sample
    tests = [name for name in roles if roles[name] in ("test", "load")]
    if results.empty and is_table:
        raise GrainKGError(f"no row has a value of {listed(wanted)}")
    results = _for_each_sample(results, sheet, sample.where(sample.isin(samples)), as_text(candidates[tests]), is_table)
    if results.empty:
        raise GrainKGError(f"no sample has both a microstructure and a value of {listed(wanted)}; see `grainkg status`")
    results = _with_tests(results, candidates[tests])
    rows = results["sample_row"].to_numpy()
    labelled = set(sample[sheet.condition.isin(sheet.condition[rows])] if is_table else sample[rows])
    if unlabelled := sorted(set(samples) - labelled):
        log.warning("Left out, having no value of %s: %s", listed(wanted), listed(unlabelled))

    def taken(column: pd.Series) -> pd.Series:
        return column.iloc[rows].reset_index(drop=True)

    def filled(name: str, column: pd.Series, role: str) -> pd.Series:
        """What a row leaves blank, the other rows of its sample or its condition may say."""
        if name in tests:
            column = results[f"test {name}"]
        else:
            column = column.fillna(column.groupby(sample.mask(sample == "")).transform("first"))
            if role in ("named", "microstructure", "about"):
                sisters = column.groupby(sheet.condition)
                agreed = sisters.transform("first").where(sisters.transform("nunique") == 1)
                column = column.fillna(
                    sisters.transform("mean") if column.dtype == float and role != "about" else agreed
                )
            column = taken(column)
        needed = role == "named" or (name in tests and column.nunique() > 1)
        if column.isna().any() and (role == "about" or (needed and not is_table)):
            raise GrainKGError(f"the column {name!r} is blank for {listed(taken(sample)[column.isna()].unique())}")
        return column

    columns = {("about", "sample"): taken(sample), ("about", "condition"): taken(sheet.condition)}
    for name, role in roles.items():
        column = filled(name, candidates[name], role)
        if column.nunique() > (role not in ("named", "load")):
            columns["input", name] = column
    for role, heading in (("group", group), ("split", split)):
        if heading and heading.lower() in ("sample", "condition") and role == "group":
            columns["about", role] = columns["about", heading.lower()]
        elif is_table and role == "group":
            columns["about", role] = taken(_groups(sheet, heading))
        elif heading:
            columns["about", role] = filled(heading, sheet.values[sheet.find(heading)], "about")
    for role, texts in (
        ("alloy", sheet.alloy + as_text(sheet.inputs("composition"))),
        ("treatment", as_text(sheet.inputs("processing"))),
    ):
        columns["about", role] = taken(texts.groupby(sample).transform("max"))
    # Conditions that have one map between them are no independent evidence.
    maps = sheet.sample.mask(sheet.sample == "").replace(dict(originals or {}))
    columns["about", "evidence"] = taken(pd.Series(linked(pd.factorize(sheet.condition, sort=True)[0], [maps])))
    table = pd.DataFrame(
        columns
        | {("target", name): results["value"].where(results["property"] == column) for column, name in wanted.items()}
    )
    used_rows = sorted(set(results["row"].tolist()))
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
        used_rows,
        unlabelled,
    )


def _results(sheet: Sheet, wanted: Collection[str]) -> pd.DataFrame:
    """List the `row`, `property` and `value` of each measurement of these columns that counts."""
    measured = sheet.measurements.table
    parts = [measured.loc[measured["property"].isin(list(wanted)), ["row", "property", "value"]]]
    for name in (name for name in wanted if sheet.roles[name] != "measured"):  # any column of numbers may be a target
        values = sheet.values[name].dropna()
        parts.append(pd.DataFrame({"row": values.index, "property": name, "value": values.to_numpy()}))
    results = pd.concat(parts, ignore_index=True)
    return results[~sheet.excluded.to_numpy()[results["row"]]]


def _for_each_sample(
    results: pd.DataFrame, sheet: Sheet, sample: pd.Series, test: pd.Series, is_table: bool
) -> pd.DataFrame:
    """Give each sample its own results, and for any other test the mean of its condition's.

    `sample_row` is a row that describes the sample. A table model has the condition's own rows, so it shares results
    only among the maps whose rows had results written in them.
    """
    results = results.assign(
        **{
            name: column.to_numpy()[results["row"]]
            for name, column in (("sample", sample), ("condition", sheet.condition), ("test", test))
        }
    )
    direct = results[results["sample"].notna()].assign(sample_row=lambda rows: rows["row"])
    sisters = sample.notna() & ((sheet.sample != "") & sheet.has_result if is_table else True)
    members = pd.DataFrame({"sample": sample, "condition": sheet.condition})[sisters].drop_duplicates("sample")
    means = results.groupby(["condition", "test", "property"], as_index=False).agg(
        row=("row", "first"), value=("value", "mean")
    )
    shared = members.reset_index(names="sample_row").merge(means, on="condition")
    keys = ["sample", "test", "property"]
    shared = shared[~pd.MultiIndex.from_frame(shared[keys]).isin(pd.MultiIndex.from_frame(direct[keys]))]
    return pd.concat([direct, shared], ignore_index=True)[["sample_row", "row", "property", "value"]].astype(
        {"sample_row": int, "row": int}
    )


def _with_tests(results: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """Add each result's settings. An Erichsen value has no direction, so it goes with the yield of every one."""
    tests = tests.add_prefix("test ")
    results, parts = results.join(tests, "row"), []
    for _, rows in results.groupby("property"):
        lacking = [name for name in tests if rows[name].isna().all() and results[name].notna().any()]
        levels = results[lacking].dropna().drop_duplicates()
        parts.append(rows.drop(columns=lacking).merge(levels, "cross") if lacking and len(levels) else rows)
    return pd.concat(parts, ignore_index=True)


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
    sheet: Sheet, inputs: Sequence[str] | None, targets: Collection[str], from_maps: pd.DataFrame | None, tested: Any
) -> tuple[pd.DataFrame, dict[str, str]]:
    """`inputs` may name columns, elements, whole roles such as `composition`, or `none`. `tested` are the rows."""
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
    if sheet.atomic_fractions is not None and any(sheet.roles[own] == "composition" for own in targets):
        whole.discard("composition")  # the other elements add up to the answer
    asked, barred = {*elements, *map(sheet.input_name, named)}, set(map(sheet.input_name, targets))
    given = table.reindex(columns=LOAD[:1]).notna().any(axis=1) & table.index.isin(tested)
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
    sample, own = about["sample"], pd.factorize(about["evidence"])[0]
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
