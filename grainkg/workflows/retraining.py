"""Repeating a study's training jobs when its data have changed."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import Timeout

from grainkg.workflows.predicting import Request, predict, prepare
from grainkg.workflows.saving import out_of_date, prune_rejected, save_model
from grainkg.workflows.training import train
from grainkg_kg._runtime.device import using_device
from grainkg_kg._runtime.files import append_line
from grainkg_kg.errors import DamagedFileError, DiskFull, GrainKGError, MissingFileError, error_message, listed
from grainkg_kg.progress import log
from grainkg_kg.study.arrivals import files_still_changing
from grainkg_kg.study.damage import incomplete
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.ingest import IngestReport
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.places import without_folders
from grainkg_kg.study.redoing import outdated_samples
from grainkg_learning.evaluation.promotion import Contest, contest
from grainkg_learning.store.card import Card
from grainkg_learning.store.fitted import FittedModel, read_held_out

LOG = "retrain.log"


@dataclass
class RetrainReport:
    """What one run of `Study.retrain` did.

    Attributes
    ----------
    trained, promoted
        Whether any model was trained, and whether any new one replaced an old one.
    busy
        Whether another run was at work, so that this one did nothing.
    ingested
        The samples that were added, replaced or redone.
    jobs
        For each job that was repeated: its `targets`, the new `version`, whether it was `promoted`, and the `verdict`.
    deleted
        The old versions that were deleted, of those that were never promoted.
    failed
        A message for each fault.
    """

    trained: bool = False
    promoted: bool = False
    busy: bool = False
    ingested: list[str] = field(default_factory=list)
    jobs: list[dict[str, Any]] = field(default_factory=list)
    deleted: list[int] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def retrain(
    folder: StudyFolder, ingest: Callable[..., IngestReport], paths: Sequence[Path], sheet: Path | None, settle: float
) -> RetrainReport:
    """Take in the files and repeat each job. Every run that is not killed leaves a line in the log, room allowing."""
    report, started = RetrainReport(), datetime.now(UTC).isoformat(timespec="seconds")
    try:
        with folder.locked("retrain", wait=False):
            records = folder.records()
            if paths or sheet or outdated_samples(records, folder.settings, folder.sheet(list(records))):
                if growing := files_still_changing([*paths, *filter(None, [sheet])], settle):
                    log.info("Left for the next run, since they are still being written: %s", listed(sorted(growing)))
                settled_sheet = None if sheet and sheet.resolve() in growing else sheet
                taken = ingest(*paths, sheet=settled_sheet, skip=growing, inbox=True)
                report.ingested, report.failed = taken.added + taken.replaced + taken.redone, taken.failed
            registry = ModelVersions.of(folder)
            if not isinstance(registry.unreadable.get(registry.current or 0), DamagedFileError | MissingFileError):
                registry.resolve(None)  # a study with no model is refused
            if lacking := incomplete(folder):
                raise GrainKGError(f"nothing was retrained, since the study lacks {listed(lacking)}. Run `repair`")
            for version in registry.champions:
                try:
                    with using_device(None, folder.settings.device):
                        _repeat(folder, version, report)
                except DiskFull:
                    raise
                except GrainKGError as error:
                    _fail(report, f"model {version} could not be retrained: {error}")
            if deleted := prune_rejected(folder):
                log.info("Deleted, as the oldest of the models that were never promoted: %s.", listed(deleted))
                report.deleted = deleted
    except Timeout:
        report.busy = True
    except (GrainKGError, OSError) as error:
        _fail(report, error_message(error))
    except BaseException as error:
        report.failed.append(f"stopped by {type(error).__name__}")
        raise
    finally:
        places = [folder.path, *paths, *filter(None, [sheet])]
        try:
            with folder.locked("log"):
                entry = asdict(report) | {"failed": [without_folders(fault, places) for fault in report.failed]}
                append_line(folder.path / LOG, json.dumps({"started": started, **entry}))
        except (GrainKGError, OSError) as error:
            _fail(report, error_message(error))
    return report


def _fail(report: RetrainReport, cause: str) -> None:
    if not any(cause in earlier for earlier in report.failed):
        log.error("%s", cause)
        report.failed.append(cause)


def _repeat(folder: StudyFolder, champion: int, report: RetrainReport) -> None:
    registry = ModelVersions.of(folder)
    card = Card.read(registry.versions[champion])
    newest = max(version for version, job in registry.jobs.items() if job == registry.jobs[champion])
    obsolete = out_of_date(card, folder)
    must_go = obsolete and registry.pinned != champion
    if Card.read(registry.versions[newest]).data == folder.data_fingerprint() and not must_go:
        return

    challenger = train(folder, card.targets, card.job)
    # An out-of-date model was scored on other grains, so its score says nothing of how it does on today's.
    result = None if obsolete else _contest(folder, registry.versions[champion], challenger)
    version = save_model(folder, challenger, result is None or result.won, over=champion)

    registry = ModelVersions.of(folder)
    promoted = version in registry.promoted
    outcome = "replaces" if promoted else "does not replace"
    pinned = ", which is pinned" if registry.pinned == champion else ""
    reason = result or f"the old one is out of date, since {obsolete}"
    verdict = f"Model {version} {outcome} model {champion}{pinned}: {reason}."
    report.jobs.append({"targets": card.targets, "version": version, "promoted": promoted, "verdict": verdict})
    report.trained, report.promoted = True, report.promoted or promoted


def _contest(folder: StudyFolder, champion: Path, challenger: FittedModel) -> Contest:
    try:
        model = FittedModel.load(champion)
        fresh = predict(model, prepare(model.card, folder, Request()))
        fresh = fresh.assign(
            value=fresh.get("map_value", fresh["value"])
        )  # the held-out predictions are each map's own
    except GrainKGError:  # it may know nothing of what the study now holds
        fresh = pd.DataFrame(challenger.held_out[:0])
    return contest(
        challenger.held_out,
        read_held_out(champion),
        fresh,
        ["grain"] if challenger.card.kind == "per-grain" else challenger.card.tests,
    )
