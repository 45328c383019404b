from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg
from grainkg.cli.options import GRAPH_HELP, AsJson, StudyPath
from grainkg.cli.output import print_fields, print_json

app = typer.Typer(help="Manage the Neo4j database that holds the study's graph.", no_args_is_help=True)


def _show(fields: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(fields)
    else:
        print_fields(fields)


@app.command()
def start(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Start the local server, fetching it if need be, and bring it up to date."""
    graph = grainkg.Study(study).graph
    graph.sync()
    _show(graph.status(), as_json)


@app.command()
def stop(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Stop the local server."""
    _show({"stopped": grainkg.Study(study).graph.stop()}, as_json)


@app.command()
def status(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Show where the graph is, and whether it answers. It starts nothing."""
    _show(grainkg.Study(study).graph.status(), as_json)


@app.command()
def sync(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Bring the graph up to date with the study's folder."""
    report = grainkg.Study(study).graph.sync()
    _show({"loaded": len(report.loaded), "removed": len(report.removed)}, as_json)


@app.command()
def use(
    where: Annotated[str, typer.Argument(metavar="local|off|URI", help=GRAPH_HELP)],
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Change where the study's graph is kept."""
    grainkg.Study(study).graph.use(where)
    _show({"graph": where}, as_json)
