"""The Parquet files of a sample: one for its two tables, and one for its map."""

import hashlib
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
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
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.likeness import signature
from grainkg_kg.grains.microstructure import Columns, GrainMap, Microstructure, phases_in
from grainkg_kg.grains.summary import summarise
from grainkg_kg.grains.traces import FrameOrigin

_NOTES = b"grainkg"
_LOCATION = b"grainkg_place"
_ANGLES = ("phi1_rad", "Phi_rad", "phi2_rad")
_PROPERTY = "property:"  # before its name, which may be that of another column. Format 1 has bare names


class MissingFileError(GrainKGError):
    """A file is not there. Readers take no lock, so another command may just have removed it."""


@dataclass(frozen=True)
class Record:
    """What a sample's file says of itself, without its tables being read."""

    name: str
    source: str  # the path that it was read from
    source_digest: str  # of its files, and the options that they were read with
    fingerprint: str  # of its content
    header: dict[str, Any]
    summary: dict[str, Any]
    notices: list[list[str]] = field(default_factory=list)  # the cause and remedy of each, from reading its files
    signature: list[Any] = field(default_factory=list)  # the kind and the vector of a `Signature`

    @property
    def analysis(self) -> int:
        """The version of the analysis that made it."""
        return int(self.header.get("analysis", 1))

    @property
    def phases(self) -> tuple[Phase, ...]:
        """The phases of its grains."""
        return phases_in(self.header)

    @property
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
    points = _grain_map_file(microstructure.grain_map) if microstructure.grain_map else None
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
    with _reading(path):
        return Record(**_parse_notes(path, pq.read_metadata(path).metadata))


def read_sample(path: Path) -> tuple[Record, Microstructure]:
    """Read a sample's record and its tables, without its map."""
    table, notes = read_table(path)
    grains, boundaries = (
        {column.name: np.array(rows.field(column.name)) for column in rows.type}
        for rows in (table[name].combine_chunks().values for name in ("grains", "boundaries"))
    )
    return Record(**notes), Microstructure.from_header(notes["header"], grains, boundaries)


def _grain_map_file(grain_map: GrainMap) -> bytes:
    """Make a file of the raw points, with the grain of each that lies in the analysed part."""
    ebsd = grain_map.map.raw or grain_map.map
    assert ebsd.grid and grain_map.map.grid
    grain, measured = np.zeros(ebsd.grid.shape, np.int32), np.zeros(ebsd.grid.shape, bool)
    window, shape = ebsd.grid.window(grain_map.map.grid), grain_map.map.grid.shape
    grain[window], measured[window] = grain_map.grain.reshape(shape), grain_map.measured.reshape(shape)
    columns = {"grain": grain.ravel(), "grain:measured": measured.ravel(), "phase": ebsd.phase}
    columns |= dict(zip(_ANGLES, ebsd.euler.T, strict=True))
    columns |= {_PROPERTY + name: values for name, values in ebsd.properties.items()}
    return parquet_file(pa.table(columns), asdict(ebsd.grid))


def read_grain_map(path: Path, microstructure: Microstructure) -> GrainMap:
    """Read the stored map of this microstructure, and take it through the same steps again."""
    table, notes = read_table(path)
    grid = Grid(tuple(notes["shape"]), tuple(notes["step_um"]), tuple(notes["origin_um"]), notes["shifted_rows"])
    columns = {name: np.array(table[name]) for name in table.column_names}
    grain, phase = columns.pop("grain"), columns.pop("phase")
    measured = columns.pop("grain:measured", (grain > 0) & (phase >= 0))  # which earlier formats lack
    euler = np.stack([columns.pop(name) for name in _ANGLES], -1)
    properties = {name.removeprefix(_PROPERTY): values for name, values in columns.items()}
    frame = microstructure.origin.of_file if microstructure.origin else AS_MAP
    ebsd = apply_steps(Map(grid, microstructure.phases, phase, euler, properties, frame), microstructure.steps)
    assert ebsd.grid
    return GrainMap(ebsd, *(values.reshape(grid.shape)[grid.window(ebsd.grid)].ravel() for values in (grain, measured)))


def parquet_file(table: Any, notes: dict[str, Any], study: Path | None = None) -> bytes:
    """Make a Parquet file with notes. With `study`, their source is found again after both have been moved."""
    place = _source_location(study, notes["source"]) if study else {}
    annotated, file = table.replace_schema_metadata({_NOTES: json.dumps(notes)} | place), io.BytesIO()
    pq.write_table(annotated, file, compression="zstd", use_dictionary=False, write_page_checksum=True)
    return file.getvalue()


def read_table(path: Path, columns: list[str] | None = None) -> tuple[Any, dict[str, Any]]:
    """Read the Arrow table and the notes of a file that `parquet_file` made."""
    with _reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read(columns, use_threads=False), _parse_notes(path, file.metadata.metadata)


def _source_location(study: Path, source: str) -> dict[bytes, str]:
    """Note where the study is, and the relative path from there to the source."""
    with suppress(ValueError):  # it is on another drive
        return {_LOCATION: json.dumps([str(study), Path(os.path.relpath(source, study)).as_posix()])}
    return {}


def _parse_notes(path: Path, metadata: dict[bytes, bytes]) -> dict[str, Any]:
    """Return a file's notes. A source that has been moved together with the study is given where it is now.

    If the study was only copied, a sheet's notes say under `beside` where the copy of its source would be.
    """
    notes: dict[str, Any] = json.loads(metadata[_NOTES])
    written_in, relative = json.loads(metadata.get(_LOCATION, "[null, null]"))
    if relative and written_in != str(study := path.parents[1]):
        with suppress(OSError):
            beside = (study / relative).resolve()
            if beside.exists() and not Path(notes["source"]).exists():
                notes["source"] = str(beside)
            elif "order" in notes:
                notes["beside"] = beside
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
        raise GrainKGError(f"{path} is damaged ({error}). Delete it, and ingest its source again") from error
