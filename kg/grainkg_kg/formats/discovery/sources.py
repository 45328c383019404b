"""Finding the samples in the files and folders that a user names.

Readers that need pandas or h5py are imported where they are used, so that a .ctf or an .ang does not wait for them.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path

from grainkg_kg._runtime.files import digest, file_digest
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.ebsd.map import Map, is_same_scan
from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.formats import stacks
from grainkg_kg.formats.discovery.maps import FORMATS, map_files, read_map, slice_files
from grainkg_kg.formats.folders import TEXT_TABLES, WORKBOOKS, channel_pair, children, table_file
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.notices import collecting_notices, notify


@dataclass(frozen=True)
class Source:
    """One sample, not yet read. `path` is its map or grain file, or the folder of its slices or tables.

    The sample changes only if one of its `files` or `options` does, or the phase given for it.
    """

    name: str
    path: Path
    read: Callable[[], Map | GrainTable]
    files: tuple[Path, ...]
    options: tuple[str | float | None, ...] = ()

    def digest(self, phase: str | None, known: Mapping[Path, str]) -> str:
        """Hash its files, the phase given for it and its options. `known` has the files that are hashed already."""
        return digest(*(known.get(file) or file_digest(file) for file in self.files), phase, *self.options)


def sample_key(name: str) -> str:
    """Return what identifies a sample. Letter case does not count, as with files on Windows and macOS."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def read(
    path: str | PathLike[str],
    phase: str | Phase | None = None,
    *,
    slice_um: float | None = None,
    scan: str | None = None,
) -> Map | GrainTable:
    """Read one sample of any kind, ready for `reconstruct`.

    Parameters
    ----------
    path
        A map, a folder of slices, a grain file of ATEX or OIM, or a folder of grain tables.
    phase
        A material or a Laue class, such as "Mg" or "m-3m". It is used only if the file states no symmetry. "Mg:a" or
        "Mg:a*" also gives the crystal frame, if the format leaves it open.
    slice_um
        The distance between the slices of a stack, in µm. By default it is one step.
    scan
        The name of one of several scans in an HDF5 file.

    Returns
    -------
    Map or GrainTable
        The points of a map or stack, or else the grains and boundaries that the files list.
    """
    path, fallback = Path(path), parse_phase(phase) if isinstance(phase, str) else phase
    with errors_about(path):
        is_map = bool(map_files(children(path))) if path.is_dir() else not _may_hold_grains(path)
    if is_map or scan is not None:
        return read_map(path, fallback, slice_um=slice_um, scan=scan)
    sources, faults = find_sources([path], fallback, slice_um)
    if faults:
        raise GrainKGError("\n".join(faults))
    if len(sources) > 1:
        raise GrainKGError(f"{path}: it holds {len(sources):,} samples ({listed(s.name for s in sources)}), not one")
    return sources[0].read()


def find_sources(
    paths: Iterable[Path], fallback: Phase | None, slice_um: float | None = None, may_be_empty: bool = False
) -> tuple[list[Source], list[str]]:
    """Return the samples under `paths`, and a message for each file or folder that cannot be used.

    Files named one by one are separate samples. With `slice_um`, each named folder is a stack of slices; without, a
    folder is one if its maps show it.
    """
    search = _Search(list(paths), fallback, slice_um)
    by_key: dict[str, Source] = {}
    faults = search.faults
    for path in search.named:
        before = len(by_key), len(faults)
        seen_before = False
        for source in search.walk(path):
            first = by_key.setdefault(sample_key(source.name), source)
            seen_before |= first is not source
            if first.path.resolve() == source.path.resolve() and first.options == source.options:
                continue
            if first.path.parent == source.path.parent and first.path.suffix.lower() != source.path.suffix.lower():
                if is_one_map(first.read, source.read):
                    notify(
                        first.path, f"its {source.path.suffix} is the same map in another format, and is passed over"
                    )
                else:
                    by_key.setdefault(sample_key(name_with_suffix(source).name), name_with_suffix(source))
                    cause = f"{first.path.name} is another map than {source.path.name}, so one is named with its ending"
                    notify(source.path, cause, "To choose the samples' names, rename a file")
            else:
                faults.append(f"{source.path}: {first.path} is also the sample {source.name!r}. Rename one of them")
        if (len(by_key), len(faults)) == before and not (seen_before or may_be_empty):
            faults.append(f"{path}: it holds no maps ({', '.join(FORMATS)}) and no grain tables")
    frame = (fallback.given_x,) if fallback and fallback.given_x else ()
    sources = [replace(source, options=source.options + frame) for source in by_key.values()]
    return sources, list(dict.fromkeys(faults))


def name_with_suffix(source: Source) -> Source:
    """Name a source so that it differs from a file of the same name in another format."""
    return replace(source, name=f"{source.name}{source.path.suffix.lower()}")


def is_one_map(read_first: Callable[[], object], read_second: Callable[[], object]) -> bool:
    """Tell whether two readers give one scan. One that cannot be read is kept, and then reports its fault."""
    try:
        with collecting_notices():
            maps = read_first(), read_second()
    except GrainKGError:
        return False
    return isinstance(maps[0], Map) and isinstance(maps[1], Map) and is_same_scan(maps[0], maps[1])


