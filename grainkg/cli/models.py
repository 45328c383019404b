import re
from pathlib import Path
from typing import Annotated, Literal

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import SIMULATED, print_json, print_line, print_table
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.progress import log


def models(
    action: Annotated[Literal["list", "pin", "unpin", "rollback", "delete"], typer.Argument()] = "list",
    numbers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[N]...", help="The model to pin, or those to delete, such as 3 7 10-40."),
    ] = None,
    unused: Annotated[bool, typer.Option("--unused", help="Delete every model that answers for no target.")] = False,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """List the study's models, pin one, go back to the one before, or delete some."""
    versions = grainkg.Study(study).models
    named = [version for text in numbers or [] for version in _parse_range(text)]
    if named and action not in ("pin", "delete"):
        raise GrainKGError(f"`{action}` takes no version. To use model {named[0]}: grainkg models pin {named[0]}")
    if (unused and action != "delete") or (action == "pin" and len(named) > 1):
        raise GrainKGError("only `delete` takes several versions, or --unused")
    if action == "delete":
        if not (named or unused):
            raise GrainKGError("name the models to delete, or give --unused")
        log.info("Deleted: %s.", listed(versions.delete(*named, unused=unused)) or "none")
    elif action == "pin":
        versions.pin(*named)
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


def _parse_range(text: str) -> range:
    if not (match := re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", text)):
        raise GrainKGError(f"{text!r} is not a model's number, or a range such as 10-40")
    return range(int(match[1]), int(match[2] or match[1]) + 1)
