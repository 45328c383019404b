import math
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, InputSheet, Paths, PhaseName, Samples, SliceSpacing, StudyPath, Version
from grainkg.cli.output import log_warnings, print_extrapolations, print_json, print_line, print_table
from grainkg_kg.errors import GrainKGError, listed

ModelFolder = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A model's folder, to use it without its study.")
]


def open_model(study: Path, version: int | None, folder: Path | None) -> "grainkg.Model":
    """Open the model that the options name."""
    if folder and version:
        raise GrainKGError("give either --model or --version, not both")
    return grainkg.Model(folder) if folder else grainkg.Study(study).model(version)


def predict(
    paths: Paths = None,
    sample: Samples = None,
    sheet: InputSheet = None,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    version: Version = None,
    model_folder: ModelFolder = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Predict with the current model.

    With no PATH, it predicts for the study's own samples; a table model, for each row of --sheet.
    """
    model = open_model(study, version, model_folder)
    table = model.predict(*paths or [], samples=sample, sheet=sheet, phase=phase, slice_um=slice_um)
    (print_json if as_json else print_predictions)(table.to_dict("records"))
    log_warnings(model.card.doubts)
    of_study = not paths and not (model.is_table and sheet)
    if of_study and (fitted := [name for name in table["sample"].unique() if name in model.card.samples]):
        log_warnings([f"The model was fitted on {listed(fitted, 4)}, so those values are no test of it."])
    if table.attrs["failed"]:
        raise typer.Exit(1)


def print_predictions(rows: list[dict[Any, Any]]) -> None:
    """Print predictions as a table, without the columns that say nothing."""
    from grainkg_kg.sheet.vocabulary.elements import ELEMENTS

    names = {"low": "90% low", "high": "90% high"}
    hidden = [key for key in rows[0] if key.lower() in ELEMENTS and not any(row[key] for row in rows)]
    hidden += [key for key in ("condition", "direction") if not any(isinstance(row[key], str) for row in rows)]
    hidden += ["outside", "simulated", "map_value"]
    shown = rows
    if any(row["maps"] > 1 for row in rows):  # a condition's maps all have its value, so it is shown once
        hidden.append("sample")
        shown = [
            row | {"condition": row["condition"] if isinstance(row["condition"], str) else row["sample"]}
            for row in rows
        ]
        shown = list({repr([value for key, value in row.items() if key not in hidden]): row for row in shown}.values())
    else:
        hidden.append("maps")
        if all(row["condition"] == row["sample"] for row in rows):
            hidden.append("condition")
    print_table(shown, {key: names.get(key, key) for key in rows[0] if key not in hidden})
    if any(math.isnan(row["low"]) for row in rows):
        print_line("There were too few independent conditions for an interval: it takes nine.")
    print_extrapolations((row["sample"], row["outside"]) for row in rows)
    if rows[0]["simulated"]:
        print_line("The model was trained on simulated data.")