def _may_hold_grains(path: Path) -> bool:
    end = path.suffix.lower()
    return end in TEXT_TABLES + WORKBOOKS or (end not in FORMATS and path.stem.lower() in ("grains", "boundaries"))


def _files_of_map(path: Path) -> tuple[Path, ...]:
    with errors_about(path):
        return channel_pair(path) if FORMATS.get(path.suffix.lower()) == "cpr" and path.is_file() else (path,)


@dataclass
class _Search:
    named: list[Path]
    fallback: Phase | None
    slice_um: float | None
    faults: list[str] = field(default_factory=list)
    _matches: dict[Path | None, dict[Path, list[Path]]] = field(default_factory=dict)

    def walk(self, path: Path) -> Iterator[Source]:
        try:
            yield from self._folder(path) if path.is_dir() else self._file(path)
        except GrainKGError as error:
            self.faults.append(str(error))

    def _folder(self, folder: Path) -> Iterator[Source]:
        with errors_about(folder):
            inside = children(folder)
        maps = map_files(inside)
        slices, read = slice_files(maps), partial(read_map, phase=self.fallback)
        is_stated_stack = self.slice_um is not None and folder in self.named and len(slices) > 1
        if is_stated_stack or stacks.looks_like_stack(folder, slices, read):
            files = tuple(file for path in slices for file in _files_of_map(path))
            stack = partial(stacks.read_stack, folder, slices, read, self.slice_um)
            yield Source(folder.resolve().name, folder, stack, files, (self.slice_um,))
            others = []
        else:
            others = maps
        grain_files = [path for path in inside if self._is_export(path)]
        for path in others + grain_files + [path for path in inside if path.is_dir() and not path.is_symlink()]:
            yield from self.walk(path)
        grains = table_file(folder, "grains")
        if grains and grains not in grain_files + maps and (table_file(folder, "boundaries") or not maps):
            yield from self._tables(folder)

    def _file(self, path: Path) -> Iterator[Source]:
        end = path.suffix.lower()
        if self._is_export(path):
            yield self._grain_file(path)
        elif path.stem.lower() in ("grains", "boundaries") and path.is_file() and not map_files([path]):
            yield from self._tables(path.parent)
        elif FORMATS.get(end) == "hdf5" and path.is_file():
            from grainkg_kg.formats import hdf5

            with errors_about(path):
                scans = hdf5.scans(path)
            for scan in scans:
                name = path.stem.strip() if len(scans) == 1 else f"{path.stem.strip()}_{scan}"
                options = () if len(scans) == 1 else (scan,)
                yield Source(name, path, partial(read_map, path, self.fallback, scan=scan), (path,), options)
        elif end in TEXT_TABLES + WORKBOOKS and path.is_file() and path.stat().st_size and not map_files([path]):
            raise GrainKGError(
                f"{path}: it is not a map or a grain file; a table of points needs the columns x, y, phi1, Phi and "
                "phi2. If it lists alloys or tests, ingest it as a sheet"
            )
        else:
            files = _files_of_map(path)
            yield Source(files[0].stem.strip(), files[0], partial(read_map, files[0], self.fallback), files)

    def _is_export(self, path: Path) -> bool:
        """Tell whether ATEX or OIM wrote the file, as a table of grains or of boundaries."""
        if path.suffix.lower() not in TEXT_TABLES + WORKBOOKS or path.name.startswith("~$"):
            return False
        from grainkg_kg.formats.common import kinds

        return kinds.kind_of(path) not in (None, kinds.POINTS)

    def _partners(self, path: Path) -> list[Path]:
        """Find the partners of a grain or boundary file, first among the named files and then in its folder."""
        from grainkg_kg.formats.grain_files import match_files

        for scope in (None, path.parent) if path in self.named else (path.parent,):
            if scope not in self._matches:
                with errors_about(path):
                    self._matches[scope] = match_files(children(scope) if scope else self.named)
            if partners := self._matches[scope].get(path):
                return partners
        return []

    def _grain_file(self, path: Path) -> Source:
        from grainkg_kg.formats.grain_files import is_grain_file, read_grain_file, sample_name

        partners = self._partners(path)
        if len(partners) > 1:
            raise GrainKGError(f"{path}: {listed(p.name for p in partners)} could each be its partner. Name both files")
        if is_grain_file(path):
            files = (path, *partners)
        elif not partners:
            raise GrainKGError(f"{path}: it lists boundaries, but no grain file beside it has their grains")
        elif path in self.named:
            files = (partners[0], path)
        else:
            return self._grain_file(partners[0])
        read = partial(read_grain_file, files[0], files[1] if partners else None, self.fallback)
        return Source(sample_name(files[0]), files[0], read, files)

    def _tables(self, folder: Path) -> Iterator[Source]:
        from grainkg_kg.formats.grain_tables import SampleRows, from_a_star, read_grain_tables

        def read(rows: SampleRows) -> GrainTable:
            with errors_about(f"{folder}, sample {rows.name}"):
                return from_a_star(rows.table()) if self.fallback and self.fallback.given_x == "a*" else rows.table()

        files = tuple(filter(None, (table_file(folder, stem) for stem in ("grains", "boundaries"))))
        for rows in read_grain_tables(folder, self.fallback):
            yield Source(rows.name, folder, partial(read, rows), files)
