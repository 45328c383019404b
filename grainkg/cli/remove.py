from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import print_json, print_line
from grainkg_kg.errors import listed


def remove(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="Samples, sheets such as tests.csv, or columns given to grains."),
    ],
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Take samples or sheets out of the study.

    They leave its graph too. The files that they came from are not deleted.
    """
    grainkg.Study(study).remove(*names)
    if as_json:
        print_json({"removed": names})
    else:
        print_line(f"Removed {listed(names)}.")
