from dataclasses import asdict
from pathlib import Path

import typer

import grainkg
from grainkg.cli.options import AsJson, StudyPath
from grainkg.cli.output import print_json, print_line


def repair(study: StudyPath = Path(), as_json: AsJson = False) -> None:
    """Check every stored file, and mend those that are damaged.

    Nothing is deleted: what cannot be used is moved to the study's folder `damaged`. The exit code is 1 if something
    has to be given to the study again.
    """
    report = grainkg.Study(study).repair()
    if as_json:
        print_json(asdict(report))
    else:
        for sentence in [*report.mended, *report.lost] or ["Every stored file is sound."]:
            print_line(sentence)
    if report.lost:
        raise typer.Exit(1)
