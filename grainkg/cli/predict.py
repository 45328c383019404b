import math
from pathlib import Path
from typing import Any

import typer

import grainkg
from grainkg.cli.options import AsJson, InputSheet, Paths, PhaseName, Samples, SliceSpacing, StudyPath, Version
from grainkg.cli.output import print_json, print_outside, print_table, say


def predict(
    paths: Paths = None,
    sample: Samples = None,
    sheet: InputSheet = None,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    version: Version = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Predict with the current model.

    With no PATH, it predicts for the study's own samples; a table model, for each row of --sheet.
    """
    table = (
        grainkg.Study(study)
        .model(version)
        .predict(*paths or [], samples=sample, sheet=sheet, phase=phase, slice_um=slice_um)
    )
    (print_json if as_json else print_predictions)(table.to_dict("records"))
    if table.attrs["failed"]:
        raise typer.Exit(1)


def print_predictions(rows: list[dict[Any, Any]]) -> None:
    from kg.sheet.elements import ELEMENTS

    names = {"low": "90% low", "high": "90% high"}
    absent = [key for key in rows[0] if key.lower() in ELEMENTS and not any(row[key] for row in rows)]
    print_table(rows, {key: names.get(key, key) for key in rows[0] if key not in ("outside", "simulated", *absent)})
    if any(math.isnan(row["low"]) for row in rows):
        say("There were too few independent conditions for an interval: it takes nine.")
    print_outside((row["sample"], row["outside"]) for row in rows)
    if rows[0]["simulated"]:
        say("The model was trained on simulated data.")
