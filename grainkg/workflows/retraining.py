"""Repeating a study's training jobs when its data have changed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import Timeout

from grainkg.model import Model
from grainkg_kg._runtime.files import append_line
from grainkg_kg.errors import DiskFull, GrainKGError, described, listed
from grainkg_kg.progress import log
from grainkg_kg.study.arrivals import unsettled
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.redoing import outdated
from grainkg_kg.study.registry import Registry

if TYPE_CHECKING:
    from grainkg.study import Study
    from grainkg_learning.model import FittedModel
    from grainkg_learning.promotion import Trial

LOG = "retrain.log"


@dataclass
class RetrainReport:
    """`busy` means that another run was at work, so this one did nothing."""

    trained: bool = False
    promoted: bool = False
    busy: bool = False
    ingested: list[str] = field(default_factory=list)
    jobs: list[dict[str, Any]] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def retrain(
    study: "Study", folder: StudyFolder, paths: Sequence[Path], sheet: Path | None, phase: str | None, settle: float
) -> RetrainReport:
    """Every run that is not killed leaves one line in the log, if there is room for it."""
    report, started = RetrainReport(), datetime.now(UTC).isoformat(timespec="seconds")
    try:
        with folder.locked("retrain", wait=False):
            records = folder.records()
            if paths or sheet or outdated(records, folder.settings, folder.sheet(list(records))):
                _take_in(study, paths, sheet, phase, settle, report)
            registry = Registry.of(folder)
            registry.known(None)
            for version in registry.champions:
                try:
                    _repeat(study, folder, study.model(version), report)
                except DiskFull:
                    raise
                except GrainKGError as error:
                    _fail(report, f"model {version} could not be retrained: {error}")
    except Timeout:
        report.busy = True
    except (GrainKGError, OSError) as error:
        _fail(report, described(error))
    except BaseException as error:
        report.failed.append(f"stopped by {type(error).__name__}")
        raise
    finally:
        try:
            with folder.locked("log"):
                append_line(folder.path / LOG, json.dumps({"started": started, **asdict(report)}))
        except (GrainKGError, OSError) as error:
            _fail(report, described(error))
    return report


def _fail(report: RetrainReport, cause: str) -> None:
    if not any(cause in own for own in report.failed):
        log.error("%s", cause)
        report.failed.append(cause)


def _take_in(
    study: "Study", paths: Sequence[Path], sheet: Path | None, phase: str | None, settle: float, report: RetrainReport
) -> None:
    if growing := unsettled([*paths, *filter(None, [sheet])], settle):
        log.info("Left for the next run, since they are still being written: %s", listed(sorted(growing)))
    taken = study.ingest(
        *paths, sheet=None if sheet and sheet.resolve() in growing else sheet, phase=phase, skip=growing, inbox=True
    )
    report.ingested, report.failed = taken.added + taken.replaced + taken.redone, taken.failed


def _repeat(study: "Study", folder: StudyFolder, champion: Model, report: RetrainReport) -> None:
    registry = Registry.of(folder)
    newest = max(version for version, job in registry.jobs.items() if job == registry.jobs[champion.version])
    obsolete = champion.out_of_date
    must_go = obsolete and registry.pinned != champion.version
    if study.model(newest).card["data"] == folder.data_fingerprint() and not must_go:
        return
    from grainkg.workflows import training

    network, targets = dict(champion.card["job"]), champion.card["targets"]
    job = training.Job(*(network.pop(name, None) for name in training.Job._fields))
    fitted, held_out = training.train(folder, targets, job, None, network)
    # An out-of-date model was scored on other grains, so its score says nothing of how it does on today's.
    result = None if obsolete else _trial(champion, fitted, held_out)
    version = study.models.add(fitted, held_out, result is None or result.won, over=champion.version).version
    registry = Registry.of(folder)
    promoted = version in registry.promoted
    outcome = "replaces" if promoted else "does not replace"
    pinned = ", which is pinned" * (registry.pinned == champion.version)
    reason = result or f"the old one is out of date, since {obsolete}"
    verdict = f"Model {version} {outcome} model {champion.version}{pinned}: {reason}."
    report.jobs.append({"targets": targets, "version": version, "promoted": promoted, "verdict": verdict})
    report.trained, report.promoted = True, report.promoted or promoted


def _trial(champion: Model, challenger: "FittedModel", held_out: pd.DataFrame) -> "Trial":
    from grainkg_learning.promotion import trial

    try:
        fresh = champion.predict()
    except GrainKGError:  # it may know nothing of what the study now holds
        fresh = pd.DataFrame(held_out[:0])
    fresh = fresh.assign(value=fresh.get("map_value", fresh["value"]))  # the held-out predictions are each map's own
    tests = [own.name for own in challenger.card.inputs if own.role in ("test", "load")]
    return trial(held_out, champion.held_out, fresh, tests)
