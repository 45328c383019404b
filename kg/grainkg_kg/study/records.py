"""The Parquet files of a sample: one for its two tables, and one for its map."""

import hashlib
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from grainkg_kg._runtime.files import digest
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import AS_MAP
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.steps import apply_steps
from grainkg_kg.errors import DamagedFileError, GrainKGError, MissingFileError
from grainkg_kg.grains.likeness import signature
from grainkg_kg.grains.microstructure import Columns, GrainMap, Microstructure, phases_in
from grainkg_kg.grains.summary import summarise
from grainkg_kg.grains.traces import FrameOrigin
from grainkg_kg.study import places

_NOTES = b"grainkg"
_CHECKSUM = b"grainkg_crc32"  # of the notes, which the checksums of Parquet's pages do not cover
_PATHS = b"grainkg_place"  # where formats 1 and 2 kept the study's path and the way from there to the source
_ANGLES = ("phi1_rad", "Phi_rad", "phi2_rad")
_MEASURED = "grain:measured"
_PROPERTY = "property:"  # before its name, which may be that of another column. Format 1 has bare names


@dataclass(frozen=True)
class Record:
    """What a sample's file says of itself, without its tables being read."""

    name: str
    source: str  # the path that it was read from, or on another computer the last two names of that
    source_digest: str  # of its files, and the options that they were read with
    fingerprint: str  # of its content
    header: dict[str, Any]
    summary: dict[str, Any]
    notices: list[list[str]] = field(default_factory=list)  # the cause and remedy of each, from reading its files
    signature: list[Any] = field(default_factory=list)  # the kind and the vector of a `Signature`

    @classmethod
    def from_notes(cls, notes: dict[str, Any], study: Path) -> "Record":
        """Make the record from the notes of a file in this study."""
        values = {key: value for key, value in notes.items() if key in cls.__dataclass_fields__}
        values["source"] = places.located(notes, study)[0]
        return cls(**values)

    @cached_property
    def overlay_key(self) -> str:
        """The end of its overlays' file names. It has the sample's content, so they lapse with that."""
        return digest(self.name, self.fingerprint)

    @property
    def analysis(self) -> int:
        """The version of the analysis that made it."""
        return int(self.header.get("analysis", 1))

    @property
    def phases(self) -> tuple[Phase, ...]:
        """The phases of its grains."""
        return phases_in(self.header)

    @cached_property
    def origin(self) -> FrameOrigin | None:
        """How the sample came by its frame, or None if it is of the first analysis, which did not record that."""
        return FrameOrigin.from_json(self.header["origin"]) if self.header.get("origin") else None

    @property
    def has_map(self) -> bool:
        """Whether the sample came from a map, and not from a grain table."""
        return bool(self.header["scan"])


class PackedSample(NamedTuple):
    """A sample's two files. Any worker may make them, and only the holder of the study's lock writes them."""

    record: Record
    tables: bytes
    points: bytes | None
    same_grains_as: Record | None = None  # the sample that it replaces, if that one's overlays still hold


def fingerprint(microstructure: Microstructure) -> str:
    """Hash everything in a microstructure, with the points of its map."""
    content = hashlib.sha256()
    for table in (microstructure.grain_columns, microstructure.boundary_columns):
        for name, values in table.items():
            content.update(name.encode())
            content.update(repr(values.tolist()).encode() if values.dtype == object else values.tobytes())
    if microstructure.grain_map:
        ebsd = microstructure.grain_map.map.raw or microstructure.grain_map.map
        content.update(repr(list(ebsd.properties)).encode())
        for values in (ebsd.phase, ebsd.euler, *ebsd.properties.values()):
            content.update(np.ascontiguousarray(values).data)
    return digest(microstructure.header(), content.hexdigest())


def make_record(name: str, source: str, source_digest: str, sample: Microstructure, notices: list[list[str]]) -> Record:
    """Make the record of a sample that has just been analysed."""
    summary = summarise(sample)
    vector = list(signature(sample, summary))
    return Record(name, source, source_digest, fingerprint(sample), sample.header(), summary, notices, vector)


def pack_sample(record: Record, microstructure: Microstructure, study: Path | None = None) -> PackedSample:
    """Make the bytes of a sample's files, for the study in the folder `study`."""
    points = _grain_map_file(microstructure.grain_map, record, study) if microstructure.grain_map else None
    return PackedSample(record, _sample_file(record, microstructure, study), points)


def _sample_file(record: Record, microstructure: Microstructure, study: Path | None) -> bytes:
    """Make a file of one row, whose two cells are the tables, so that one rename replaces both."""

    def cell(table: Columns) -> Any:
        arrays = [pa.array(values, pa.string() if values.dtype == object else None) for values in table.values()]
        return pa.ListArray.from_arrays([0, len(arrays[0])], pa.StructArray.from_arrays(arrays, list(table)))

    cells = {"grains": cell(microstructure.grain_columns), "boundaries": cell(microstructure.boundary_columns)}
    return parquet_file(pa.table(cells), asdict(record), study)


def read_record(path: Path) -> Record:
    """Read a sample's record without its tables."""
    return Record.from_notes(read_table(path, [])[1], path.parents[1])


