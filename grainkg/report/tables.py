"""The tables that both the report and the dashboard show."""

import pandas as pd

from grainkg.report.snapshot import Snapshot
from grainkg_kg.sheet.vocabulary.units import display_unit
from grainkg_kg.study.conditions import Conditions

DIAMETER = "diameter_area_weighted_um"
DESCRIPTORS = ["grains", DIAMETER, "texture_max_mrd_10deg", "twin_boundary_share"]


def sample_table(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row for each sample, with its condition and its chief descriptors."""
    sheet, floats = snapshot.sheet, [*DESCRIPTORS[1:], "step_um"]
    rows = [{**record.summary, "sample": name} for name, record in snapshot.records.items()]
    table = pd.DataFrame(rows, columns=["sample", "grains", *floats]).astype(dict.fromkeys(floats, float))
    table.insert(1, "condition", table["sample"].map(sheet.condition.groupby(sheet.sample).first()))
    return table


def condition_table(conditions: Conditions) -> pd.DataFrame:
    """Return a row for each condition, with the chief descriptors of its pooled maps."""
    columns = ["condition", "samples", *DESCRIPTORS, "basal_tilt_mean_deg", "recrystallised_share", "kam_mean_deg"]
    return pd.DataFrame(conditions.rows()).reindex(columns=columns).dropna(axis="columns", how="all")


def result_table(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row for each condition, property and test, with the statistics of its replicates."""
    columns = ["condition", "property", "direction", "test", "mean", "sd", "n", "excluded"]
    return snapshot.conditions.results_table().reindex(columns=columns).dropna(axis="columns", how="all")


def column_table(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row for each column of the sheet, which shows how it was understood."""
    sheet, rows = snapshot.sheet, []
    for name, role in sheet.roles.items():
        filled = sheet.cells[name][sheet.cells[name] != ""]
        rows.append((name, role, display_unit(sheet.units[name]), len(filled), ", ".join(filled.unique()[:4])))
    return pd.DataFrame(rows, columns=["column", "role", "unit", "filled_rows", "first_values"])


def version_table(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row for each model version and target, newest first."""
    table = snapshot.versions.table().drop(columns="simulated").sort_values("version", ascending=False)
    table["trained_at"] = table["trained_at"].str[:16].str.replace("T", " ") + " UTC"
    return table.assign(up_to_date=table["up_to_date"].map({True: "yes", False: "no"}))
