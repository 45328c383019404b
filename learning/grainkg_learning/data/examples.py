"""The rows that a model learns from: a sample, the settings of a test, and its results."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.progress import log
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.grouping import row_keys
from grainkg_learning.data.inputs import LOAD, input_table
from grainkg_learning.data.labels import add_test_settings, find_targets, label_samples, measurements_of

_REPLICATES_AGREE = 0.3  # their range, over their mean


class Columns(NamedTuple):
    """The sheet's columns that the user named. `inputs` may also name elements, whole roles or `none`."""

    targets: Sequence[str]
    inputs: Sequence[str] | None = None
    group: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Examples:
    """One row for each sample and test."""

    sample: Array
    condition: Array  # numbers the independent conditions
    inputs: pd.DataFrame
    roles: dict[str, str]  # of the inputs
    targets: pd.DataFrame  # with NaN where a result is missing
    group: Array | None = None
    split: Array | None = None
    sheet_rows: list[int] = field(default_factory=list)  # those that the results came from
    unlabelled: list[str] = field(default_factory=list)  # the samples that were left out for having no result


def make_examples(
    sheet: Sheet,
    samples: Collection[str],
    columns: Columns,
    originals: Mapping[str, str],
    from_maps: pd.DataFrame | None = None,
) -> Examples:
    """Join the samples to their inputs and results, and average replicates. `originals` names each copy's map.

    A table model gives `from_maps`, the microstructure columns that maps supply. Its rows need no map, its inputs may
    have blanks, and a row with no group has its composition for one.
    """
    targets, is_table = find_targets(sheet, columns.targets), from_maps is not None
    results = measurements_of(sheet, targets)
    if results.empty and is_table:
        raise GrainKGError(f"no row has a value of {listed(targets)}")
    candidates, roles = _choose_inputs(sheet, columns.inputs, targets, from_maps, results["row"].unique())
    tests = [name for name in roles if roles[name] in ("test", "load")]
    sample = sheet.specimen if is_table else sheet.sample
    may_share = sample.isin(samples)
    if is_table:  # it has the condition's own rows, so only maps whose rows hold results share them
        may_share &= (sheet.sample != "") & sheet.has_result
    labels = label_samples(results, sheet, sample.where(sample.isin(samples)), row_keys(candidates[tests]), may_share)
    if labels.empty:
        raise GrainKGError(f"no sample has both a microstructure and a value of {listed(targets)}; see the status")
    labels = add_test_settings(labels, candidates[tests])
    rows = labels["sample_row"].to_numpy()
    labelled = set(sample[sheet.condition.isin(sheet.condition[rows])] if is_table else sample[rows])
    if unlabelled := sorted(set(samples) - labelled):
        log.warning("Left out, having no value of %s: %s", listed(targets), listed(unlabelled))

    def of_labels(column: pd.Series) -> pd.Series:
        return column.iloc[rows].reset_index(drop=True)

    def refuse_blanks(name: str, values: pd.Series) -> None:
        if values.isna().any():
            raise GrainKGError(f"the column {name!r} is blank for {listed(of_labels(sample)[values.isna()].unique())}")

    # A row of `keys` says which labels are replicates.
    keys = {("about", "sample"): of_labels(sample), ("about", "condition"): of_labels(sheet.condition)}
    for name, role in roles.items():
        values = labels[f"test {name}"] if name in tests else of_labels(_fill(candidates[name], role, sample, sheet))
        if not is_table and (role == "named" or (name in tests and values.nunique() > 1)):
            refuse_blanks(name, values)
        if values.nunique() >= (1 if role in ("named", "load") else 2):
            keys["input", name] = values
    for purpose, heading in (("group", columns.group), ("split", columns.split)):
        if purpose == "group" and heading and heading.lower() in ("sample", "condition"):
            keys["about", purpose] = keys["about", heading.lower()]
        elif purpose == "group" and is_table:
            keys["about", purpose] = of_labels(_table_groups(sheet, heading))
        elif heading:
            keys["about", purpose] = of_labels(_fill(sheet.values[sheet.find(heading)], purpose, sample, sheet))
            refuse_blanks(heading, keys["about", purpose])
    alloy, treatment = sheet.alloy + row_keys(sheet.inputs("composition")), row_keys(sheet.inputs("processing"))
    keys["about", "alloy"] = of_labels(alloy.groupby(sample).transform("max"))
    keys["about", "treatment"] = of_labels(treatment.groupby(sample).transform("max"))
    # Conditions that have one map between them are no independent evidence.
    maps = sheet.sample.mask(sheet.sample == "").replace(dict(originals))
    keys["about", "evidence"] = of_labels(pd.Series(join_groups(pd.factorize(sheet.condition, sort=True)[0], [maps])))

    measured = {("target", targets[name]): labels["value"].where(labels["property"] == name) for name in targets}
    table = _average_replicates(pd.DataFrame(keys | measured), list(keys))
    about, means = pd.DataFrame(table["about"]), pd.DataFrame(table["target"])
    inputs = pd.DataFrame(table["input"]) if "input" in table else pd.DataFrame(index=table.index)
    stated = about["condition"].isin(sheet.condition[sheet.states_condition]).to_numpy()
    return Examples(
        sample=about["sample"].to_numpy(),
        condition=_independent_conditions(about, means, stated),
        inputs=inputs,
        roles={name: roles[name] for name in inputs.columns},
        targets=means,
        group=about["group"].to_numpy() if "group" in about else None,
        split=about["split"].map(_split_name).to_numpy() if "split" in about else None,
        sheet_rows=sorted(set(labels["row"].tolist())),
        unlabelled=unlabelled,
    )


