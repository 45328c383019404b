"""Options that several commands share."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import grainkg_cypher as cypher
from grainkg_kg.errors import GrainKGError

StudyPath = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Paths = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help="Maps, grain tables, or folders that hold them.")
]
PhaseName = Annotated[
    str | None,
    typer.Option(
        "--phase",
        metavar="NAME",
        help="A material (Mg) or Laue class (m-3m), for files that state none. Mg:a* sets the crystal frame.",
    ),
]
SliceSpacing = Annotated[
    float | None,
    typer.Option("--slice-um", metavar="UM", help="The spacing of slices. With it, a folder is one 3D map."),
]
Samples = Annotated[
    list[str] | None, typer.Option("--sample", metavar="NAME", help="A sample of the study. May be repeated.")
]
InputSheet = Annotated[
    Path | None, typer.Option("--sheet", metavar="FILE", help="The model's inputs for these samples.")
]
Version = Annotated[int | None, typer.Option("--version", metavar="N", help="An earlier model.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Write tables and figures here.")]
Group = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="What stays together. Default: condition; for tables, composition."),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster, such as tcp://head:8786."),
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Seeds the folds and the fits.")]
Formats = Annotated[str, typer.Option("--format", metavar="EXT,...", help="Any of csv, parquet, png, svg and pdf.")]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="K=V", help="A value for $K in the Cypher: JSON if it reads as such, else text."),
]


def parse_names(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",") if name.strip()] if text else None


def parse_parameters(pairs: list[str] | None, query: str | None) -> dict[str, Any]:
    """A named query knows which of its parameters are text, so that a sample called 1.10 keeps its name."""
    named = cypher.named_queries().get(query or "")
    parameters: dict[str, Any] = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not (equals and (key := key.strip().removeprefix("$"))):
            raise GrainKGError(f"--param takes NAME=VALUE, not {pair!r}")
        parameters[key] = text
        if not (named and isinstance(named.defaults.get(key), str)):
            with suppress(ValueError):
                parameters[key] = json.loads(text)
    return parameters
