"""Adding maps, grain tables and sheets to a study."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar

from kg.crystal.phase import Phase
from kg.errors import GrainKGError, listed, naming
from kg.files import digest, file_digest
from kg.grains.frame import Frame
from kg.grains.microstructure import Microstructure
from kg.grains.recipe import Recipe
from kg.grains.reconstruct import reconstruct
from kg.grains.summary import summarise
from kg.progress import progress
from kg.readers.sources import Source, find_sources, sample_key
from kg.sheet.merge import merge_sheets
from kg.sheet.sheet import Sheet, read_sheet
from kg.study.comparability import doubts
from kg.study.folder import StudyFolder
from kg.study.records import Record, fingerprint
from kg.study.settings import Settings

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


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
    warnings: list[str] = field(default_factory=list)  # why samples of the study are not comparable


def ingest(
    folder: StudyFolder,
    paths: Sequence[Path],
    sheet: Path | None,
    phase: Phase | None,
    replace: bool,
    slice_um: float | None = None,
    skip: Collection[Path] = (),
) -> IngestReport:
    """Each sample is stored whole or not at all. Samples made with other settings than today's are redone."""
    report, settings = IngestReport(), folder.settings
    sources, report.failed = find_sources(paths, phase, slice_um)
    sources = [own for own in sources if not (skip and any(file.resolve() in skip for file in own.files))]
    hashed = cache(file_digest)  # one table or HDF5 file may hold many samples
    with folder.locked():
        stored = {sample_key(name): record for name, record in folder.records().items()}
        names = [record.name for record in stored.values()] + [
            s.name for s in sources if sample_key(s.name) not in stored
        ]
        if sheet:  # first, since it may say how the maps lie
            try:
                _add_sheet(folder, sheet, names)
            except GrainKGError as error:
                report.failed.append(str(error))
        frames = {sample_key(name): own for name, own in folder.sheet(names).frames(names, settings.frame).items()}

        def add(source: Source) -> tuple[str, str]:
            key = sample_key(source.name)
            with naming(source.path):
                source_digest = digest(*map(hashed, source.files), phase and phase.name, *source.options)
            return _add(folder, settings.recipe, frames[key], source, stored.get(key), source_digest, replace)

        def redo(name: str) -> str:
            return _redo(folder, settings.recipe, frames[sample_key(name)], records[name])

        for outcome, name in in_parallel(f"Reading {len(sources):,} samples", add, sources, report.failed):
            getattr(report, outcome).append(name)
        records = folder.records()
        joined = folder.sheet(list(records))
        stale = outdated(records, settings, joined)
        report.redone += in_parallel(f"Redoing {len(stale):,} samples", redo, stale, report.failed)
        report.unchanged = [name for name in report.unchanged if name not in stale]
        folder.tidy()
        report.warnings = [str(own) for own in doubts({name: own.summary for name, own in folder.records().items()})]
    report.columns = dict(joined.roles)
    report.rows_without_sample, report.samples_without_row = joined.unmatched(records)
    return report


def remove(folder: StudyFolder, names: Sequence[str]) -> None:
    """Take out samples, or sheets by their file name or path. An unknown name removes nothing."""
    with folder.locked():
        records = folder.records()
        samples = {sample_key(name + Path(own.source).suffix): name for name, own in records.items()}
        samples |= {sample_key(name): name for name in records}
        sheets = {key: source for source in folder.sheets() for key in (source, sample_key(Path(source).name))}
        if unknown := [n for n in names if sample_key(n) not in samples | sheets and n not in sheets]:
            raise GrainKGError(f"the study has no sample or sheet {listed(unknown)}")
        keys = {name if name in sheets else sample_key(name) for name in names}
        for name in {samples[key] for key in keys if key in samples}:
            folder.remove(name)
        for source in {sheets[key] for key in keys if key not in samples}:
            folder.remove_sheet(source)
        folder.tidy()


def outdated(records: dict[str, Record], settings: Settings, sheet: Sheet) -> list[str]:
    """The samples that were made with another recipe or frame than the settings and the sheet give."""
    frames = sheet.frames(records, settings.frame)
    return [
        name
        for name, record in records.items()
        if (Recipe(**record.header["recipe"]), Frame(**record.header["frame"])) != (settings.recipe, frames[name])
    ]


def in_parallel(
    description: str, work: Callable[[_Item], _Result], items: Sequence[_Item], faults: list[str]
) -> Iterator[_Result]:
    """The results in order. An item that fails leaves its message in `faults`, and the others go on."""
    if not items:
        return
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        with progress(description, len(items)) as advance:
            for future in [pool.submit(work, item) for item in items]:
                try:
                    yield future.result()
                except GrainKGError as error:
                    faults.append(str(error))
                advance()
    finally:
        pool.shutdown(cancel_futures=True)


def _add(
    folder: StudyFolder,
    recipe: Recipe,
    frame: Frame,
    source: Source,
    old: Record | None,
    source_digest: str,
    replace: bool,
) -> tuple[str, str]:
    path = source.path.resolve()
    if old and old.source_digest == source_digest:
        return "unchanged", old.name
    measured = source.read()
    with naming(source.path):
        microstructure = reconstruct(measured, recipe, frame)
        record = _record(old.name if old else source.name, str(path), source_digest, microstructure)
        if old and old.fingerprint == record.fingerprint:
            return "unchanged", old.name
        if old and not replace and not _same_file(old.source, path):
            raise GrainKGError(
                f"the study's sample {old.name!r} came from another file, {old.source}. "
                "Rename this one to keep both, or give --replace"
            )
        folder.save(record, microstructure)
    return "replaced" if old else "added", record.name


def _redo(folder: StudyFolder, recipe: Recipe, frame: Frame, old: Record) -> str:
    with naming(old.name):
        microstructure = folder.load_as(old.name, recipe, frame)
        folder.save(_record(old.name, old.source, old.source_digest, microstructure), microstructure)
    return old.name


def _same_file(source: str, path: Path) -> bool:
    return source == str(path.resolve()) or (Path(source).exists() and path.samefile(source))


def _record(name: str, source: str, source_digest: str, made: Microstructure) -> Record:
    return Record(name, source, source_digest, fingerprint(made), made.header(), summarise(made))


def _add_sheet(folder: StudyFolder, path: Path, samples: list[str]) -> None:
    cells, sheets = read_sheet(path, folder.settings.columns).reset_index(drop=True), folder.sheets()
    same = (old for old, own in sheets.items() if _same_file(old, path) or own.equals(cells))
    source = next(same, str(path.resolve()))
    if [source] == list(sheets)[-1:] and cells.equals(sheets[source]):
        return
    sheets.pop(source, None)
    with naming(path):
        alone = merge_sheets([cells], samples, folder.settings.columns)
        # Alloys that have no maps may be added beside a sheet of those that have.
        if samples and not alone.columns("sample") and not (sheets and alone.alloy.ne("").all()):
            raise GrainKGError("it has no column `sample` or `file` to join its rows to the maps")
        # A sheet that cannot be used is refused before it is stored.
        merge_sheets([*sheets.values(), cells], samples, folder.settings.columns).frames(samples, Frame())
        folder.save_sheet(source, cells)
