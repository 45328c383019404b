from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import print_fields, print_json

if TYPE_CHECKING:
    from grainkg.graph import StudyGraph

app = typer.Typer(help="Start, stop, inspect or update the study's Neo4j.", no_args_is_help=True)


def _graph(study: Path) -> "StudyGraph":
    return grainkg.Study(study).graph


def _show(fields: dict[str, Any], as_json: bool) -> None:
    (print_json if as_json else print_fields)(fields)


@app.command()
def start(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Start the local server, fetching it if need be, and bring it up to date."""
    graph = _graph(study)
    graph.sync()
    _show(graph.status(), as_json)


@app.command()
def stop(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Stop the local server."""
    _show({"stopped": _graph(study).stop()}, as_json)


@app.command()
def status(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Show where the graph is, and whether it answers. It starts nothing."""
    _show(_graph(study).status(), as_json)


@app.command()
def sync(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Bring the graph up to date with the study's folder."""
    _show({outcome: len(names) for outcome, names in asdict(_graph(study).sync()).items()}, as_json)


@app.command()
def use(
    where: Annotated[str, typer.Argument(metavar="local|off|URI")], study: StudyPath = Path(), as_json: AsJson = False
) -> None:
    """Change where the study's graph is kept."""
    _graph(study).use(where)
    _show({"graph": where}, as_json)
