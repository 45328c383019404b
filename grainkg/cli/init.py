import shlex
from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson
from grainkg.cli.output import print_json, say


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    graph: Annotated[str, typer.Option(metavar="local|off|URI", help="Where its Neo4j runs.")] = "local",
    simulated: Annotated[bool, typer.Option("--simulated", help="Mark all its results as simulated.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a study."""
    study = grainkg.Study.create(folder, graph, simulated=simulated)
    if as_json:
        print_json(study.status())
    else:
        say(f"Made the study {study.path}. Its settings are in grainkg.toml.")
        say(f"Next: grainkg ingest MAPS --sheet FILE --study {shlex.quote(str(folder))}")
        say("A sheet with no maps will do too. `grainkg template FILE.csv` writes an empty one.")
