"""A study on disk. It is the truth; the graph is a copy of it."""

import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
from filelock import FileLock, Timeout

from kg.errors import GrainKGError, naming
from kg.files import SCRATCH, delete, digest, mark, needing_room, write_bytes
from kg.grains.frame import Frame
from kg.grains.microstructure import Microstructure
from kg.grains.recipe import Recipe
from kg.grains.reconstruct import reconstruct
from kg.grains.table import GrainTable
from kg.progress import progress
from kg.readers.sources import sample_key
from kg.sheet.merge import merge_sheets
from kg.sheet.sheet import Sheet
from kg.study import records
from kg.study.records import Missing, Packed, Record
from kg.study.settings import Settings, read_settings, write_settings

SETTINGS_FILE = "grainkg.toml"

_REMOVED = ".removed"
_Content = TypeVar("_Content")


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        if not (self.path / SETTINGS_FILE).is_file():
            raise GrainKGError(f"{self.path} is not a study. Make one with `grainkg init DIR`, or give --study DIR")
        self._locks: dict[str, FileLock] = {}
        read_settings(self.path / SETTINGS_FILE)

    @classmethod
    def create(cls, path: Path, **settings: Any) -> "StudyFolder":
        if (path.expanduser() / SETTINGS_FILE).exists():
            raise GrainKGError(f"{path} is a study already")
        write_settings(path.expanduser() / SETTINGS_FILE, Settings(id=uuid.uuid4().hex[:12], **settings))
        return cls(path)

    def __reduce__(self) -> tuple[type["StudyFolder"], tuple[Path]]:
        """Another process gets the path, and none of this one's locks."""
        return StudyFolder, (self.path,)

    @property
    def settings(self) -> Settings:
        self._check_place()
        settings, graph = read_settings(self.path / SETTINGS_FILE), os.environ.get("GRAINKG_GRAPH")
        with naming("GRAINKG_GRAPH"):
            return settings.but(graph=graph) if graph else settings

    @contextmanager
    def locked(self, job: str = "samples", wait: bool = True) -> Iterator[None]:
        """Take turns with other processes, or without `wait` raise `Timeout`. A lock ends with its holder."""
        self._check_place()
        lock = self._locks.setdefault(job, FileLock(self.path / ".locks" / job))
        try:
            with needing_room(self.path):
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
        found = self._read("samples", records.read_record).values()
        return {record.name: record for record in sorted(found, key=lambda record: record.name)}

    def name_of(self, name: str) -> str:
        """The sample's name as the study spells it."""
        return self._read_sample(name, records.read_record).name

    def load(self, name: str, with_map: bool = False) -> Microstructure:
        def read() -> Microstructure:
            record, microstructure = self._read_sample(name, records.read_sample)
            if with_map and record.has_map:
                grain_map = records.read_grain_map(self._map_path(record), microstructure)
                return replace(microstructure, grain_map=grain_map)
            return microstructure

        for _ in range(3):
            with suppress(Missing):  # replaced between the two reads. Not under the lock, which a caller may hold
                return read()
        raise GrainKGError(f"the map of {name!r} is missing. Run `grainkg remove {name}`, and ingest its source again")

    def load_as(self, name: str, recipe: Recipe, frame: Frame | None = None, with_map: bool = False) -> Microstructure:
        """The sample by this recipe, in this frame or its own. If it has to be redone, it comes with its map."""
        stored = self.load(name, with_map)
        frame = frame or stored.frame
        if (stored.recipe, stored.frame) == (recipe, frame):
            return stored
        grain_map = self.load(name, with_map=True).grain_map
        return reconstruct(grain_map.map if grain_map else GrainTable.of(stored), recipe, frame)

    def save(self, sample: Packed) -> None:
        self._check_place()
        # The map goes first, under a name of its own, so that the record never points at a missing one.
        if sample.points:
            write_bytes(self._map_path(sample.record), sample.points)
        write_bytes(self._path("samples", sample.record.name), sample.tables)

    def remove(self, name: str) -> None:
        mark((path := self._path("samples", name)).with_suffix(_REMOVED))
        delete(path)

    def was_removed(self, name: str) -> bool:
        return (path := self._path("samples", name)).with_suffix(_REMOVED).exists() and not path.exists()

    def tidy(self) -> None:
        """Delete the maps of replaced samples, and what a killed command left. Needs the lock."""
        used = {self._map_path(record) for record in self.records().values()}
        stale = [path for path in self._stored("points") if re.fullmatch(r"[0-9a-f]{24}", path.stem)]
        stale += [path for kind in ("samples", "points", "sheets") for path in (self.path / kind).glob(SCRATCH)]
        for path in set(stale) - used:
            delete(path)

    def sheets(self) -> dict[str, pd.DataFrame]:
        """The cells of each sheet, by the path that it was read from, oldest first."""
        found = sorted(self._read("sheets", records.read_table).values(), key=lambda pair: pair[1]["order"])
        return {notes["source"]: table.to_pandas() for table, notes in found}

    def save_sheet(self, source: str, cells: pd.DataFrame) -> None:
        self._check_place()
        order = 1 + max((notes["order"] for _, notes in self._read("sheets", records.read_table).values()), default=0)
        table = pa.Table.from_pandas(cells, preserve_index=False)
        content = records.parquet_file(table, {"source": source, "order": order}, self.path)
        write_bytes(path := self._path("sheets", source), content)
        for earlier in self._files_of_sheet(source) - {path}:
            delete(earlier)

    def remove_sheet(self, source: str) -> None:
        for path in self._files_of_sheet(source):
            delete(path)

    def sheet(self, samples: list[str]) -> Sheet:
        """All the sheets as one, joined to these samples."""
        return merge_sheets(list(self.sheets().values()), samples, self.settings.columns)

    def data_fingerprint(self) -> str:
        """It changes whenever anything does that a model learns from."""
        samples = {name: record.fingerprint for name, record in self.records().items()}
        sheets = [cells.to_dict("list") for cells in self.sheets().values()]
        return digest(samples, sheets, self.settings.model_dump(mode="json", include={"recipe", "frame", "columns"}))

    def _check_place(self) -> None:
        """Or a write would make the folder again, and what it stored would be lost to the study."""
        if not (self.path / SETTINGS_FILE).is_file():
            raise GrainKGError(f"the study at {self.path} has been moved or deleted")

    def _read(self, kind: str, read: Callable[[Path], _Content]) -> dict[Path, _Content]:
        found = {}
        for path in self._stored(kind):
            with suppress(Missing):
                found[path] = read(path)
        return found

    def _read_sample(self, name: str, read: Callable[[Path], _Content]) -> _Content:
        try:
            return read(self._path("samples", name))
        except Missing:
            raise GrainKGError(f"the study has no sample {name!r}") from None

    def _files_of_sheet(self, source: str) -> set[Path]:
        """By their notes, since a sheet that has moved is stored under its old name."""
        stored = self._read("sheets", records.read_table)
        return {path for path, (_, notes) in stored.items() if sample_key(notes["source"]) == sample_key(source)}

    def _stored(self, kind: str) -> list[Path]:
        # By their hash, to pass over a user's own files in a folder of the same name.
        return [path for path in (self.path / kind).glob("[!.]*.parquet") if re.search(r"[0-9a-f]{12}$", path.stem)]

    def _path(self, kind: str, name: str) -> Path:
        readable = re.sub(r"[^a-z0-9]+", "-", sample_key(name))[-40:].strip("-")
        return self.path / kind / f"{readable}_{digest(sample_key(name))[:12]}.parquet"

    def _map_path(self, record: Record) -> Path:
        return self.path / "points" / f"{record.fingerprint}.parquet"
