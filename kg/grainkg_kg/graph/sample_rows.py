"""A microstructure as the `$rows` of `load/sample` or, by parts, of `load/stage`."""

import json
from typing import Any

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.files import digest
from grainkg_kg.grains import classes
from grainkg_kg.grains.microstructure import Columns, Microstructure
from grainkg_kg.graph.connection import Graph
from grainkg_kg.study.records import Record


class SampleLoad:
    def __init__(self, graph: Graph, record: Record, microstructure: Microstructure) -> None:
        self._graph, self._microstructure, self._links = graph, microstructure, microstructure.connections()
        grains, boundaries = microstructure.grain_columns, microstructure.boundary_columns
        self.grain_count, self.pair_count = len(grains["grain"]), len(boundaries["grain_a"])
        self.parent_count = len(microstructure.parent_columns["parent"])
        properties = {
            "name": record.name,
            "fingerprint": record.fingerprint,
            **record.summary,
            **microstructure.frame.model_dump(),
            "load": microstructure.recipe.load,
            **{part: json.dumps(value) for part, value in record.header.items()},
            "grain_columns": list(grains),
            "boundary_columns": list(boundaries),
            "column_types": [str(values.dtype) for values in (*grains.values(), *boundaries.values())],
        }
        self.sample = graph.node(record.name, properties)

    def whole(self) -> dict[str, Any]:
        relations = self._relations(slice(None), self._links.source, self._links.target)
        return {"sample": self.sample, "parents": self.parents(slice(None))[1]} | self.grains(slice(None)) | relations

    def parents(self, part: slice) -> tuple[list[int], list[Any]]:
        """The rows of these parents' grains, and each parent's properties with its grains' places in that list."""
        columns = {name: values[part] for name, values in self._microstructure.parent_columns.items()}
        columns["size_class_min_um"] = columns["size_class"] * self._microstructure.recipe.size_class_um
        of_grain = self._microstructure.grain_columns["parent"]
        rows = np.flatnonzero(np.isin(of_grain, columns["parent"]))
        places = np.split(np.argsort(of_grain[rows], kind="stable"), np.cumsum(columns["parts"])[:-1])
        shared = {"study": [self._graph.study] * len(places), "sample": [self.sample["name"]] * len(places)}
        properties = _dictionaries(_lists(columns) | shared)
        return rows.tolist(), [(parts.tolist(), row) for parts, row in zip(places, properties, strict=True)]

    def grains(self, part: slice) -> dict[str, Any]:
        """With the classes that they belong to."""
        microstructure, recipe = self._microstructure, self._microstructure.recipe
        grains = {name: values[part] for name, values in microstructure.grain_columns.items()}

        def class_node(properties: dict[str, Any]) -> dict[str, Any]:
            return self._graph.node(digest(properties), properties)

        numbers, size = np.unique(grains["size_class"], return_inverse=True)
        sizes = [class_node({"number": n, **classes.size_class_edges(n, recipe)}) for n in numbers.tolist()]
        cells = np.stack([microstructure.phase_numbers[part], grains["orientation_class"]], axis=1)
        cells, orientation = np.unique(cells, axis=0, return_inverse=True)
        orientations = [
            class_node({"number": n, "phase": phase.name, **classes.orientation_class_edges(n, phase, recipe)})
            for phase, n in ((microstructure.phases[p], n) for p, n in cells.tolist())
        ]
        shared = {"study": [self._graph.study] * len(size), "sample": [self.sample["name"]] * len(size)}
        rows = zip(size.tolist(), orientation.tolist(), _dictionaries(_lists(grains) | shared), strict=True)
        return {"sizes": sizes, "orientations": orientations, "grains": list(rows)}

    def boundaries(self, part: slice) -> tuple[list[int], dict[str, Any]]:
        """The rows of the grains that these boundaries touch, and relations that name grains by place in that list."""
        ends = np.unique(self._both_ways(self._links.source, part))
        places = (np.searchsorted(ends, own) for own in (self._links.source, self._links.target))
        return ends.tolist(), self._relations(part, *places)

    def _relations(self, part: slice, source: Array, target: Array) -> dict[str, Any]:
        columns = {
            name: np.concatenate([values[part], -values[part] if name.startswith("normal_") else values[part]])
            for name, values in self._microstructure.boundary_columns.items()
            if name not in ("grain_a", "grain_b")
        }
        properties = _dictionaries(_lists(columns | {"share": self._both_ways(self._links.share, part)}))
        relations: dict[str, list[Any]] = {"strong": [], "weak": []}
        links = (self._both_ways(own, part).tolist() for own in (self._links.strong, source, target))
        for strong, *row in zip(*links, properties, strict=True):
            relations["strong" if strong else "weak"].append(row)
        return relations

    def _both_ways(self, of_links: Array, part: slice) -> Array:
        return of_links.reshape(2, -1)[:, part].ravel()


def _lists(table: Columns) -> dict[str, list[Any]]:
    """Columns of Python values. What is missing is None, so that the graph has no such property."""
    return {
        name: (np.where(np.isnan(values), np.array(None), values) if values.dtype == float else values).tolist()
        for name, values in table.items()
    }


def _dictionaries(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
