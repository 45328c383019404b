from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, Formats, Group, Out, Scheduler, Seed, StudyPath, parse_names
from grainkg.cli.output import print_json, print_notes, print_table

_SCORES = {"descriptors": "descriptors", "model": "model", "r2": "R²", "r2_sd": "±", "rmse": "RMSE", "rmse_sd": "±"}


def compare(
    target: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    models: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="Default: the formability paper's ten, and stack.")
    ] = None,
    inputs: Annotated[
        str | None, typer.Option(metavar="COL,...", help="Default: composition, processing and microstructure.")
    ] = None,
    group: Group = None,
    protocol: Annotated[
        str, typer.Option(metavar="grouped|paper", help="paper: a random 4:1 split and a 10-fold grid search.")
    ] = "grouped",
    seed: Seed = 0,
    out: Out = None,
    formats: Formats = "csv,png",
    scheduler: Scheduler = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Compare the table models on growing sets of descriptors."""
    with grainkg.cluster(scheduler):
        comparison = grainkg.Study(study).compare(
            target,
            models=parse_names(models),
            inputs=parse_names(inputs),
            group=group,
            protocol=protocol,
            seed=seed,
            out=out,
            formats=formats,
        )
    if as_json:
        about = {key: getattr(comparison, key) for key in ("target", "protocol", "notes", "simulated")}
        print_json(
            about | {"scores": comparison.scores.to_dict("records"), "correlation": comparison.correlation.to_dict()}
        )
        return
    sets = comparison.scores.groupby("descriptors", sort=False)
    print_table(
        [row for _, of_set in sets for row in of_set.sort_values("rmse").to_dict("records")], _SCORES | {"mae": "MAE"}
    )
    print_notes(comparison.notes, comparison.simulated, out)
