from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, ConditionNames, DeviceName, Samples, StudyPath, Subset, Version
from grainkg.cli.output import print_json, print_line


def report(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write, whose name ends in .html.")],
    sample: Samples = None,
    version: Version = None,
    condition: ConditionNames = None,
    subset: Subset = None,
    device: DeviceName = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Write a report of the study as one HTML file.

    It has the paper set, the model's scores and explanations, and the methods. --sample names the samples to show in
    detail. By default they are those with the finest and the coarsest grains.
    """
    path = grainkg.Study(study).report(file, version, sample, conditions=condition, subset=subset)
    if as_json:
        print_json({"file": str(path)})
    else:
        print_line(f"Wrote {path}.")
