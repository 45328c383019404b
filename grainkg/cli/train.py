from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import (
    AsJson,
    DeviceName,
    Group,
    Parameters,
    Scheduler,
    Seed,
    StudyPath,
    parse_names,
    parse_parameters,
)
from grainkg.cli.output import SIMULATED, print_json, print_line, print_table
from grainkg_kg.errors import listed
from grainkg_learning.models.networks.ranks import Ranks

_SCORES = {
    "target": "target",
    "split": "held out",
    "model": "model",
    "r2": "R²",
    "explained_variance": "explained variance",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "mape_pct": "MAPE %",
    "coverage_pct": "in 90% interval",
}
_STRENGTHS = {"alloy": "alloy", "family": "family", "diameter_um": "d (µm)", "crss_MPa": "CRSS", "low": "90% low"}
_STRENGTHS |= {"high": "90% high", "fixed": "fixed by the tests", "best_test": "best further test"}
_MOST_STRENGTHS = 40


def train(
    target: Annotated[
        list[str], typer.Option(metavar="COL", help="A column of the sheet, or of the grains. May be repeated.")
    ],
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="physics, hggat-sym, hggat, ridge; for tables: table, stack, catboost, ..."),
    ] = "auto",
    baselines: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="The models to score beside it and the mean, or `none`.")
    ] = None,
    inputs: Annotated[
        str | None,
        typer.Option(metavar="COL,...", help="Default: composition, processing and, for tables, microstructure."),
    ] = None,
    select: Annotated[str | None, typer.Option(metavar="CYPHER", help="The samples or grains to train on.")] = None,
    parameters: Parameters = None,
    group: Group = None,
    split: Annotated[
        str | None, typer.Option(metavar="COL", help="Rows marked `train` train; each other value is a test set.")
    ] = None,
    seed: Seed = 0,
    epochs: Annotated[int, typer.Option(metavar="N", help="Stop here at the latest.")] = 300,
    device: DeviceName = None,
    scheduler: Scheduler = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Validate, fit and save a model."""
    with grainkg.cluster(scheduler):
        trained = grainkg.Study(study).train(
            *target,
            model=model,
            baselines=parse_names(baselines),
            inputs=parse_names(inputs),
            select=select,
            parameters=parse_parameters(parameters, select),
            group=group,
            split=split,
            device=device,
            seed=seed,
            epochs=epochs,
        )
    if Ranks.of_process().rank:  # under torchrun, the first process reports
        return
    if as_json:
        print_json(training_report(trained))
    else:
        print_training(trained)


def training_report(model: "grainkg.Model") -> dict[str, object]:
    """Return what `train --json` prints."""
    about = {key: model.card[key] for key in ("left_out", "conditions", "simulated", "scores", "notes", "calibration")}
    return {"model": model.card.name, "version": model.version, "samples": _samples(model), **about}


def _samples(model: "grainkg.Model") -> list[str]:
    """Name the maps that a model used or, if it used none, the specimens of its rows."""
    fingerprints = model.card.samples
    return [name for name in fingerprints if fingerprints[name]] or list(fingerprints)


def print_training(model: "grainkg.Model") -> None:
    """Print a model's scores and notes."""
    card = model.card
    used = dict.fromkeys(spec.name for target in card.targets for spec in card.inputs_used(target))
    inputs = f", with the inputs {listed(used)}" if used else ""
    print_line(f"{card.name} on {len(_samples(model))} samples of {card.conditions} independent conditions{inputs}.")
    print_table(card["scores"], _SCORES | ({"auc": "AUC"} if any(score.auc for score in card.scores) else {}))
    if card.calibration:
        print_line("\nThe calibrated strengths in MPa, at each alloy's mean grain size:")
        rows = [row | {"fixed": "yes" if row["fixed"] else "no"} for row in card["calibration"]["strengths"]]
        print_table(rows[:_MOST_STRENGTHS], _STRENGTHS)
        print_line(f"--json has all {len(rows)}.\n" if len(rows) > _MOST_STRENGTHS else "")
    for note in card.notes:
        print_line(note)
    if card.simulated:
        print_line(SIMULATED)
    print_line(f"Saved as model {model.version}, in {model.path}.")
