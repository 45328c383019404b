"""The command line: a thin file for each command, which imports what it needs only when it runs."""

import gc
import logging
import sys
from typing import Annotated

import typer

import grainkg
from grainkg.cli import (
    compare,
    conditions,
    crop,
    dashboard,
    demo,
    explain,
    export,
    grains,
    graph,
    handover,
    ingest,
    init,
    materials,
    models,
    notices,
    predict,
    query,
    remove,
    repair,
    report,
    retrain,
    robustness,
    similar,
    simulate,
    status,
    suggest,
    template,
    train,
)
from grainkg.cli.output import StderrHandler
from grainkg_kg.errors import GrainKGError, error_message

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in (
    demo.demo,
    grains.grains,
    init.init,
    template.template,
    ingest.ingest,
    crop.crop,
    remove.remove,
    status.status,
    repair.repair,
    notices.notices,
    conditions.conditions,
    robustness.robustness,
    similar.similar,
    export.export,
    report.report,
    dashboard.dashboard,
    query.query,
    simulate.simulate,
    materials.materials,
    handover.handover,
    train.train,
    predict.predict,
    explain.explain,
    retrain.retrain,
    models.models,
    compare.compare,
    suggest.suggest,
):
    app.command()(_command)
app.add_typer(graph.app, name="graph")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(grainkg.__version__)
        raise typer.Exit


@app.callback()
def _grainkg(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """From EBSD maps to a knowledge graph of grains, and to property predictions.

    New here? Try `grainkg demo demo-study`.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. A user's mistake gives one message and exit code 1, with no traceback."""
    gc.set_threshold(100_000)  # imports make many objects and no garbage, and looking for it slows the start
    log, handler = logging.getLogger("grainkg"), StderrHandler(logging.INFO)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="grainkg")
    except (GrainKGError, OSError) as error:
        log.error("%s", error_message(error))
        sys.exit(1)
    finally:
        log.removeHandler(handler)
