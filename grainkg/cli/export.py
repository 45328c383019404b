from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, Formats, Samples, StudyPath
from grainkg.cli.output import print_json, print_line
from grainkg_kg.errors import counted


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write to.")],
    sample: Samples = None,
    formats: Formats = "csv,png",
    traces: Annotated[bool, typer.Option("--traces", help="Also draw the twin planes' traces.")] = False,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Write each sample's tables and figures to a folder.

    A table of all the samples' descriptors is written too. To write only some samples, name them with --sample.
    """
    files = grainkg.Study(study).export(folder, sample, formats, traces=traces)
    if as_json:
        print_json({"files": list(map(str, files))})
    else:
        print_line(f"Wrote {counted(len(files), 'file')} to {folder}.")
