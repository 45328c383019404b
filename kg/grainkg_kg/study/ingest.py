"""Adding maps, grain tables and sheets to a study."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from grainkg_kg._runtime.files import file_digest
from grainkg_kg._runtime.workers import current_workers, in_parallel
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.errors import DiskFull, GrainKGError, counted, errors_about, listed
from grainkg_kg.formats.discovery.sources import Source, find_sources, sample_key
from grainkg_kg.grains.reconstruct import cut_to_region, reconstruct
from grainkg_kg.grains.versions import ANALYSIS_VERSION, changes_since
from grainkg_kg.notices import Notice, collecting_notices
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.grain_values import add_grain_values, read_grain_sheet
from grainkg_kg.study.naming import match_stored_names, without_own_exports
from grainkg_kg.study.notices import study_notices
from grainkg_kg.study.places import remember
from grainkg_kg.study.records import PackedSample, Record, make_record, pack_sample, read_table
from grainkg_kg.study.redoing import UNREAD, changed_descriptors, outdated_samples, redo
from grainkg_kg.study.settings import Settings
from grainkg_kg.study.sheet_intake import add_sheet, is_same_file, refresh_sheets


class _ReadJob(NamedTuple):
    source: Source
    frame: Frame
    old: Record | None  # the stored sample of the same name
    search_notices: list[Notice]


@dataclass
class IngestReport:
    """What `Study.ingest` did with each file.

    Attributes
    ----------
    added, replaced, unchanged
        The samples that are new, those whose stored version was replaced, and those that the study had already.
    redone
        The samples whose grains were found again, because the settings or the analysis had changed.
    failed
        A message for each file that could not be used.
    rows_without_sample, samples_without_row
        The maps that the sheets name but the study lacks, and the samples that no sheet names.
    columns
        The role that each column of the sheets was given, such as "measured".
    warnings, notices
        The study's notices that have not been accepted: as text, and as the rows of `Study.notices`.
    sheets
        What became of each sheet, in words, by its path.
    changes
        For each redone sample, the old and the new value of each main descriptor that changed.
    analysis
        How the analysis differs from the one that had made the redone samples, or None if it does not.
    """

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    redone: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    rows_without_sample: list[str] = field(default_factory=list)
    samples_without_row: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notices: list[dict[str, Any]] = field(default_factory=list)
    sheets: dict[str, str] = field(default_factory=dict)
    changes: dict[str, dict[str, list[object]]] = field(default_factory=dict)
    analysis: str | None = None


def ingest(
    folder: StudyFolder,
    paths: Sequence[Path],
    sheets: Sequence[Path],
    phase: Phase | None,
    replace: bool,
    slice_um: float | None = None,
    skip: Collection[Path] = (),
    inbox: bool = False,
) -> IngestReport:
    """Add maps and sheets as `Study.ingest` describes, and redo the samples that are out of date.

    Each sample is stored whole or not at all.
    """
    report, settings, workers = IngestReport(), folder.settings, current_workers.get()
    if workers.remote:  # they start in other working folders
        paths = [path.absolute() for path in paths]
    with collecting_notices() as search_notices:
        sources, report.failed = find_sources(paths, phase, slice_um, may_be_empty=inbox)
    if skip:
        sources = [source for source in sources if not any(file.resolve() in skip for file in source.files)]

    for place in {path.resolve().parent for path in (*sheets, *(source.path for source in sources))}:
        remember(place)
    with folder.locked():
        if inbox and (removed := [source.name for source in sources if folder.was_removed(source.name)]):
            log.info("Passed over, since they were removed: %s. To bring one back, ingest its file.", listed(removed))
            sources = [source for source in sources if source.name not in removed]
        stored = {sample_key(name): record for name, record in folder.records().items()}
        sources = without_own_exports(sources, stored, paths)
        sources, report.unchanged = match_stored_names(folder, sources, stored, replace)
        names = [record.name for record in stored.values()]
        names += [source.name for source in sources if sample_key(source.name) not in stored]
        of_grains = {}
        for path in sheets:  # first, since they may say how the maps lie
            try:
                if (cells := read_grain_sheet(path)) is None:
                    report.sheets[str(path)] = add_sheet(folder, path, names, replace)
                else:
                    of_grains[path] = cells
            except GrainKGError as error:
                report.failed.append(str(error))
        with suppress(DiskFull):  # they can be read as they are
            refresh_sheets(folder)
        frames = {sample_key(name): frame for name, frame in folder.sheet(names).frames(names, settings.frame).items()}

        jobs = []
        for source in sources:
            notices = [notice for notice in search_notices if notice.subject == str(source.path)]
            jobs.append(_ReadJob(source, frames[sample_key(source.name)], stored.get(sample_key(source.name)), notices))
        read = partial(_read, folder.path, settings, phase.name if phase else None, _shared_digests(sources))
        title = f"Reading {counted(len(jobs), 'sample')}"
        for path, old, new in in_parallel(title, read, jobs, report.failed, workers):
            if old and not new:
                report.unchanged.append(old.name)
            elif old and new and not (replace or is_same_file(old.source, path) or _has_moved(old, new.record)):
                report.failed.append(
                    f"{path}: the study's sample {old.name!r} came from another file, {old.source}. "
                    "Rename this one to keep both, or set `replace`"
                )
            elif new:
                _save(folder, new, path, report.replaced if old else report.added, report.failed)

        records = folder.records()
        sheet = folder.sheet(list(records))
        # A sheet that cannot be read may have said how the maps lie.
        if stale := [] if folder.lost_sheets() else outdated_samples(records, settings, sheet):
            _redo_all(folder, [(records[name], frames[sample_key(name)]) for name in stale], settings, report)
            records = folder.records()
        report.unchanged = [name for name in dict.fromkeys(report.unchanged) if name not in stale]
        with collecting_notices() as of_values:  # last, since they need the grains
            for path, cells in of_grains.items():
                try:
                    report.sheets[str(path)] = add_grain_values(folder, path, cells)
                except GrainKGError as error:
                    report.failed.append(str(error))
        folder.tidy()
        groups = [group for group in study_notices(folder, records, sheet) if not group.accepted]
    report.warnings, report.notices = list(map(str, [*of_values, *groups])), [group.as_json() for group in groups]
    report.columns = dict(sheet.roles)
    report.rows_without_sample, report.samples_without_row = sheet.unmatched(records)
    return report


def _save(folder: StudyFolder, sample: PackedSample, source: Path | str, saved: list[str], failed: list[str]) -> None:
    """Store a sample and add its name to `saved`, or else add the error to `failed`."""
    try:
        with errors_about(source):
            folder.save(sample)
        saved.append(sample.record.name)
    except GrainKGError as error:
        if str(error) not in failed:  # a full disk is said once
            failed.append(str(error))


def _redo_all(folder: StudyFolder, jobs: list[tuple[Record, Frame]], settings: Settings, report: IngestReport) -> None:
    old = {record.name: record for record, _ in jobs}
    title = f"Redoing {counted(len(jobs), 'sample')}"
    for new in in_parallel(title, partial(redo, folder.path, settings), jobs, report.failed, current_workers.get()):
        _save(folder, new, new.record.name, report.redone, report.failed)
        report.changes[new.record.name] = changed_descriptors(old[new.record.name], new.record)
    oldest = min((old[name].analysis for name in report.redone), default=ANALYSIS_VERSION)
    if oldest < ANALYSIS_VERSION:
        report.analysis = changes_since(oldest)


def _has_moved(old: Record, new: Record) -> bool:
    """Return whether a sample's file has turned up, unchanged, in another place."""
    return old.source_digest.removeprefix(UNREAD) == new.source_digest


