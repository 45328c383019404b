"""What each kind of job does. Run as `python -m grainkg_dashboard.services.tasks STUDY KIND`."""

import shutil
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from grainkg.study import Study
from grainkg_dashboard.services import jobs, uploads
from grainkg_dashboard.services.jobs import ARCHIVE, REPORT, RESULT
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.results import Result, save_result

Outcome = dict[str, Any]


def ingest(study: Study, files: Path, **options: Any) -> Outcome:
    """Take in the uploads that are waiting."""
    return asdict(uploads.ingest_waiting(study, files, **options))


def redo(study: Study, files: Path, recipe: dict[str, Any], frame: dict[str, Any]) -> Outcome:
    """Set the recipe and the frame, and find all the grains again."""
    return asdict(study.configure(Recipe(**recipe), Frame(**frame)))


def repair(study: Study, files: Path) -> Outcome:
    """Mend the damaged files."""
    return asdict(study.repair())


def train(study: Study, files: Path, targets: list[str], **options: Any) -> Outcome:
    """Train a model, and give its version."""
    return {"version": study.train(*targets, **options).version}


def simulate(study: Study, files: Path, **options: Any) -> Outcome:
    """Simulate a test of the maps and conditions."""
    result = study.simulate(**options)
    return _saved(_Simulated(result), files, result.notes)


def robustness(study: Study, files: Path, **options: Any) -> Outcome:
    """Redo the conditions under other recipes."""
    return _saved(result := study.robustness(**options), files, result.notes)


def suggest(study: Study, files: Path, **options: Any) -> Outcome:
    """Rank alloys that have not been made."""
    return _saved(result := study.suggest(**options), files, result.notes) | {"unit": result.unit}


def report(study: Study, files: Path, **options: Any) -> Outcome:
    """Write the report."""
    study.report(files / REPORT, **options)
    return {}


def export(study: Study, files: Path, with_samples: bool, formats: list[str], **options: Any) -> Outcome:
    """Pack the paper set, and perhaps each sample's files, in one archive."""
    write = study.export if with_samples else study.export_paper
    written = write(folder := files / "export", formats=formats, **options)
    shutil.make_archive(str(files / Path(ARCHIVE).stem), "zip", folder)
    shutil.rmtree(folder)
    return {"files": len(written)}


class _Simulated:
    """A simulation's tables and figures, which are marked as simulated whatever the study's data are."""

    simulated = True

    def __init__(self, result: Any) -> None:
        self.tables, self.figures = result.tables, result.figures


def _saved(result: Result, files: Path, notes: list[str]) -> Outcome:
    save_result(result, files, RESULT, ["parquet", "png", "pdf"])
    return {"notes": notes}


TASKS: dict[str, Any] = {
    task.__name__: task for task in (ingest, redo, repair, train, simulate, robustness, suggest, report, export)
}

if __name__ == "__main__":
    path, kind = Path(sys.argv[1]), sys.argv[2]
    jobs.carry_out(path, kind, partial(TASKS[kind], Study(path), jobs.files_of(path, kind)))
