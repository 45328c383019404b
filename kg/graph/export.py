"""Reading microstructures back from the graph."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
from neo4j import Record
from neo4j.graph import Node

from kg.errors import GrainKGError, listed
from kg.grains.microstructure import Columns, Microstructure
from kg.graph.connection import Graph
from kg.graph.query import guarded, nodes_in, resolve
from kg.graph.sync import synced
from kg.study.folder import StudyFolder

Selection = dict[str, set[int] | None]  # each sample's chosen grains, or None for all of them

SELECTION_ROWS = 5_000_000
SELECTION_SECONDS = 300
_GRAINS_AT_ONCE = 20_000


@contextmanager
def microstructures(
    folder: StudyFolder, query: str | None, parameters: Mapping[str, Any] | None
) -> Iterator[Iterator[tuple[str, Microstructure]]]:
    """Every sample, or what the query selects, while the study is locked. From Neo4j, unless it is off."""
    if folder.settings.graph == "off" and not query:
        with folder.locked():
            yield ((name, folder.load(name)) for name in folder.records())
        return
    with synced(folder) as graph:
        records = folder.records()
        chosen = select(graph, *resolve(query, parameters or {}), list(records)) if query else dict.fromkeys(records)
        yield (
            (name, whole if (grains := chosen[name]) is None else whole.subset(sorted(grains)))
            for name, whole in export(graph, {name: records[name].summary["grains"] for name in chosen})
        )


def export(graph: Graph, sizes: Mapping[str, int]) -> Iterator[tuple[str, Microstructure]]:
    """These samples in order, each given with its number of grains. A request takes a few."""
    request = dict(zip(sizes, np.cumsum(list(sizes.values())) // _GRAINS_AT_ONCE, strict=True))
    for _, names in groupby(sizes, request.get):
        ids = [graph.key(name) for name in names]
        for sample, grains, boundaries in graph.read("export/samples", ids=ids):
            types = sample["column_types"]
            header = {part: json.loads(sample[part]) for part in ("phases", "frame", "recipe", "scan")}
            tables = (
                _table(sample["grain_columns"], types[: len(grains)], grains, keys=1),
                _table(sample["boundary_columns"], types[len(grains) :], boundaries, keys=2),
            )
            yield sample["name"], Microstructure.from_header(header, *tables)


def _table(names: list[str], types: list[str], columns: list[list[Any]], keys: int) -> Columns:
    """Sorted by its first `keys` columns, since the graph keeps no order."""
    arrays = [np.array(values, kind) for values, kind in zip(columns, types, strict=True)]
    order = np.lexsort(arrays[:keys][::-1])
    return {name: values[order] for name, values in zip(names, arrays, strict=True)}


def select(graph: Graph, text: str, parameters: Mapping[str, Any], known: Sequence[str]) -> Selection:
    """What a query returns: Sample or Grain nodes, or names in a column `sample` and numbers in a column `grain`."""
    columns, records, capped = guarded(graph, text, parameters, SELECTION_SECONDS, SELECTION_ROWS)
    if capped:
        raise GrainKGError(f"the selection has more than {SELECTION_ROWS:,} rows. Return collect(g.grain) AS grain")
    if not (chosen := selected(records, graph.study, known)):
        returned = f"it returns {listed(columns)}" if records else "it returns no rows"
        raise GrainKGError(
            f"the query selects no sample of this study: {returned}. "
            "Return Sample or Grain nodes, or sample names AS sample"
        )
    return chosen


def selected(records: Sequence[Record], study: str, known: Sequence[str]) -> Selection:
    whole: set[str] = set()
    parts: dict[str, set[int]] = {}
    for record in records:
        row = dict(record.items())
        nodes = list(nodes_in(list(row.values())))
        if any(node.get("study") != study for node in nodes if node.labels & {"Sample", "Grain"}):
            continue
        whole.update(node["name"] for node in nodes if "Sample" in node.labels)
        for node in (node for node in nodes if "Grain" in node.labels):
            parts.setdefault(node["sample"], set()).add(node["grain"])
        name = row.get("sample", next(iter(row.values())) if len(row) == 1 else None)
        name = name.get("name") if isinstance(name, Node) else name
        if isinstance(name, str):
            whole.add(name)
            numbers = row["grain"] if isinstance(row.get("grain"), list) else [row.get("grain")]
            for number in (number for number in numbers if isinstance(number, int)):
                parts.setdefault(name, set()).add(number)
    return {name: parts.get(name) for name in known if name in whole or name in parts}
