"""The paper set's test results, Hall-Petch lines, anisotropy and parity."""

import re
from functools import partial

import numpy as np
import pandas as pd

from grainkg.model import Model
from grainkg.report.paper.data import PaperData, Plate, Plates
from grainkg_kg.crystal.load import parse_load
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.plotting.labels import column_heading, direction_name
from grainkg_kg.plotting.paper import charts, properties
from grainkg_kg.results import split_intervals
from grainkg_kg.study.hall_petch import is_scatter

_MOST_PANELS = 12


def plates(paper: PaperData) -> Plates:
    """Yield the name and the maker of each figure that applies."""
    results = paper.snapshot.sheet.measurements.results
    results = results[results["condition"].isin(paper.everyone) & (results["n"] > 0)]
    results = results[~results["property"].map(is_scatter).astype(bool)]  # such as a column of standard deviations
    if len(shown := results[results["condition"].isin(paper.shown)]):
        yield "tests", partial(_tests, paper, shown)
    conditions_with_size = set(paper.conditions.hall_petch_points["condition"])
    stems = _file_stems(list(results["property"].unique()))
    for name in dict.fromkeys(line["property"] for line in paper.conditions.hall_petch_lines):
        if name in stems and conditions_with_size & set(paper.everyone):
            yield f"hall_petch_{stems[name]}", partial(_hall_petch, paper, name)
    for name, stem in stems.items():
        model, target = _model_of(paper, name)
        in_plane = shown[shown["property"] == name].assign(angle_deg=lambda rows: rows["direction"].map(_angle_deg))
        in_plane = in_plane[in_plane.groupby(["condition", "test"])["angle_deg"].transform("nunique") > 1]
        if len(in_plane := in_plane.dropna(subset="angle_deg")):
            yield f"anisotropy_{stem}", partial(_anisotropy, paper, in_plane, model, target)
        if model:
            yield f"parity_{stem}", partial(_parity, paper, name, model, target)


def _file_stems(names: list[str]) -> dict[str, str]:
    stems = [re.sub(r"\W+", "_", name).strip("_")[:60] for name in names]
    folded = [stem.casefold() for stem in stems]
    return {
        name: stem if folded.count(stem.casefold()) == 1 else f"{stem}_{number}"
        for number, (name, stem) in enumerate(zip(names, stems, strict=True), 1)
    }


def _model_of(paper: PaperData, column: str) -> tuple[Model | None, str]:
    """Return the first of the models that predicts a column, and its own name for it."""
    for model in paper.models:
        for target in model.card.targets if model.card.kind != "per-grain" else ():
            if paper.snapshot.sheet.match_column(target) == column:
                return model, target
    return None, ""


def _angle_deg(direction: str) -> float:
    """Return a load's angle from RD, or NaN if it lies outside the sheet's plane or is no load."""
    try:
        x, y, z = np.abs(parse_load(direction).axis)
    except GrainKGError:
        return np.nan
    return np.nan if z > 1e-9 else round(float(np.degrees(np.arctan2(y, x))), 6)


def _with_test(titles: pd.Series, rows: pd.DataFrame, within: str) -> pd.Series:
    """Add the test to each title, where one property or condition has several."""
    several = rows.groupby(within)["test"].transform("nunique") > 1
    return titles.mask(several & (rows["test"] != ""), titles + ", " + rows["test"])