def _split_name(value: float | str) -> str:
    return f"{value:g}" if isinstance(value, float) else value


def _fill(column: pd.Series, role: str, sample: pd.Series, sheet: Sheet) -> pd.Series:
    """Fill a row's blank from the other rows of its sample or, for some roles, of its condition."""
    column = column.fillna(column.groupby(sample.mask(sample == "")).transform("first"))
    sisters = column.groupby(sheet.condition)
    if role in ("named", "microstructure") and column.dtype == float:
        return column.fillna(sisters.transform("mean"))
    if role in ("named", "microstructure", "group", "split"):
        return column.fillna(sisters.transform("first").where(sisters.transform("nunique") == 1))
    return column


def _table_groups(sheet: Sheet, heading: str | None) -> pd.Series:
    """Group rows by the named column and, where that is blank, by composition, alloy or condition."""
    group = row_keys(sheet.values[[sheet.find(heading)] if heading else []])
    for fallback in (row_keys(sheet.inputs("composition").round(4)), sheet.alloy, sheet.condition):
        group = group.mask(group == "", fallback)
    return group


def _choose_inputs(
    sheet: Sheet,
    inputs: Sequence[str] | None,
    targets: Collection[str],
    from_maps: pd.DataFrame | None,
    tested_rows: Array,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return every possible input, and the role of each chosen one. The test's settings are always chosen."""
    words = ["composition", "processing"] if inputs is None else [word for word in inputs if word.lower() != "none"]
    whole_roles = {word.lower() for word in words} & {"composition", "processing", "microstructure"} - set(sheet.roles)
    mapped = {} if from_maps is None else dict(from_maps)
    elements = [word for word in words if word in sheet.composition.columns or word in mapped]
    named = [sheet.find(word) for word in words if word.lower() not in whole_roles and word not in elements]
    if both := set(named) & set(targets):
        raise GrainKGError(f"{listed(both)} cannot be both a target and an input")
    table, roles = input_table(sheet, named)
    for name, values in mapped.items():
        table[name], roles[name] = values.fillna(table[name]) if name in table else values, "microstructure"
    if any(sheet.roles[column] == "composition" and sheet.input_name(column) not in table for column in named):
        whole_roles.add("composition")  # a formula was named
    if sheet.atomic_fractions is not None and any(sheet.roles[column] == "composition" for column in targets):
        whole_roles.discard("composition")  # the other elements add up to the answer

    asked, barred = {*elements, *map(sheet.input_name, named)}, set(map(sheet.input_name, targets))
    has_direction = table.reindex(columns=LOAD[:1]).notna().any(axis=1) & table.index.isin(tested_rows)
    loads_known = from_maps is None and has_direction.any() and sheet.loads()[has_direction].notna().all()
    chosen = {}
    for name, role in roles.items():
        if role == "test" and name not in barred:
            chosen[name] = "load" if loads_known and name in LOAD else role
        elif name in asked:
            chosen[name] = "named" if from_maps is None else role
        elif role in whole_roles and name not in barred:
            chosen[name] = role
    return table, chosen


def _average_replicates(table: pd.DataFrame, keys: list[tuple[str, str]]) -> pd.DataFrame:
    replicates = table.groupby(keys, dropna=False)
    means = replicates.mean()
    disagree = (replicates.max() - replicates.min() > _REPLICATES_AGREE * means.abs()).any(axis=1)
    if disagree.any():
        log.warning(
            "Rows that differ by over %d%% were averaged as replicates, for %s. If they are different tests, "
            "give the column that tells them apart the role `test` in grainkg.toml",
            100 * _REPLICATES_AGREE,
            listed(disagree.index.get_level_values(0)[disagree].unique()),
        )
    return means.reset_index()


def _independent_conditions(about: pd.DataFrame, results: pd.DataFrame, stated: Array) -> Array:
    """Number the conditions. Where the sheet states none, samples of one alloy that share a result are taken for one.

    After different treatments one result may agree by chance, so there all must.
    """
    sample = about["sample"]
    signatures = [
        sample.map(values.dropna().groupby(sample).agg(lambda of_sample: repr(sorted(of_sample)))).astype("str")
        for _, values in results.items()
    ]
    keys = [about["alloy"] + about["treatment"] + signature for signature in signatures]
    keys.append(about["alloy"].str.cat(pd.concat(signatures, axis=1, ignore_index=True), na_rep=""))
    return join_groups(pd.factorize(about["evidence"])[0], [key.mask(stated) for key in keys])


def join_groups(group: Array, keys: Sequence[pd.Series]) -> Array:
    """Renumber the rows' groups, so that those which a chain of equal keys links become one."""
    links = [(group, group)]
    for key in keys:
        rows = np.flatnonzero(key.notna().to_numpy())
        links.append((group[rows], pd.Series(group[rows]).groupby(key.to_numpy()[rows]).transform("first").to_numpy()))
    a, b = np.concatenate(links, axis=1)
    _, component = connected_components(coo_array((np.ones(len(a)), (a, b)), (group.max() + 1,) * 2))
    return np.asarray(component[group])
