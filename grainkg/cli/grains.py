from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, PhaseName
from grainkg.cli.output import print_fields, print_json, say
from kg.errors import naming


def grains(
    path: Annotated[Path, typer.Argument(metavar="MAP")],
    threshold: Annotated[float, typer.Option(metavar="DEG", help="The misorientation that parts two grains.")] = 10,
    raw: Annotated[bool, typer.Option("--raw", help="No filling and no minimum size.")] = False,
    phase: PhaseName = None,
    as_json: AsJson = False,
) -> None:
    """Analyse one map, with no study."""
    recipe = grainkg.Recipe.raw(threshold) if raw else grainkg.Recipe(threshold_deg=threshold)
    ebsd = grainkg.read_map(path, phase)
    with naming(path):
        summary = grainkg.summarise(grainkg.reconstruct(ebsd, recipe))
    if as_json:
        print_json(summary)
    else:
        say(repr(ebsd))
        print_fields(summary)
