"""Putting samples' overlays on the grains and boundaries that the graph has already."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grainkg_kg.errors import counted
from grainkg_kg.graph.connection import Graph
from grainkg_kg.graph.load import ROWS_AT_ONCE
from grainkg_kg.graph.sample_rows import property_maps
from grainkg_kg.progress import progress
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.overlays import read_overlays
from grainkg_kg.study.records import Record

_GRAINS_AT_ONCE = ROWS_AT_ONCE // 4


def load_overlays(graph: Graph, folder: StudyFolder, stale: list[Record], fingerprints: Mapping[str, str]) -> None:
    """Replace these samples' overlays. A sample's hash is set last, so that a load that is cut short is repeated."""
    if not stale:
        return
    with progress(f"Loading the grains' values of {counted(len(stale), 'sample')} into Neo4j", len(stale)) as advance:
        for record in stale:
            _load(graph, folder, record, fingerprints.get(record.name))
            advance()


def _load(graph: Graph, folder: StudyFolder, record: Record, fingerprint: str | None) -> None:
    sample, overlay, node = folder.load(record.name), read_overlays(folder, record), graph.node_id(record.name)
    old = graph.read("load/overlays/keys", id=node)[0]
    new = {f"overlay_{part}": list(values) for part, values in overlay._asdict().items()}
    # Until the end the sample lists the old keys too, so that they are removed whatever happens.
    both = {key: list(dict.fromkeys([*old[key], *names])) for key, names in new.items()}
    graph.write("load/overlays/sample", id=node, properties=both | {"overlay_fingerprint": "unfinished"})

    numbers, (a, b) = sample.grain_columns["grain"], sample.pairs
    for first in range(0, len(numbers), _GRAINS_AT_ONCE):
        rows = np.arange(first, min(first + _GRAINS_AT_ONCE, len(numbers)))
        pairs = np.flatnonzero((a >= first) & (a <= rows[-1])) if both["overlay_boundaries"] else rows[:0]
        keys = [f"{low} {high}" for low, high in zip(numbers[a[pairs]], numbers[b[pairs]], strict=True)]
        values = {
            "first": int(numbers[first]),
            "last": int(numbers[rows[-1]]),
            "grains": dict(
                zip(map(str, numbers[rows]), _maps(overlay.grains, rows, both["overlay_grains"]), strict=True)
            ),
            "boundaries": dict(zip(keys, _maps(overlay.boundaries, pairs, both["overlay_boundaries"]), strict=True)),
        }
        graph.write("load/overlays/grains", *(["load/overlays/boundaries"] if keys else []), id=node, rows=values)
    properties = dict.fromkeys(old["overlay_properties"]) | overlay.properties
    listed_keys = {key: names or None for key, names in new.items()}
    graph.write(
        "load/overlays/sample", id=node, properties=properties | listed_keys | {"overlay_fingerprint": fingerprint}
    )


def _maps(columns: Mapping[str, Any], rows: Any, keys: list[str]) -> list[dict[str, Any]]:
    """Return a map of every key for each row. A key with no value is None, which removes the property."""
    blank = np.full(len(rows), np.nan)
    table = {key: columns[key][rows] if key in columns else blank for key in keys}
    return property_maps(table) if keys else [{}] * len(rows)
