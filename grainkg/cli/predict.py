import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import grainkg
from grainkg.cli.options import (
    AsJson,
    DeviceName,
    Formats,
    InputSheet,
    Out,
    Paths,
    PhaseName,
    Samples,
    SliceSpacing,
    StudyPath,
    Version,
)
from grainkg.cli.output import log_warnings, print_extrapolations, print_json, print_line, print_table
from grainkg_kg.errors import GrainKGError, listed

if TYPE_CHECKING:
    import pandas as pd

ModelFolder = Annotated[
    Path | None, typer.Option("--model", metavar="DIR", help="A model's folder, to use it without its study.")
]


Targets = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COL", help="Answer for this target, by its newest model. May be repeated."),
]


def open_models(
    study: Path, version: int | None, folder: Path | None, targets: list[str] | None
) -> list[tuple["grainkg.Model", list[str]]]:
    """Open the models that the options name, each with the targets that it is to answer for."""
    if folder and version:
        raise GrainKGError("give either --model or --version, not both")
    if not (folder or version is not None):
        return grainkg.Study(study).models.answering(targets)
    model = grainkg.Model(folder) if folder else grainkg.Study(study).model(version)
    known = {name.casefold(): name for name in model.card.targets}
    if lacking := [name for name in targets or [] if name.casefold() not in known]:
        raise GrainKGError(f"that model does not predict {listed(lacking)}. Its targets are: {listed(known.values())}")
    return [(model, [known[name.casefold()] for name in targets or known])]


def predict(
    paths: Paths = None,
    target: Targets = None,
    load: Annotated[
        list[str] | None, typer.Option(metavar="DIR", help="Such as 30 or 'ND compression'. Default: those tested.")
    ] = None,
    sample: Samples = None,
    sheet: InputSheet = None,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    out: Out = None,
    formats: Formats = "csv,png",
    version: Version = None,
    model_folder: ModelFolder = None,
    device: DeviceName = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Predict each target with its newest model.

    With no PATH, it predicts for the study's own samples; a table model, for each row of --sheet.
    """
    models, rows, failed = open_models(study, version, model_folder, target), [], False
    options: dict[str, Any] = {"samples": sample, "sheet": sheet, "phase": phase, "slice_um": slice_um, "loads": load}
    for model, targets in models:
        folder = out and (out if len(models) == 1 else out / f"model {model.version}")
        table = model.predict(*paths or [], out=folder, formats=formats, **options)
        failed |= bool(table.attrs["failed"])
        table = table[table["target"].isin(targets)]
        if as_json:
            rows += table.to_dict("records")
        else:
            if len(models) > 1:
                print_line(repr(model))
            if "grain" in table:
                _print_by_sample(table, folder)
            else:
                print_predictions(table.to_dict("records"))
        log_warnings(model.card.doubts)
        of_study = not paths and not (model.is_table and sheet)
        if of_study and (fitted := [name for name in table["sample"].unique() if name in model.card.samples]):
            log_warnings([f"The model was fitted on {listed(fitted, 4)}, so those values are no test of it."])
    if as_json:
        print_json(rows)
    if failed:
        raise typer.Exit(1)


def _print_by_sample(table: "pd.DataFrame", out: Path | None) -> None:
    """Print a line for each sample of a prediction for each grain."""
    values = table.groupby(["sample", "target"], sort=False)["value"]
    print_table(values.agg(grains="size", mean="mean", lowest="min", highest="max").reset_index().to_dict("records"))
    print_extrapolations(zip(table["sample"], table["outside"], strict=True))
    print_line(f"Each grain's value and the maps are in {out}." if out else "For each grain's value, give --out DIR.")
    if table["simulated"].any():
        print_line("The model was trained on simulated data.")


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
