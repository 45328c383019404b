"""A study on disk. It is the truth; the graph is a copy of it."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from filelock import FileLock, Timeout

from kg.errors import GrainKGError, naming
from kg.files import digest, write_bytes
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
from kg.study.records import Packed, Record
from kg.study.settings import Settings, read_settings, write_settings

SETTINGS_FILE = "grainkg.toml"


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

    @property
    def settings(self) -> Settings:
        settings, graph = read_settings(self.path / SETTINGS_FILE), os.environ.get("GRAINKG_GRAPH")
        with naming("GRAINKG_GRAPH"):
            return settings.but(graph=graph) if graph else settings

    @contextmanager
    def locked(self, job: str = "samples") -> Iterator[None]:
        """Take turns with other processes. The system frees the lock if its holder dies."""
        lock = self._locks.setdefault(job, FileLock(self.path / ".locks" / job))
        try:
            lock.acquire(timeout=1)
        except Timeout:
            with progress("Waiting for another command that is using the study"):
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def records(self) -> dict[str, Record]:
        found = (records.read_record(path) for path in self._stored("samples"))
        return {record.name: record for record in sorted(found, key=lambda record: record.name)}

    def name_of(self, name: str) -> str:
        """The sample's name as the study spells it."""
        return records.read_record(self._sample_path(name)).name

    def load(self, name: str, with_map: bool = False) -> Microstructure:
        record, microstructure = records.read_sample(self._sample_path(name))
        if with_map and record.has_map:
            grain_map = records.read_grain_map(self._map_path(record), microstructure)
            return replace(microstructure, grain_map=grain_map)
        return microstructure

    def load_as(self, name: str, recipe: Recipe, frame: Frame | None = None, with_map: bool = False) -> Microstructure:
        """The sample by this recipe, in this frame or its own. If it has to be redone, it comes with its map."""
        stored = self.load(name, with_map)
        frame = frame or stored.frame
        if (stored.recipe, stored.frame) == (recipe, frame):
            return stored
        grain_map = self.load(name, with_map=True).grain_map
        return reconstruct(grain_map.map if grain_map else GrainTable.of(stored), recipe, frame)

    def save(self, sample: Packed) -> None:
        # The map goes first, under a name of its own, so that the record never points at a missing one.
        if sample.points:
            write_bytes(self._map_path(sample.record), sample.points)
        write_bytes(self._path("samples", sample.record.name), sample.tables)

    def remove(self, name: str) -> None:
        self._path("samples", name).unlink()

    def tidy(self) -> None:
        """Delete the maps of replaced samples, and what a killed command left. Needs the lock."""
        used = {self._map_path(record) for record in self.records().values()}
        stale = [path for path in self._stored("points") if re.fullmatch(r"[0-9a-f]{24}", path.stem)]
        stale += [path for kind in ("samples", "points", "sheets") for path in (self.path / kind).glob(".*.partial")]
        for path in set(stale) - used:
            path.unlink()

    def sheets(self) -> dict[str, pd.DataFrame]:
        """The cells of each sheet, by the path that it was read from, oldest first."""
        found = sorted((records.read_table(path) for path in self._stored("sheets")), key=lambda pair: pair[1]["order"])
        return {notes["source"]: table.to_pandas() for table, notes in found}

    def save_sheet(self, source: str, cells: pd.DataFrame) -> None:
        order = 1 + max((records.read_table(path)[1]["order"] for path in self._stored("sheets")), default=0)
        table = pa.Table.from_pandas(cells, preserve_index=False)
        write_bytes(self._path("sheets", source), records.parquet_file(table, {"source": source, "order": order}))

    def remove_sheet(self, source: str) -> None:
        self._path("sheets", source).unlink()

    def sheet(self, samples: list[str]) -> Sheet:
        """All the sheets as one, joined to these samples."""
        return merge_sheets(list(self.sheets().values()), samples, self.settings.columns)

    def data_fingerprint(self) -> str:
        """It changes whenever anything does that a model learns from."""
        samples = {name: record.fingerprint for name, record in self.records().items()}
        sheets = [cells.to_dict("list") for cells in self.sheets().values()]
        return digest(samples, sheets, self.settings.model_dump(mode="json", include={"recipe", "frame", "columns"}))

    def _stored(self, kind: str) -> list[Path]:
        # By their hash, to pass over a user's own files in a folder of the same name.
        return [path for path in (self.path / kind).glob("[!.]*.parquet") if re.search(r"[0-9a-f]{12}$", path.stem)]

    def _path(self, kind: str, name: str) -> Path:
        readable = re.sub(r"[^a-z0-9]+", "-", sample_key(name))[-40:].strip("-")
        return self.path / kind / f"{readable}_{digest(sample_key(name))[:12]}.parquet"

    def _sample_path(self, name: str) -> Path:
        if not (path := self._path("samples", name)).exists():
            raise GrainKGError(f"the study has no sample {name!r}")
        return path

    def _map_path(self, record: Record) -> Path:
        return self.path / "points" / f"{record.fingerprint}.parquet"
