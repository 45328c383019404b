"""Options that several commands share."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg_cypher as cypher
from grainkg_kg._runtime.device import using_device
from grainkg_kg.errors import GrainKGError

GRAPH_HELP = "Where the graph is kept: local (grainkg runs Neo4j itself), off, or the bolt:// address of a server."
EXPORT_FORMATS_HELP = "Write any of csv, parquet, xlsx, png, svg and pdf, and the cleaned map as ctf, ang or tesr."

StudyPath = Annotated[
    Path, typer.Option("--study", metavar="DIR", help="The study's folder. By default it is the current one.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, for other programs.")]
Paths = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help="Maps, grain tables, or folders that hold them.")
]
PhaseName = Annotated[
    str | None,
    typer.Option(
        "--phase",
        metavar="NAME",
        help="The material (Mg) or Laue class (m-3m), for files that state none. Write Mg:a* if x is along a*.",
    ),
]
SliceSpacing = Annotated[
    float | None,
    typer.Option("--slice-um", metavar="UM", help="Read a folder as one 3D map, with slices this many µm apart."),
]
Samples = Annotated[
    list[str] | None, typer.Option("--sample", metavar="NAME", help="A sample of the study. Repeat it to name several.")
]
ConditionNames = Annotated[
    list[str] | None,
    typer.Option("--condition", metavar="NAME", help="A condition to show. Repeat it to set several side by side."),
]
Subset = Annotated[
    str | None,
    typer.Option(
        "--subset",
        metavar="WHICH",
        help="Count only these grains: recrystallised, deformed, twins, a phase, a component, or 'diameter_um > 10'.",
    ),
]
InputSheet = Annotated[
    Path | None, typer.Option("--sheet", metavar="FILE", help="A sheet with the model's inputs, such as composition.")
]
Version = Annotated[int | None, typer.Option("--version", metavar="N", help="Use this model, not the current one.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Write tables and figures to this folder.")]
Group = Annotated[
    str | None,
    typer.Option(
        "--group",
        metavar="COL",
        help="Hold out together, in validation, the rows that agree in this column. "
        "By default that is the condition, or for a table model the composition.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster, such as tcp://head:8786."),
]


def _use_device(context: typer.Context, name: str | None) -> str | None:
    if name:
        context.with_resource(using_device(name))
    return name


DeviceName = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="auto|cpu|cuda",
        callback=_use_device,
        help="Where networks run. Default: the variable GRAINKG_DEVICE, or else the study's `device`.",
    ),
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The random seed of the folds and the fits.")]
Formats = Annotated[
    str, typer.Option("--format", metavar="EXT,...", help="Write any of csv, parquet, png, svg and pdf.")
]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="K=V", help="Set the query's parameter $K to V: a number, text or JSON."),
]


def parse_names(text: str | None) -> list[str] | None:
    """Split names that are parted by commas, or return None if there is no text."""
    return [name.strip() for name in text.split(",") if name.strip()] if text else None


def parse_parameters(pairs: list[str] | None, query: str | None) -> dict[str, Any]:
    """Parse `--param` options. A named query's text parameters stay text, so a sample called 1.10 keeps its name."""
    named = cypher.named_queries().get(query or "")
    parameters: dict[str, Any] = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        key = key.strip().removeprefix("$")
        if not (equals and key):
            raise GrainKGError(f"--param takes NAME=VALUE, not {pair!r}")
        parameters[key] = text
        if not (named and isinstance(named.defaults.get(key), str)):
            with suppress(ValueError):
                parameters[key] = json.loads(text)
    return parameters
