"""Which of a sheet's measurements are the labels of each sample."""

from collections.abc import Collection, Sequence

import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.merging.sheet import Sheet


def find_targets(sheet: Sheet, targets: Sequence[str]) -> dict[str, str]:
    """Return the sheet's column for each target, with the name that the user gave it."""
    if not sheet.roles:
        raise GrainKGError("the study has no sheet of test results. Ingest one first")
    columns = {sheet.find(name): name for name in targets}
    if not columns:
        raise GrainKGError(f"name a target. The sheet has: {listed(sheet.columns('measured'))}")
    for column in columns:
        if sheet.values[column].dtype != float:
            raise GrainKGError(f"the target {column!r} is not a column of numbers")
    return columns


def measurements_of(sheet: Sheet, columns: Collection[str]) -> pd.DataFrame:
    """List the `row`, `property` and `value` of each measurement of these columns that is not excluded."""
    measured = sheet.measurements.table
    parts = [measured.loc[measured["property"].isin(list(columns)), ["row", "property", "value"]]]
    for name in columns:
        if sheet.roles[name] != "measured":  # any column of numbers may be a target
            values = sheet.values[name].dropna()
            parts.append(pd.DataFrame({"row": values.index, "property": name, "value": values.to_numpy()}))
    results = pd.concat(parts, ignore_index=True)
    return results[~sheet.excluded.to_numpy()[results["row"]]]


def label_samples(
    results: pd.DataFrame, sheet: Sheet, sample: pd.Series, test: pd.Series, may_share: pd.Series
) -> pd.DataFrame:
    """Give each sample its own results and, if its row `may_share`, its condition's mean in any other test.

    The new column `sample_row` is a row of the sheet that describes the sample.
    """
    about = {"sample": sample, "condition": sheet.condition, "test": test}
    results = results.assign(**{name: column.to_numpy()[results["row"]] for name, column in about.items()})
    direct = results[results["sample"].notna()].assign(sample_row=lambda rows: rows["row"])
    members = pd.DataFrame({"sample": sample, "condition": sheet.condition})[may_share].drop_duplicates("sample")
    by_test = results.groupby(["condition", "test", "property"], as_index=False)
    means = by_test.agg(row=("row", "first"), value=("value", "mean"))
    shared = members.reset_index(names="sample_row").merge(means, on="condition")
    keys = ["sample", "test", "property"]
    shared = shared[~pd.MultiIndex.from_frame(shared[keys]).isin(pd.MultiIndex.from_frame(direct[keys]))]
    labels = pd.concat([direct, shared], ignore_index=True)
    return labels[["sample_row", "row", "property", "value"]].astype({"sample_row": int, "row": int})


def add_test_settings(labels: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """Add each setting as `test NAME`. An Erichsen value has no direction, so it goes with the yield of every one."""
    tests = tests.add_prefix("test ")
    labels, parts = labels.join(tests, "row"), []
    for _, rows in labels.groupby("property"):
        lacking = [name for name in tests if rows[name].isna().all() and labels[name].notna().any()]
        levels = labels[lacking].dropna().drop_duplicates()
        parts.append(rows.drop(columns=lacking).merge(levels, "cross") if lacking and len(levels) else rows)
    return pd.concat(parts, ignore_index=True)
