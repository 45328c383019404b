"""Reading microstructures back from the graph."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import Any

import numpy as np

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Columns, Microstructure
from grainkg_kg.graph.connection import Graph, connect
from grainkg_kg.graph.selection import Selection, select_from_graph
from grainkg_kg.graph.sync import read_synced, sync
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.overlays import with_overlays

_GRAINS_AT_ONCE = 20_000
_HEADER = ("phases", "frame", "recipe", "scan", "origin", "analysis", "steps")


@contextmanager
def microstructures(folder: StudyFolder, chosen: Selection | None) -> Iterator[Iterator[tuple[str, Microstructure]]]:
    """Yield the chosen samples and grains, or all, while the study is locked. They come from Neo4j unless it is off."""
    with ExitStack() as stack:
        graph = None if folder.settings.graph == "off" else stack.enter_context(connect(folder))
        stack.enter_context(folder.locked())
        if graph:
            sync(graph, folder)
        records = folder.records()
        grains_of: Selection = dict.fromkeys(records) if chosen is None else chosen
        if gone := [name for name in grains_of if name not in records]:
            raise GrainKGError(f"the study has no sample {listed(gone)}")
        sizes = {name: records[name].summary["grains"] for name in grains_of}
        samples = export(graph, sizes) if graph else ((name, folder.load(name)) for name in sizes)
        overlaid = ((name, with_overlays(folder, records[name], whole)) for name, whole in samples)
        yield ((name, _chosen_part(whole, grains_of[name])) for name, whole in overlaid)


def _chosen_part(whole: Microstructure, grains: Collection[int] | None) -> Microstructure:
    return whole if grains is None else whole.subset(sorted(grains))


def run_selection_query(
    folder: StudyFolder, query: str | None, parameters: Mapping[str, Any] | None
) -> Selection | None:
    """Return the samples and grains that a query selects, or None if there is no query."""
    if not query:
        return None
    return read_synced(folder, lambda graph: select_from_graph(graph, folder, query, parameters))


def export(graph: Graph, sizes: Mapping[str, int]) -> Iterator[tuple[str, Microstructure]]:
    """Read these samples from the graph in order, a few in each request. `sizes` has their numbers of grains."""
    request = dict(zip(sizes, np.cumsum(list(sizes.values())) // _GRAINS_AT_ONCE, strict=True))
    for _, names in groupby(sizes, request.get):
        ids = [graph.node_id(name) for name in names]
        for sample, grains, boundaries in graph.read("export/samples", ids=ids):
            types = sample["column_types"]
            header = {part: json.loads(sample[part]) for part in _HEADER if part in sample}
            tables = (
                _sorted_table(sample["grain_columns"], types[: len(grains)], grains, keys=1),
                _sorted_table(sample["boundary_columns"], types[len(grains) :], boundaries, keys=2),
            )
            yield sample["name"], Microstructure.from_header(header, *tables)


def _sorted_table(names: list[str], types: list[str], columns: list[list[Any]], keys: int) -> Columns:
    """Make a table that is sorted by its first `keys` columns, since the graph keeps no order."""
    arrays = [np.array(values, kind) for values, kind in zip(columns, types, strict=True)]
    order = np.lexsort(arrays[:keys][::-1])
    return {name: values[order] for name, values in zip(names, arrays, strict=True)}