def read_notes(path: Path) -> dict[str, Any]:
    """Return a file's notes, after checking all of it against its checksums."""
    return read_table(path)[1]


def read_sample(path: Path) -> tuple[Record, Microstructure]:
    """Read a sample's record and its tables, without its map."""
    table, notes = read_table(path)
    grains, boundaries = (
        {column.name: np.array(rows.field(column.name)) for column in rows.type}
        for rows in (table[name].combine_chunks().values for name in ("grains", "boundaries"))
    )
    return Record.from_notes(notes, path.parents[1]), Microstructure.from_header(notes["header"], grains, boundaries)


def _grain_map_file(grain_map: GrainMap, record: Record, study: Path | None) -> bytes:
    """Make a file of the raw points, with the grain of each. Its notes have enough to make the record again."""
    ebsd = grain_map.map.raw or grain_map.map
    assert ebsd.grid and grain_map.map.grid
    grain, measured = np.zeros(ebsd.grid.shape, np.int32), np.zeros(ebsd.grid.shape, bool)
    window, shape = ebsd.grid.window(grain_map.map.grid), grain_map.map.grid.shape
    grain[window], measured[window] = grain_map.grain.reshape(shape), grain_map.measured.reshape(shape)
    columns = {"grain": grain.ravel(), _MEASURED: measured.ravel(), "phase": ebsd.phase}
    columns |= dict(zip(_ANGLES, ebsd.euler.T, strict=True))
    columns |= {_PROPERTY + name: values for name, values in ebsd.properties.items()}
    return parquet_file(pa.table(columns), asdict(ebsd.grid) | asdict(replace(record, summary={}, signature=[])), study)


def read_grain_map(path: Path, microstructure: Microstructure) -> GrainMap:
    """Read the stored map of this microstructure, and take it through the same steps again."""
    table, notes = read_table(path)
    raw = _raw_map(table, notes, microstructure.phases, microstructure.origin)
    grain = np.array(table["grain"])
    # Earlier formats do not say which points were measured.
    measured = np.array(table[_MEASURED]) if _MEASURED in table.column_names else (grain > 0) & (raw.phase >= 0)
    ebsd = apply_steps(raw, microstructure.steps)
    assert raw.grid and ebsd.grid
    shape, window = raw.grid.shape, raw.grid.window(ebsd.grid)
    return GrainMap(ebsd, *(values.reshape(shape)[window].ravel() for values in (grain, measured)))


def read_points(path: Path) -> tuple[Record, Map]:
    """Read the raw map of a sample whose own file is lost, with its record but for the descriptors."""
    table, notes = read_table(path)
    record = Record.from_notes(notes, path.parents[1])
    return record, _raw_map(table, notes, record.phases, record.origin)


def _raw_map(table: Any, notes: dict[str, Any], phases: tuple[Phase, ...], origin: FrameOrigin | None) -> Map:
    grid = Grid(tuple(notes["shape"]), tuple(notes["step_um"]), tuple(notes["origin_um"]), notes["shifted_rows"])
    columns = {name: np.array(table[name]) for name in table.column_names if name not in ("grain", _MEASURED)}
    phase, euler = columns.pop("phase"), np.stack([columns.pop(name) for name in _ANGLES], -1)
    properties = {name.removeprefix(_PROPERTY): values for name, values in columns.items()}
    return Map(grid, phases, phase, euler, properties, origin.of_file if origin else AS_MAP)


def parquet_file(table: Any, notes: dict[str, Any], study: Path | None = None) -> bytes:
    """Make a Parquet file with notes. With `study`, the path of their `source` is concealed."""
    notes = notes | places.concealed(notes["source"], study) if study else notes
    text = json.dumps(notes).encode()
    annotated, file = table.replace_schema_metadata({_NOTES: text, _CHECKSUM: str(zlib.crc32(text))}), io.BytesIO()
    pq.write_table(
        annotated, file, compression="zstd", use_dictionary=False, write_statistics=False, write_page_checksum=True
    )
    return file.getvalue()


def read_table(path: Path, columns: list[str] | None = None) -> tuple[Any, dict[str, Any]]:
    """Read the Arrow table and the notes of a file that `parquet_file` made."""
    with _reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read(columns, use_threads=False), _parse_notes(file.metadata.metadata)


def _parse_notes(metadata: dict[bytes, bytes]) -> dict[str, Any]:
    if _CHECKSUM in metadata and int(metadata[_CHECKSUM]) != zlib.crc32(metadata[_NOTES]):
        raise ValueError("the notes do not match their checksum")
    notes: dict[str, Any] = json.loads(metadata[_NOTES])
    if _PATHS in metadata:
        study, relative = json.loads(metadata[_PATHS])
        notes["place"] = {"study": digest(study), "relative": relative}
    return notes


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError(f"{path} is missing") from error
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:  # the system's refusal, which says nothing of the content
            raise GrainKGError(f"{path}: {os.strerror(error.errno)}") from error
        raise DamagedFileError(f"{path} is damaged. Run `repair` to mend the study") from error
