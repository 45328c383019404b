"""Overlays: columns that are laid over a stored sample, such as simulated strains.

Each is a file beside the sample, so adding one changes neither the sample nor the models that were trained on it. It
belongs to the grains that it was made for, and lapses when the sample is redone.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from grainkg_kg._runtime.files import digest, write_bytes
from grainkg_kg.errors import DamagedFileError, MissingFileError
from grainkg_kg.grains.microstructure import Columns, Microstructure
from grainkg_kg.study import records
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import Record


class Overlay(NamedTuple):
    """Columns in the order of a sample's two tables, and `properties` for the sample's own node in the graph."""

    grains: Columns
    boundaries: Columns
    properties: dict[str, Any]


def save_overlay(folder: StudyFolder, record: Record, kind: str, overlay: Overlay) -> None:
    """Store an overlay, in place of the sample's last one of this kind. The caller holds the study's lock."""
    write_overlay(folder.overlay_path(record, kind), overlay, record.name)


def write_overlay(path: Path, overlay: Overlay, sample: str) -> None:
    """Write an overlay's file."""
    cells = {
        f"{table}:{name}": pa.array([values], pa.list_(pa.float64()))
        for table, columns in {"grain": overlay.grains, "boundary": overlay.boundaries}.items()
        for name, values in columns.items()
    }
    content = digest(
        overlay.properties, [(name, cell.values.to_numpy().tobytes().hex()) for name, cell in cells.items()]
    )
    notes = {
        "properties": overlay.properties,
        "fingerprint": content,
        "sample": sample,
        "grain_columns": list(overlay.grains),
    }
    write_bytes(path, records.parquet_file(pa.table(cells), notes))


def overlay_fingerprints(folder: StudyFolder, stored: dict[str, Record]) -> dict[str, str]:
    """Return a hash of the overlays of each sample that has any."""
    overlays = folder.overlays(stored.values())
    return {name: digest([notes["fingerprint"] for notes in files.values()]) for name, files in overlays.items()}


def read_overlays(folder: StudyFolder, record: Record) -> Overlay:
    """Return all of a sample's overlays as one."""
    merged = Overlay({}, {}, {})
    for path in folder.overlay_paths(record):
        try:
            for whole, part in zip(merged, read_overlay(path), strict=True):
                whole.update(part)
        except DamagedFileError as fault:
            folder.warn_of({path: fault})
        except MissingFileError:
            continue
    return merged


def read_overlay(path: Path) -> Overlay:
    """Read an overlay's file."""
    table, notes = records.read_table(path)
    overlay = Overlay({}, {}, notes["properties"])
    for heading in table.column_names:
        which, _, name = heading.partition(":")
        columns = overlay.grains if which == "grain" else overlay.boundaries
        columns[name] = np.array(table[heading].combine_chunks().values)
    return overlay


def with_overlays(folder: StudyFolder, record: Record, whole: Microstructure) -> Microstructure:
    """Return the whole sample with the columns of its overlays."""
    grains, boundaries, _ = read_overlays(folder, record)
    if not (grains or boundaries):
        return whole
    return replace(
        whole, grain_columns=whole.grain_columns | grains, boundary_columns=whole.boundary_columns | boundaries
    )


def load_with_overlays(folder: StudyFolder, name: str) -> Microstructure:
    """Return a sample with its map and the columns of its overlays."""
    record, sample = folder.record(name), folder.load_for_figures(name)
    # If it was replaced between the two reads, the overlays are of other grains.
    return with_overlays(folder, record, sample) if folder.record(name).fingerprint == record.fingerprint else sample
