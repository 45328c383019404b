from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import grainkg
from grainkg.cli.options import AsJson, Paths, PhaseName, Scheduler, SliceSpacing, StudyPath
from grainkg.cli.output import HOW_TO_ACCEPT, print_join, print_json, print_line
from grainkg_kg.errors import counted, listed


def ingest(
    paths: Paths = None,
    sheet: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A workbook or CSV file of tests, or a stress-strain curve. Repeat it for several."
        ),
    ] = None,
    phase: PhaseName = None,
    slice_um: SliceSpacing = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let a file replace a sample or a sheet that came from another file.")
    ] = False,
    scheduler: Scheduler = None,
    study: StudyPath = Path(),
    as_json: AsJson = False,
) -> None:
    """Add maps, grain tables and sheets to the study.

    Stored samples are redone if grainkg.toml has changed, or if an earlier grainkg made them. To do only that, name
    no files.
    """
    with grainkg.cluster(scheduler):
        report = grainkg.Study(study).ingest(*paths or [], sheet=sheet, phase=phase, slice_um=slice_um, replace=replace)
    if as_json:
        print_json(asdict(report))
    else:
        outcomes = {outcome: getattr(report, outcome) for outcome in ("added", "replaced", "redone", "unchanged")}
        for outcome, names in outcomes.items():
            if names:
                print_line(f"{outcome.capitalize()} ({len(names)}): {listed(names, 8)}")
        _print_changes(report.analysis, report.changes)
        for path, outcome in report.sheets.items():
            print_line(f"Sheet {path}: {outcome}.")
        if not (any(outcomes.values()) or sheet or report.failed):
            print_line("Nothing to do. Name maps or folders, or give a --sheet.")
        print_join(report.columns if sheet else {}, report.rows_without_sample, report.samples_without_row)
        if report.notices:
            print_line(HOW_TO_ACCEPT)
    if report.failed:
        raise typer.Exit(1)


def _print_changes(analysis: str | None, changes: dict[str, dict[str, list[object]]]) -> None:
    """Print a line for each descriptor that changed, with the sample where it moved most."""

    def shift(change: list[object]) -> float:
        old, new = change
        return abs(new - old) if isinstance(old, int | float) and isinstance(new, int | float) else 0

    if analysis:
        print_line(analysis)
    for name in dict.fromkeys(name for changed in changes.values() for name in changed):
        moved = {sample: changed[name] for sample, changed in changes.items() if name in changed}
        sample = max(moved, key=lambda sample: shift(moved[sample]))
        old, new = (f"{value:.4g}" if isinstance(value, float) else repr(value) for value in moved[sample])
        print_line(f"  {name} changed in {counted(len(moved), 'sample')}: in {sample} from {old} to {new}.")