def _has_its_points(study: Path, record: Record) -> bool:
    with suppress(GrainKGError):
        return not record.has_map or bool(read_table(study / "points" / f"{record.fingerprint}.parquet", [])[1])
    return False


def _shared_digests(sources: Sequence[Source]) -> dict[Path, str]:
    """Hash, once, each table or HDF5 file that holds several samples."""
    digests: dict[Path, str] = {}
    for file, samples in Counter(file for source in sources for file in source.files).items():
        if samples > 1:
            with suppress(OSError):  # each of its samples will say why
                digests[file] = file_digest(file)
    return digests


def _read(
    study: Path, settings: Settings, phase: str | None, digests: Mapping[Path, str], job: _ReadJob
) -> tuple[Path, Record | None, PackedSample | None]:
    """Return the source's path, the sample that it would replace, and the new sample if that differs."""
    source, frame, old, search_notices = job
    with errors_about(source.path):
        source_digest = source.digest(phase, digests)
    is_whole = old and _has_its_points(study, old)
    if (
        old
        and is_whole
        and old.source_digest == source_digest
        and (old.origin or is_same_file(old.source, source.path))
    ):
        return source.path, old, None
    with collecting_notices() as reading_notices:
        measured = source.read()
    with (
        errors_about(source.path),
        collecting_notices(),
    ):  # what the twins show of the frame is stored in the record's origin
        microstructure = reconstruct(cut_to_region(measured, settings.region_of(source.name)), settings.recipe, frame)
    notices = [[notice.cause, notice.remedy] for notice in (*search_notices, *reading_notices)]
    name = old.name if old else source.name
    record = make_record(name, str(source.path.resolve()), source_digest, microstructure, notices)
    if old and is_whole and (old.fingerprint, old.notices) == (record.fingerprint, notices):
        return source.path, old, None
    return source.path, old, pack_sample(record, microstructure, study)
