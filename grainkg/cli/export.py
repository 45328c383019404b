from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import EXPORT_FORMATS_HELP, AsJson, ConditionNames, Samples, StudyPath, Subset
from grainkg.cli.output import print_json, print_line
from grainkg_kg.errors import GrainKGError, counted


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write to.")],
    paper: Annotated[
        bool, typer.Option("--paper", help="Write only the paper set, and nothing for each sample.")
    ] = False,
    sample: Samples = None,
    condition: ConditionNames = None,
    subset: Subset = None,
    formats: Annotated[str, typer.Option("--format", metavar="EXT,...", help=EXPORT_FORMATS_HELP)] = "csv,png",
    traces: Annotated[bool, typer.Option("--traces", help="Also draw the twin planes' traces.")] = False,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Write the paper set, and each sample's tables, figures or cleaned map.

    The paper set goes in DIR/paper. It has the conditions side by side as vector figures, the CSV behind each, their
    captions, the methods text, and the tables as one workbook. With --sample, only those samples are written.
    """
    if paper and (sample or traces):
        raise GrainKGError("--paper is of conditions, so it takes --condition, and neither --sample nor --traces")
    opened = grainkg.Study(study)
    if paper:
        files = opened.export_paper(folder / "paper", formats, conditions=condition, subset=subset)
    else:
        files = opened.export(folder, sample, formats, traces=traces, conditions=condition, subset=subset)
    if as_json:
        print_json({"files": list(map(str, files))})
        return
    print_line(f"Wrote {counted(len(files), 'file')} to {folder}.")
    if any(file.parent == folder / "paper" for file in files):
        print_line(f"The paper set is in {folder / 'paper'}.")
