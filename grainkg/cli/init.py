import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import GRAPH_HELP, AsJson
from grainkg.cli.output import print_json, print_line


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder for the new study.")],
    graph: Annotated[str, typer.Option(metavar="local|off|URI", help=GRAPH_HELP)] = "local",
    simulated: Annotated[bool, typer.Option("--simulated", help="Mark all its results as simulated.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a study: a folder for maps, tests and models."""
    study = grainkg.Study.create(folder, graph, simulated=simulated)
    if as_json:
        print_json(study.status())
    else:
        quoted = subprocess.list2cmdline([folder]) if sys.platform == "win32" else shlex.quote(str(folder))
        print_line(f"Made the study {study.path}. Its settings are in grainkg.toml.")
        print_line(f"Next: grainkg ingest MAPS --sheet FILE --study {quoted}")
        print_line("A sheet with no maps will do too. `grainkg template FILE.csv` writes an empty one.")
