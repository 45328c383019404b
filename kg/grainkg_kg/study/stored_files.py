"""Which files of a study are its own, what they are called, and what they say of themselves."""

import os
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from grainkg_kg._runtime.files import (
    delete,
    digest,
    make_folder,
    move,
    write_bytes,
)
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.progress import log
from grainkg_kg.study import records
from grainkg_kg.study.index import CACHE_FOLDER, FileIndex, Indexed
from grainkg_kg.study.records import Record

GRAIN_VALUES = "grain_values"

DAMAGED_FOLDER = "damaged"

_OWN_NAME = re.compile(r"([a-z0-9-]*_)?[0-9a-f]{12}([0-9a-f]{12})?\.[a-z]+")


class StoredFiles:
    """The files of a study's samples and overlays. One that is damaged is left out, with a warning."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._indexes: dict[str, FileIndex] = {}
        self._records: dict[Path, tuple[object, Record | None]] = {}
        self._warned: set[Path] = set()

    def index(self, name: str, read: Callable[[Path], Any]) -> FileIndex:
        """Return the index of this name, which keeps what `read` gives for each file."""
        return self._indexes.setdefault(name, FileIndex(self.path, name, read))

    def forget_indexes(self) -> None:
        """Read every file again at its next use, since a failing disk changes a file but not its time."""
        self._indexes = {}
        for path in (self.path / CACHE_FOLDER).glob("*.json"):
            delete(path)

    def stored_files(self, kind: str, suffix: str = ".parquet") -> list[Path]:
        """List our files in a folder. Their names tell them from a user's files and from a cloud drive's copies."""
        folder = self.path / kind
        names = [entry.name for entry in os.scandir(folder)] if folder.is_dir() else []
        return [folder / name for name in sorted(names) if name.endswith(suffix) and _OWN_NAME.fullmatch(name)]

    def records(self) -> dict[str, Record]:
        """Return the record of each sound sample, in order of name."""
        known, indexed = self._records, self._sample_notes()
        self.warn_of(indexed.faults)
        found: dict[Path, tuple[object, Record | None]] = {}
        for path, notes in indexed.sound.items():
            if (entry := known.get(path)) is None or entry[0] is not notes:
                is_own = path.name == file_name(notes["name"])
                entry = notes, Record.from_notes(notes, self.path) if is_own else None
            found[path] = entry
        self._records = found
        return dict(sorted((record.name, record) for _, record in found.values() if record))

    def sample_faults(self) -> dict[Path, GrainKGError]:
        """Say what is wrong with each sample's file that cannot be read."""
        return self._sample_notes().faults

    def misnamed_records(self) -> list[Path]:
        """List the samples' files that are not under their sample's name, and so are copies."""
        self.records()
        return [path for path, (_, record) in self._records.items() if record is None]

    def warn_of(self, faults: Mapping[Path, GrainKGError]) -> None:
        """Say, once for each, that these files are left out."""
        for path in sorted(faults.keys() - self._warned):
            log.warning("%s. Meanwhile it is left out.", faults[path])
        self._warned.update(faults)

    def set_aside(self, path: Path, keep: bool = False) -> None:
        """Move a file or folder to `damaged`, or with `keep` copy a file there."""
        if path.exists():
            aside = self.path / DAMAGED_FOLDER / f"{path.parent.name}-{path.stem}-{uuid.uuid4().hex[:4]}{path.suffix}"
            make_folder(aside.parent)
            write_bytes(aside, path.read_bytes()) if keep else move(path, aside)

    def sample_path(self, name: str) -> Path:
        """Return the file of a sample's record and tables."""
        return self.path / "samples" / file_name(name)

    def map_path(self, record: Record) -> Path:
        """Return the file of a sample's points."""
        return self.path / "points" / f"{record.fingerprint}.parquet"

    def overlay_path(self, record: Record, kind: str) -> Path:
        """Return the file of a sample's overlay of this kind."""
        return self.path / "overlays" / f"{digest(kind)[:12]}_{record.overlay_key}.parquet"

    def grain_values_path(self, record: Record) -> Path:
        """Return the file of the values that a user gave to a sample's grains, as those are numbered now."""
        counts = [record.summary.get(key) for key in ("grains", "pairs", "points", "indexed")]
        return self.path / GRAIN_VALUES / f"{digest(record.name, counts)}.parquet"

    def overlay_notes(self, kind: str) -> Indexed:
        """Return the notes of the files in `overlays` or in `grain_values`."""
        indexed = self.index(kind, records.read_notes).of(self.stored_files(kind))
        self.warn_of(indexed.faults)
        return indexed

    def overlays(self, samples: Collection[Record]) -> dict[str, dict[Path, Any]]:
        """Return the notes of each sound overlay, for those of these samples that have any."""
        laid, given = self.overlay_notes("overlays").sound, self.overlay_notes(GRAIN_VALUES).sound
        names = {record.overlay_key: record.name for record in samples} if laid else {}
        overlays: dict[str, dict[Path, Any]] = defaultdict(dict)
        for path, notes in laid.items():
            if name := names.get(path.stem.partition("_")[2]):
                overlays[name][path] = notes
        for record in samples if given else ():
            if (path := self.grain_values_path(record)) in given:
                overlays[record.name][path] = given[path]
        return dict(overlays)

    def overlay_paths(self, record: Record) -> list[Path]:
        """Return the files of one sample's overlays, sound or not."""
        laid = sorted((self.path / "overlays").glob(f"{'?' * 12}_{record.overlay_key}.parquet"))
        return [*laid, *filter(Path.exists, [self.grain_values_path(record)])]

    def _sample_notes(self) -> Indexed:
        return self.index("samples", records.read_notes).of(self.stored_files("samples"))


def file_name(name: str) -> str:
    """Return the name of a sample's or a sheet's file, which any system can hold."""
    readable = re.sub(r"[^a-z0-9]+", "-", sample_key(name))[-40:].strip("-")
    return f"{readable}_{digest(sample_key(name))[:12]}.parquet"
