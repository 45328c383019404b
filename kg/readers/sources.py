"""Finding the samples in the files and folders that a user names."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kg.crystal.phase import Phase
from kg.errors import GrainKGError, naming
from kg.grains.map import Map
from kg.grains.table import GrainTable
from kg.progress import log
from kg.readers.grain_tables import SampleRows, read_grain_tables, table_file
from kg.readers.maps import FORMATS, read_map


@dataclass(frozen=True)
class Source:
    """One sample, not yet read. `path` is its map, or the folder of its grain table."""

    name: str
    path: Path
    read: Callable[[], Map | GrainTable]


def sample_key(name: str) -> str:
    """Names that differ only in letter case are one sample, as they are one file on Windows and macOS."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def find_sources(paths: Iterable[Path], fallback: Phase | None) -> tuple[list[Source], list[str]]:
    """The samples under `paths`, and a message for each file or folder that cannot be used."""
    found: dict[str, Source] = {}
    faults: list[str] = []
    for path in paths:
        before = len(found), len(faults)
        again = False
        for source in _walk(path, fallback, faults):
            first = found.setdefault(sample_key(source.name), source)
            again |= first is not source
            if first.path.resolve() == source.path.resolve():
                continue
            if first.path.parent == source.path.parent and first.path.stem == source.path.stem:
                log.warning("%s was passed over: %s has the same name, and is read instead", source.path, first.path)
            else:
                faults.append(f"{source.path}: {first.path} is also the sample {source.name!r}. Rename one of them")
        if (len(found), len(faults)) == before and not again:
            faults.append(f"{path}: it holds no maps ({', '.join(FORMATS)}) and no grain tables")
    return list(found.values()), faults


def _walk(path: Path, fallback: Phase | None, faults: list[str]) -> Iterator[Source]:
    try:
        if path.is_file() and path.stem.lower() in ("grains", "boundaries") and path.suffix.lower() not in FORMATS:
            yield from _tables(path.parent, fallback)
        elif not path.is_dir():
            yield Source(path.stem.strip(), path, partial(read_map, path, fallback))
        else:
            with naming(path):
                # Hidden names include the ._ twins that macOS leaves on USB drives.
                children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
            maps = [child for end in FORMATS for child in children if child.suffix.lower() == end and child.is_file()]
            for child in maps + [child for child in children if child.is_dir() and not child.is_symlink()]:
                yield from _walk(child, fallback, faults)
            if table_file(path, "grains") and (table_file(path, "boundaries") or not maps):
                yield from _tables(path, fallback)
    except GrainKGError as error:
        faults.append(str(error))


def _tables(folder: Path, fallback: Phase | None) -> Iterator[Source]:
    def read(rows: SampleRows) -> GrainTable:
        with naming(f"{folder}, sample {rows.name}"):
            return rows.table()

    for rows in read_grain_tables(folder, fallback):
        yield Source(rows.name, folder, partial(read, rows))
