"""A study on disk. The graph is only a copy of it."""

import os
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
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
    reporting_full_disk,
    write_bytes,
    write_marker,
)
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.steps import region_of
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.reconstruct import cut_to_region, reconstruct
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.progress import progress
from grainkg_kg.sheet.merging.merge import merge_sheets
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.roles import Role
from grainkg_kg.sheet.tables.table import Workbook
from grainkg_kg.study import records
from grainkg_kg.study.records import MissingFileError, PackedSample, Record
from grainkg_kg.study.settings import STUDY_FORMAT, Settings, change_settings, read_settings, write_settings
from grainkg_kg.study.sheets import (
    SheetFile,
    StoredSheet,
    parts_of,
    read_stored,
    short_names,
    table_contents,
    write_stored,
)

SETTINGS_FILE = "grainkg.toml"
ACCEPTED_FILE = "accepted_notices.json"
POOLED_FOLDER = ".pooled"
GRAIN_VALUES = "grain_values"

_REMOVED = ".removed"
_Content = TypeVar("_Content")


class StudyFolder:
    """Reads and writes a study's settings, samples and sheets. A writer must hold `locked`."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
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

    def records(self) -> dict[str, Record]:
        """Return the record of each sample, in order of name."""
        stored = []
        for path in self._stored("samples"):
            with suppress(MissingFileError):
                stored.append(records.read_record(path))
        return {record.name: record for record in sorted(stored, key=lambda record: record.name)}

    def record(self, name: str) -> Record:
        """Return one sample's record."""
        return self._read_sample(name, records.read_record)

    def stored_name(self, name: str) -> str:
        """Return a sample's name as the study spells it."""
        return self.record(name).name

    def overlay_path(self, record: Record, kind: str) -> Path:
        """Return the file of a sample's overlay. Its name has the sample's content, so it lapses with that."""
        return self.path / "overlays" / f"{digest(kind)[:12]}_{digest(record.name, record.fingerprint)}.parquet"

    def grain_values_path(self, record: Record) -> Path:
        """Return the file of the values that a user gave to a sample's grains, as those are numbered now."""
        counts = [record.summary.get(key) for key in ("grains", "pairs", "points", "indexed")]
        return self.path / GRAIN_VALUES / f"{digest(record.name, counts)}.parquet"

    def overlay_paths(self, samples: Collection[Record]) -> dict[str, list[Path]]:
        """Return the overlays' files of those of these samples that have any."""
        names, paths = {digest(record.name, record.fingerprint): record.name for record in samples}, defaultdict(list)
        for path in sorted(self._stored("overlays")):
            if name := names.get(path.stem.partition("_")[2]):
                paths[name].append(path)
        for record in samples if (self.path / GRAIN_VALUES).is_dir() else ():
            if (path := self.grain_values_path(record)).exists():
                paths[record.name].append(path)
        return dict(paths)

    def load(self, name: str, with_map: bool = False) -> Microstructure:
        """Read a sample's grains and boundaries, and with `with_map` its points too."""
        for _ in range(3):
            record, microstructure = self._read_sample(name, records.read_sample)
            if not (with_map and record.has_map):
                return microstructure
            # The sample may be replaced between the two reads. The lock is not taken, since a caller may hold it.
            with suppress(MissingFileError):
                return replace(microstructure, grain_map=records.read_grain_map(self._map_path(record), microstructure))
        raise GrainKGError(f"the map of {name!r} is missing. Remove the sample, and ingest its source again")

    def load_with_recipe(self, name: str, recipe: Recipe, with_map: bool = False) -> Microstructure:
        """Return a sample as this recipe makes it. If it has to be redone, it comes with its map."""
        stored = self.load(name, with_map)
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
        # The map goes first, under a name of its own, so that the record never points at a missing one.
        if sample.points:
            write_bytes(self._map_path(sample.record), sample.points)
        if old := sample.same_grains_as:
            for path in self.overlay_paths([old]).get(old.name, []):
                if path.parent.name == "overlays":
                    renamed = f"{path.stem.partition('_')[0]}_{digest(old.name, sample.record.fingerprint)}"
                    write_bytes(path.with_stem(renamed), path.read_bytes())
        write_bytes(self._path("samples", sample.record.name), sample.tables)

    def remove(self, name: str) -> None:
        """Delete a sample, and leave a mark so that an inbox does not bring it back."""
        path = self._path("samples", name)
        write_marker(path.with_suffix(_REMOVED))
        delete(path)

    def was_removed(self, name: str) -> bool:
        """Return whether a sample was removed and has not been ingested since."""
        path = self._path("samples", name)
        return path.with_suffix(_REMOVED).exists() and not path.exists()

    def tidy(self) -> None:
        """Delete the maps and overlays of replaced samples, and what a killed command left."""
        stored = self.records().values()
        used = {self._map_path(record) for record in stored}.union(*self.overlay_paths(stored).values())
        stale = [path for path in self._stored("points") if re.fullmatch(r"[0-9a-f]{24}", path.stem)]
        stale += [path for path in self._stored("overlays") if re.fullmatch(r"[0-9a-f]{12}_[0-9a-f]{24}", path.stem)]
        for kind in ("samples", "points", "overlays", GRAIN_VALUES, "sheets", POOLED_FOLDER):
            stale += (self.path / kind).glob(SCRATCH_PATTERN)
        for path in set(stale) - used:
            delete(path)

    def sheets(self, roles: Mapping[str, Role] | None = None) -> list[StoredSheet]:
        """Return the stored sheets, oldest first, parsed with these column roles or else with the study's."""
        roles = self.settings.columns if roles is None else roles
        sheets: dict[object, StoredSheet] = {}
        for path in self._stored("sheets"):
            with suppress(MissingFileError, FileNotFoundError):
                stat = path.stat()
                key = (path, stat.st_mtime_ns, stat.st_size, stat.st_ino, tuple(roles.items()))
                sheets[key] = self._sheets.get(key) or read_stored(path, roles)
        self._sheets = sheets
        return sorted(sheets.values(), key=lambda sheet: sheet.order)

    def save_sheet(
        self, source: str, file: SheetFile, workbook: Workbook, old: StoredSheet | None, order: int | None = None
    ) -> None:
        """Store a sheet, by default as the newest. One rename puts it in the place of the `old` one."""
        self._upgrade_format()
        order = order or 1 + max((sheet.order for sheet in self.sheets()), default=0)
        path = old.path if old else self._path("sheets", f"{parts_of(source)[-1]} {order}")
        write_stored(path, source, order, file, workbook, self.settings.columns)

    def sheet(self, samples: list[str], roles: Mapping[str, Role] | None = None) -> Sheet:
        """Return all the sheets merged into one, and joined to these samples."""
        stored, merged = self.sheets(roles), self._merged
        key = tuple(stored), frozenset(samples)
        if not (merged and merged[0] == key):
            names = short_names([sheet.source for sheet in stored])
            workbooks = {name: sheet.workbook for name, sheet in zip(names, stored, strict=True)}
            merged = self._merged = key, merge_sheets(workbooks, sorted(samples))
        return merged[1]

    def cache_sheet(self, sheet: Sheet, samples: list[str]) -> None:
        """Cache a merged sheet that the holder of the lock has just made, for `sheet` to return."""
        self._merged = (tuple(self.sheets()), frozenset(samples)), sheet

    def data_fingerprint(self) -> str:
        """Return a hash of everything that a model learns from."""
        samples = {name: record.fingerprint for name, record in self.records().items()}
        tables: list[Any] = [table for sheet in self.sheets() for table in table_contents(sheet.workbook)]
        tables += [file_digest(path) for path in sorted(self._stored(GRAIN_VALUES))]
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
            return read(self._path("samples", name))
        except MissingFileError:
            raise GrainKGError(f"the study has no sample {name!r}") from None

    def _stored(self, kind: str) -> list[Path]:
        # Ours end in a hash, which tells them from a user's files in a folder of the same name.
        return [path for path in (self.path / kind).glob("[!.]*.parquet") if re.search(r"[0-9a-f]{12}$", path.stem)]

    def _path(self, kind: str, name: str) -> Path:
        readable = re.sub(r"[^a-z0-9]+", "-", sample_key(name))[-40:].strip("-")
        return self.path / kind / f"{readable}_{digest(sample_key(name))[:12]}.parquet"

    def _map_path(self, record: Record) -> Path:
        return self.path / "points" / f"{record.fingerprint}.parquet"
