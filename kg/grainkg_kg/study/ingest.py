"""Adding maps, grain tables and sheets to a study."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from grainkg_kg._runtime.files import delete, file_digest
from grainkg_kg._runtime.workers import current_workers, in_parallel
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import DiskFull, GrainKGError, counted, listed, naming
from grainkg_kg.formats.discovery.sources import Source, find_sources, sample_key
from grainkg_kg.grains.reconstruct import reconstruct
from grainkg_kg.grains.versions import ANALYSIS_VERSION, changes_since
from grainkg_kg.notices import Notice, collecting
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.naming import named_as_stored
from grainkg_kg.study.notices import study_notices
from grainkg_kg.study.records import Packed, Record, packed, record_of
from grainkg_kg.study.redoing import UNREAD, outdated, redo, what_changed
from grainkg_kg.study.sheet_intake import add_sheet, refresh_sheets, same_file, sheet_named


class _Arrival(NamedTuple):
    source: Source
    frame: Frame
    old: Record | None
    notices: list[Notice]  # of finding it


@dataclass
class IngestReport:
    """Sample names by what became of them, and a message for each file that could not be used."""

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    redone: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    rows_without_sample: list[str] = field(default_factory=list)
    samples_without_row: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # the study's notices that have not been accepted
    notices: list[dict[str, Any]] = field(default_factory=list)  # the same, as records
    sheets: dict[str, str] = field(default_factory=dict)  # what became of each
    changes: dict[str, dict[str, list[object]]] = field(default_factory=dict)  # of each redone sample: old, new
    analysis: str | None = None  # how the analysis differs from the one that had made the redone samples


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
    """Each sample is stored whole or not at all. Samples made by other settings or an earlier analysis are redone."""
    report, settings, workers = IngestReport(), folder.settings, current_workers.get()
    paths = [own.absolute() if workers.remote else own for own in paths]  # workers start in folders of their own
    with collecting() as of_search:
        sources, report.failed = find_sources(paths, phase, slice_um, may_be_empty=inbox)
    sources = [own for own in sources if not (skip and any(file.resolve() in skip for file in own.files))]

    def save(sample: Packed, origin: Path | str, outcome: list[str]) -> None:
        try:
            with naming(origin):
                folder.save(sample)
            outcome.append(sample.record.name)
        except GrainKGError as error:
            if str(error) not in report.failed:  # a full disk is said once
                report.failed.append(str(error))

    with folder.locked():
        if inbox and (removed := [own.name for own in sources if folder.was_removed(own.name)]):
            log.info("Passed over, since they were removed: %s. `grainkg ingest` brings one back.", listed(removed))
            sources = [own for own in sources if own.name not in removed]
        stored = {sample_key(name): record for name, record in folder.records().items()}
        sources, report.unchanged = named_as_stored(folder, sources, stored, replace)
        names = [record.name for record in stored.values()] + [
            s.name for s in sources if sample_key(s.name) not in stored
        ]
        for sheet in sheets:  # first, since they may say how the maps lie
            try:
                report.sheets[str(sheet)] = add_sheet(folder, sheet, names, replace)
            except GrainKGError as error:
                report.failed.append(str(error))
        with suppress(DiskFull):  # they can be read as they are
            refresh_sheets(folder)
        frames = {sample_key(name): own for name, own in folder.sheet(names).frames(names, settings.frame).items()}

        arrivals = [
            _Arrival(
                source,
                frames[key],
                stored.get(key),
                [notice for notice in of_search if notice.subject == str(source.path)],
            )
            for source in sources
            for key in [sample_key(source.name)]
        ]
        read = partial(_read, folder.path, settings.recipe, phase.name if phase else None, _shared_digests(sources))
        for source, old, new in in_parallel(
            f"Reading {counted(len(sources), 'sample')}", read, arrivals, report.failed, workers
        ):
            if old and not new:
                report.unchanged.append(old.name)
            elif old and new and not (replace or same_file(old.source, source) or _has_moved(old, new.record)):
                report.failed.append(
                    f"{source}: the study's sample {old.name!r} came from another file, {old.source}. "
                    "Rename this one to keep both, or give --replace"
                )
            elif new:
                save(new, source, report.replaced if old else report.added)
        records = folder.records()
        joined = folder.sheet(list(records))
        stale = outdated(records, settings, joined)
        again = partial(redo, folder.path, settings.recipe)
        olds = [(records[name], frames[sample_key(name)]) for name in stale]
        for new in in_parallel(f"Redoing {counted(len(stale), 'sample')}", again, olds, report.failed, workers):
            save(new, new.record.name, report.redone)
            report.changes[new.record.name] = what_changed(records[new.record.name], new.record)
        oldest = min((records[name].analysis for name in report.redone), default=ANALYSIS_VERSION)
        if oldest < ANALYSIS_VERSION:
            report.analysis = changes_since(oldest)
        report.unchanged = [name for name in dict.fromkeys(report.unchanged) if name not in stale]
        folder.tidy()
        notices = [
            group
            for group in study_notices(folder, folder.records() if stale else records, joined)
            if not group.accepted
        ]
    report.warnings, report.notices = list(map(str, notices)), [group.as_json() for group in notices]
    report.columns = dict(joined.roles)
    report.rows_without_sample, report.samples_without_row = joined.unmatched(records)
    return report


def remove(folder: StudyFolder, names: Sequence[str]) -> None:
    """Take out samples, or sheets by their file name or path. An unknown name removes nothing."""
    with folder.locked():
        records = folder.records()
        samples = {sample_key(name + Path(own.source).suffix): name for name, own in records.items()}
        samples |= {sample_key(name): name for name in records}
        sheets = {name: sheet_named(folder, name) for name in names if sample_key(name) not in samples}
        if unknown := [name for name, sheet in sheets.items() if sheet is None]:
            raise GrainKGError(f"the study has no sample or sheet {listed(unknown)}")
        for name in {samples[sample_key(name)] for name in names if name not in sheets}:
            folder.remove(name)
        for sheet in set(filter(None, sheets.values())):
            delete(sheet.path)
        folder.tidy()


def _has_moved(old: Record, new: Record) -> bool:
    """Whether a sample's own file has turned up in another place."""
    return old.source_digest.removeprefix(UNREAD) == new.source_digest


def _shared_digests(sources: Sequence[Source]) -> dict[Path, str]:
    """One table or HDF5 file may hold many samples, and is hashed once."""
    digests: dict[Path, str] = {}
    for file, samples in Counter(file for source in sources for file in source.files).items():
        with suppress(OSError):  # each of its samples will say why
            digests |= {file: file_digest(file)} if samples > 1 else {}
    return digests


def _read(
    study: Path, recipe: Recipe, phase: str | None, digests: Mapping[Path, str], arrival: _Arrival
) -> tuple[Path, Record | None, Packed | None]:
    """The source's path, the sample that it would replace, and the new one if that differs."""
    source, frame, old, of_search = arrival
    with naming(source.path):
        source_digest = source.digest(phase, digests)
    if old and old.source_digest == source_digest and (old.origin or old.source == str(source.path.resolve())):
        return source.path, old, None
    with collecting() as of_reading:
        measured = source.read()
    with naming(source.path), collecting():  # the record's own origin says what the twins showed
        microstructure = reconstruct(measured, recipe, frame)
    notices = [[notice.cause, notice.remedy] for notice in (*of_search, *of_reading)]
    record = record_of(
        old.name if old else source.name, str(source.path.resolve()), source_digest, microstructure, notices
    )
    same = old and (old.fingerprint, old.notices) == (record.fingerprint, notices)
    return source.path, old, None if same else packed(record, microstructure, study)
