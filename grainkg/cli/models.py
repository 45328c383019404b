from pathlib import Path
from typing import Annotated, Literal

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import SIMULATED, print_json, print_line, print_table
from grainkg_kg.errors import GrainKGError


def models(
    action: Annotated[Literal["list", "pin", "unpin", "rollback"], typer.Argument()] = "list",
    version: Annotated[int | None, typer.Argument(help="The model to pin. Default: the current one.")] = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """List the study's models, pin one, or go back to the one before."""
    versions = grainkg.Study(study).models
    if version is not None and action != "pin":
        raise GrainKGError(f"only `pin` takes a version. To use model {version}: grainkg models pin {version}")
    if action == "pin":
        versions.pin(version)
    elif action != "list":
        (versions.unpin if action == "unpin" else versions.roll_back)()
    rows = versions.table().to_dict("records")
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, {str(key): str(key).replace("_", " ") for key in rows[0] if key != "simulated"})
        if any(row["simulated"] for row in rows):
            print_line(SIMULATED)
    else:
        print_line("The study has no model yet. Train one with `grainkg train --target COLUMN`.")