def _first_panels(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    titles = table["panel"].unique()
    left_out = f" There was no room for: {listed(titles[_MOST_PANELS:])}." if len(titles) > _MOST_PANELS else ""
    return table[table["panel"].isin(titles[:_MOST_PANELS])], left_out


def _tests(paper: PaperData, results: pd.DataFrame) -> Plate:
    table = results[["condition", "property", "test", "n", "excluded", "sd"]].assign(
        panel=_with_test(results["property"].map(column_heading), results, "property"),
        series=results["direction"].map(direction_name),
        value=results["mean"],
        low=results["mean"] - results["sd"],
        high=results["mean"] + results["sd"],
    )
    table, left_out = _first_panels(table)
    replicates = " to ".join(dict.fromkeys(map(str, (table["n"].min(), table["n"].max()))))
    caption = f"Test results, as the mean ± one standard deviation of {replicates} specimens."
    if table["n"].max() == 1:
        caption = "Test results, of one specimen or one row of the sheet each."
    if excluded := int(table["excluded"].sum()):
        caption += f" The sheet excludes {excluded:,} of the values."
    figure = charts.by_condition(table, paper.simulated, bars=False)
    return Plate(figure, table, caption + left_out + paper.scope())


def _hall_petch(paper: PaperData, name: str) -> Plate:
    conditions, keys = paper.conditions, ["alloy", "direction", "test"]
    points = conditions.hall_petch_points
    alloys = points["alloy"][points["condition"].isin(paper.everyone)]  # a line is shown with all of its points
    points = points[(points["property"] == name) & points["alloy"].isin(alloys)]
    lines = pd.DataFrame(split_intervals(line) for line in conditions.hall_petch_lines if line["property"] == name)
    fitted = lines.filter(regex=r"^(sigma0|k|r2|conditions)(_|$)").join(lines[keys].fillna("").astype("str"))
    table = points[[*keys, "condition", "diameter_um", "diameter_error_um", "mean", "sd", "n"]].merge(
        fitted, "left", keys
    )
    table["panel"] = _with_test(table["direction"].map(direction_name), table.assign(all=0), "all").str.strip(", ")
    table, left_out = _first_panels(table)
    caption = (
        f"Hall-Petch plot of {name}, with each alloy's least-squares line. d is the area-weighted mean diameter of a "
        "condition's maps, or else the sheet's grain size. Bars are the standard deviation of the tests and the "
        "standard error of d. After ± is half of the slope's 95% interval. Texture is not allowed for."
    )
    if (table["conditions"] == 2).any():
        caption += " A line through only two conditions fits them exactly, and is no test of the law."
    caption += left_out + (f" d is of the subset “{paper.subset}”." if paper.subset else "")
    return Plate(properties.hall_petch(table, column_heading(name), paper.simulated), table, caption)


def _held_out(paper: PaperData, model: Model, target: str) -> pd.DataFrame:
    """Return a row for each condition and test, with its mean prediction while it was held out."""
    sheet, rows = paper.snapshot.sheet, model.held_out
    rows = rows[rows["target"] == target]
    today = rows["sample"].map(dict(zip(sheet.specimen, sheet.condition, strict=True)) | sheet.condition_of)
    rows = rows.assign(condition=today.fillna(rows.get("condition", rows["sample"])))
    keys = ["condition", "split", *(name for name in model.card.tests if name in rows)]
    means = rows.groupby(keys, dropna=False, sort=False)[["measured", "value", "low", "high"]].mean()
    return means.reset_index().rename(columns={"value": "predicted"})


def _about(model: Model, target: str) -> tuple[str, list[str]]:
    """Return a caption's sentences on a model, and the warning that goes on the figure itself."""
    words = f" The model is version {model.version}, {model.card.chosen[model.card.targets.index(target)]}."
    stale = [f"The model is stale: {model.stale}."] if model.stale else []
    return " ".join([words, *stale]), stale


def _anisotropy(paper: PaperData, results: pd.DataFrame, model: Model | None, target: str) -> Plate:
    table = results[["condition", "test", "angle_deg", "mean", "sd", "n"]].rename(columns={"mean": "measured"})
    table = table.assign(panel=_with_test(table["condition"], table, "condition"))
    table[["predicted", "low", "high"]], (words, notes) = np.nan, ("", list[str]())
    if model and "direction" in (held_out := _held_out(paper, model, target)):
        held_out["angle_deg"] = held_out["direction"].map(_angle_deg)
        for index in table.index:
            row = table.loc[index]
            alike = held_out[(held_out["condition"] == row["condition"]) & (held_out["angle_deg"] == row["angle_deg"])]
            if len(alike):  # of several tests in one direction, the one with this result
                nearest = alike.loc[(alike["measured"] - row["measured"]).abs().idxmin()]
                table.loc[index, ["predicted", "low", "high"]] = nearest[["predicted", "low", "high"]]
        words, notes = _about(model, target)
        words = " Each prediction was made by a fit that had not seen the condition." + words
    (table, left_out), name = _first_panels(table), results["property"].iloc[0]
    figure = properties.anisotropy(
        table, column_heading(name), notes, paper.simulated or bool(model and model.card.simulated)
    )
    return Plate(figure, table, f"{name} against the direction of the test.{words}{left_out}{paper.scope()}")


def _parity(paper: PaperData, name: str, model: Model, target: str) -> Plate:
    table, (words, notes) = _held_out(paper, model, target), _about(model, target)
    table.insert(1, "alloy", table["condition"].map(paper.conditions.alloy).astype("str").fillna(""))
    caption = (
        f"Predicted against measured {name}. Each point is a condition in one test, predicted by a fit that had not "
        "seen it."
    )
    caption += (" Bars are 90% intervals, averaged over its maps." if table["low"].notna().any() else "") + words
    figure = properties.parity(table, column_heading(name), notes, paper.simulated or model.card.simulated)
    return Plate(figure, table, caption)
