"""A study on disk. The graph is only a copy of it."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from grainkg_kg._runtime.files import (
    SCRATCH_PATTERN,
    delete,
    digest,
    file_digest,
    make_folder,
    move,
    reporting_full_disk,
    write_bytes,
    write_marker,
)
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.steps import region_of
from grainkg_kg.errors import DamagedFileError, DiskFull, GrainKGError, MissingFileError, errors_about
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.reconstruct import cut_to_region, reconstruct
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.progress import progress
from grainkg_kg.sheet.merging.merge import merge_sheets
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.sheet.tables.table import Workbook
from grainkg_kg.study import records, scrap
from grainkg_kg.study.places import parts_of
from grainkg_kg.study.records import PackedSample, Record
from grainkg_kg.study.settings import STUDY_FORMAT, Settings, change_settings, read_settings, write_settings
from grainkg_kg.study.sheets import (
    SheetFile,
    StoredSheet,
    read_stored,
    short_names,
    spare_of,
    table_contents,
    write_stored,
)
from grainkg_kg.study.stored_files import GRAIN_VALUES, StoredFiles, file_name

SETTINGS_FILE = "grainkg.toml"
ACCEPTED_FILE = "accepted_notices.json"
POOLED_FOLDER = ".pooled"
_REMOVED = ".removed"
_Content = TypeVar("_Content")


class StudyFolder(StoredFiles):
    """Reads and writes a study's settings, samples and sheets. A writer must hold `locked`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.expanduser().resolve())
        if not (self.path / SETTINGS_FILE).is_file():
            raise GrainKGError(f"{self.path} is not a study. Make one there first, or name a study's folder")
        self._locks: dict[str, FileLock] = {}
        self._sheets: dict[object, StoredSheet] = {}
        self._merged: tuple[object, Sheet] | None = None
        read_settings(self.path / SETTINGS_FILE)

    @classmethod
    def create(cls, path: Path, **settings: Any) -> "StudyFolder":
        """Make a new study with these settings."""
        if (path.expanduser() / SETTINGS_FILE).exists():
            raise GrainKGError(f"{path} is a study already")
        write_settings(path.expanduser() / SETTINGS_FILE, Settings(id=uuid.uuid4().hex[:12], **settings))
        return cls(path)

    def __reduce__(self) -> tuple[type["StudyFolder"], tuple[Path]]:
        """Pickle only the path, so that another process gets none of this one's locks."""
        return StudyFolder, (self.path,)

    @property
    def settings(self) -> Settings:
        """Read the settings afresh. The variable GRAINKG_GRAPH overrides `graph`."""
        self._check_exists()
        settings, graph = read_settings(self.path / SETTINGS_FILE), os.environ.get("GRAINKG_GRAPH")
        with errors_about("GRAINKG_GRAPH"):
            return settings.with_changes(graph=graph) if graph else settings

    def change_settings(self, **changes: Any) -> None:
        """Write these settings to the study's file. Samples are not redone."""
        with self.locked("settings"):
            change_settings(self.path / SETTINGS_FILE, **changes)

    @contextmanager
    def locked(self, job: str = "samples", wait: bool = True) -> Iterator[None]:
        """Take turns with other processes, or without `wait` raise `Timeout`. A lock ends with its holder."""
        self._check_exists()
        lock = self._locks.setdefault(job, FileLock(self.path / ".locks" / job))
        try:
            with reporting_full_disk(self.path):
                lock.acquire(timeout=1 if wait else 0)
        except Timeout:
            if not wait:
                raise
            with progress("Waiting for another command that is using the study"):
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def record(self, name: str) -> Record:
        """Return one sample's record."""
        return self._read_sample(name, records.read_record)

    def stored_name(self, name: str) -> str:
        """Return a sample's name as the study spells it."""
        return self.record(name).name

    def load(self, name: str, with_map: bool = False) -> Microstructure:
        """Read a sample's grains and boundaries, and with `with_map` its points too."""
        for _ in range(3):
            record, microstructure = self._read_sample(name, records.read_sample)
            if not (with_map and record.has_map):
                return microstructure
            # The sample may be replaced between the two reads. The lock is not taken, since a caller may hold it.
            with suppress(MissingFileError):
                return replace(microstructure, grain_map=records.read_grain_map(self.map_path(record), microstructure))
        raise DamagedFileError(f"the map of {name!r} is missing. Run `repair` to mend the study")

    def load_for_figures(self, name: str) -> Microstructure:
        """Read a sample with its map, or with a warning and no map if only its points are lost."""
        try:
            return self.load(name, with_map=True)
        except DamagedFileError as fault:
            sample = self.load(name)
            self.warn_of({self.map_path(self.record(name)): fault})
            return sample

    def load_with_recipe(self, name: str, recipe: Recipe, with_map: bool = False) -> Microstructure:
        """Return a sample as this recipe makes it. If it has to be redone, it comes with its map."""
        stored = self.load_for_figures(name) if with_map else self.load(name)
        if stored.recipe == recipe:
            return stored
        measured = cut_to_region(self.load_as_measured(name), region_of(stored.steps))
        return reconstruct(measured, recipe, stored.origin.asked if stored.origin else stored.frame)

    def load_as_measured(self, name: str) -> Map | GrainTable:
        """Return a sample as its file gave it: its stored points, or else its table of grains."""
        stored = self.load(name, with_map=True)
        if stored.grain_map is None:
            return GrainTable.from_microstructure(stored)
        return stored.grain_map.map.raw or stored.grain_map.map

    def save(self, sample: PackedSample) -> None:
        """Store a sample, in place of any of the same name."""
        self._upgrade_format()
        path = self.sample_path(sample.record.name)
        self._mark_as_scrap(path)
        if not self.map_path(sample.record).exists():  # points that were there already are not our scrap
            scrap.mark(self.path, sample.record)
        # The map goes first, under a name of its own, so that the record never points at a missing one.
        if sample.points:
            write_bytes(self.map_path(sample.record), sample.points)
        for overlay in self.overlay_paths(sample.same_grains_as) if sample.same_grains_as else ():
            if overlay.parent.name == "overlays":
                renamed = f"{overlay.stem.partition('_')[0]}_{sample.record.overlay_key}"
                write_bytes(overlay.with_stem(renamed), overlay.read_bytes())
        write_bytes(path, sample.tables)
        if (marker := path.with_suffix(_REMOVED)).exists():
            delete(marker)

    def remove(self, name: str) -> None:
        """Delete a sample. Its points and overlays go at the next `tidy`."""
        self.mark_removed(name)
        with suppress(DiskFull):  # they are then left behind, which is better than no way of making room
            self._mark_as_scrap(self.sample_path(name))
        delete(self.sample_path(name))

    def mark_removed(self, name: str) -> None:
        """Note that a name was removed, so that an inbox does not bring it back and the removal can be repeated."""
        make_folder(self.path / "samples")
        write_marker(self.sample_path(name).with_suffix(_REMOVED))

    def was_removed(self, name: str) -> bool:
        """Return whether a name was removed, and no sample has had it since."""
        path = self.sample_path(name)
        return path.with_suffix(_REMOVED).exists() and not path.exists()

    def tidy(self) -> None:
        """Delete the maps and overlays of the samples that were replaced here, and what a killed command left."""
        stored = self.records().values()
        if not self.sample_faults():  # a damaged record may need any of them
            scrap.delete_marked(self.path, stored)
        for kind in ("samples", "points", "overlays", GRAIN_VALUES, "sheets", POOLED_FOLDER):
            for path in (self.path / kind).glob(SCRATCH_PATTERN):
                delete(path)

    def sheet_files(self) -> list[Path]:
        """List the files of the stored sheets, also where only the spare is there."""
        spares = self.stored_files("sheets", ".spare")
        return sorted({*self.stored_files("sheets"), *(path.with_suffix(".parquet") for path in spares)})

    def lost_sheets(self, name: str | None = None) -> list[Path]:
        """List the sheets of which neither copy can be read, or those of them that came from a file of this name."""
        lost = sorted(set(self.sheet_files()) - {sheet.path for sheet in self.sheets()})
        readable = file_name(parts_of(name)[-1]).rpartition("_")[0] if name else None
        return [
            path for path in lost if readable in (None, stem := path.stem.rpartition("_")[0], stem.rpartition("-")[0])
        ]

    def sheets(self, roles: Mapping[str, Role] | None = None) -> list[StoredSheet]:
        """Return the stored sheets, oldest first, parsed with these column roles or else with the study's."""
        roles = self.settings.columns if roles is None else roles
        sheets: dict[object, StoredSheet] = {}
        for path in self.sheet_files():
            try:
                stats = [file.stat() for file in (path, spare_of(path)) if file.exists()]
                key = (path, *((stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats), tuple(roles.items()))
                sheets[key] = self._sheets.get(key) or read_stored(path, roles)
            except DamagedFileError as fault:
                self.warn_of({path: fault})
            except (MissingFileError, FileNotFoundError):
                continue
        self._sheets = sheets
        return sorted(sheets.values(), key=lambda sheet: sheet.order)

    def save_sheet(
        self, source: str, file: SheetFile, workbook: Workbook, old: StoredSheet | None, order: int | None = None
    ) -> None:
        """Store a sheet, by default as the newest. One rename puts it in the place of the `old` one."""
        self._upgrade_format()
        order = order or 1 + max((sheet.order for sheet in self.sheets()), default=0)
        path = self.path / "sheets" / file_name(f"{parts_of(source)[-1]} {order}")
        if old and not (spare_of(old.path).exists() or path.exists()):
            move(old.path, path)  # format 1 named the file after the whole path of its source
        elif old:
            path = old.path
        lost = [] if old else self.lost_sheets(source)
        for damaged in [*map(spare_of, lost), *lost]:
            self.set_aside(damaged)
        write_stored(path, source, order, file, workbook, self.settings.columns)

    def sheet(self, samples: list[str], roles: Mapping[str, Role] | None = None) -> Sheet:
        """Return all the sheets merged into one, and joined to these samples."""
        stored, merged = self.sheets(roles), self._merged
        key = tuple(stored), frozenset(samples), (maps := self.settings.maps)
        if not (merged and merged[0] == key):
            names = short_names([sheet.source for sheet in stored])
            workbooks = {name: sheet.workbook for name, sheet in zip(names, stored, strict=True)}
            if maps:
                workbooks = {name: workbook.with_maps_renamed(maps) for name, workbook in workbooks.items()}
            merged = self._merged = key, merge_sheets(workbooks, sorted(samples))
        return merged[1]

    def cache_sheet(self, sheet: Sheet, samples: list[str]) -> None:
        """Cache a merged sheet that the holder of the lock has just made, for `sheet` to return."""
        self._merged = (tuple(self.sheets()), frozenset(samples), {}), sheet

    def data_fingerprint(self) -> str:
        """Return a hash of everything that a model learns from."""
        samples = {name: record.fingerprint for name, record in self.records().items()}
        tables: list[Any] = [table for sheet in self.sheets() for table in table_contents(sheet.workbook)]
        tables += [file_digest(path) for path in self.stored_files(GRAIN_VALUES)]
        tables += filter(None, [self.settings.maps])
        return digest(samples, tables, self.settings.model_dump(mode="json", include={"recipe", "frame", "columns"}))

    def _upgrade_format(self) -> None:
        """Mark the study as being of today's format, before writing what an earlier grainkg would misread."""
        if self.settings.format < STUDY_FORMAT:
            self.change_settings()

    def _check_exists(self) -> None:
        """Refuse a folder that has gone. A write would make it again, and be lost to the study."""
        if not (self.path / SETTINGS_FILE).is_file():
            raise GrainKGError(f"the study at {self.path} has been moved or deleted")

    def _read_sample(self, name: str, read: Callable[[Path], _Content]) -> _Content:
        try:
            return read(self.sample_path(name))
        except MissingFileError:
            raise GrainKGError(f"the study has no sample {name!r}") from None

    def _mark_as_scrap(self, path: Path) -> None:
        with suppress(MissingFileError, DamagedFileError):
            scrap.mark(self.path, records.read_record(path))
