"""A microstructure as the `$rows` of `load/sample` or, by parts, of `load/stage`."""

import json
from typing import Any

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.files import digest
from grainkg_kg.grains import classes
from grainkg_kg.grains.microstructure import NORMALS, Columns, Microstructure
from grainkg_kg.grains.textures import component_members, component_texts
from grainkg_kg.graph.connection import Graph
from grainkg_kg.study.records import Record


class SampleLoad:
    """The parameters that load one sample. Names of columns are keys of maps, and never part of a statement."""

    def __init__(self, graph: Graph, record: Record, microstructure: Microstructure) -> None:
        self._graph, self._microstructure, self._links = graph, microstructure, microstructure.connections()
        grains, boundaries = microstructure.grain_columns, microstructure.boundary_columns
        self.grain_count, self.pair_count = len(grains["grain"]), len(boundaries["grain_a"])
        self.parent_count = len(microstructure.parent_columns["parent"])
        self._components, self._components_of = [], [list[int]() for _ in range(self.grain_count)]
        for place, (phase, name, rows) in enumerate(component_members(microstructure)):
            named = {"name": name, "phase": phase.name, "definition": component_texts(microstructure, phase)[name]}
            self._components.append(graph.node_properties(digest(named), named))
            for row in rows.tolist():
                self._components_of[row].append(place)
        properties = {
            "name": record.name,
            "fingerprint": record.fingerprint,
            **record.summary,
            **dict(zip(("signature_kind", "signature"), record.signature, strict=False)),
            **microstructure.frame.model_dump(),
            "load": microstructure.recipe.load,
            **{part: json.dumps(value) for part, value in record.header.items()},
            "grain_columns": list(grains),
            "boundary_columns": list(boundaries),
            "column_types": [str(values.dtype) for values in (*grains.values(), *boundaries.values())],
        }
        self.sample = graph.node_properties(record.name, properties)

    def whole(self) -> dict[str, Any]:
        """Return the rows of `load/sample`."""
        relations = self._relations(slice(None), self._links.source, self._links.target)
        return {"sample": self.sample, "parents": self.parents(slice(None))[1]} | self.grains(slice(None)) | relations

    def parents(self, part: slice) -> tuple[list[int], list[Any]]:
        """Return the rows of these parents' grains, and each parent's parts, properties and twins.

        A part is a place in that list of rows. A twin is its place and the properties of its `TWIN_OF`.
        """
        columns = {name: values[part] for name, values in self._microstructure.parent_columns.items()}
        columns["size_class_min_um"] = columns["size_class"] * self._microstructure.recipe.size_class_um
        parent_of = self._microstructure.grain_columns["parent"]
        rows = np.flatnonzero(np.isin(parent_of, columns["parent"]))
        places = np.split(np.argsort(parent_of[rows], kind="stable"), np.cumsum(columns["parts"])[:-1])
        twin_of, parents = self._twin_relations(rows), []
        for parts, properties in zip(map(np.ndarray.tolist, places), self._nodes(columns), strict=True):
            parents.append((parts, properties, [(place, twin_of[place]) for place in parts if place in twin_of]))
        return rows.tolist(), parents

    def _twin_relations(self, rows: Array) -> dict[int, dict[str, Any]]:
        """Give the properties of `TWIN_OF` for each twin among these grains, by its place among them."""
        grains, relations = self._microstructure.grain_columns, {}
        if "twin_law" not in grains:  # the first analysis had no such column
            return {}
        for place in np.flatnonzero(self._microstructure.is_twin[rows]).tolist():
            numbers = {name: grains[f"twin_{name}"][rows[place]] for name in ("variant", "schmid_rank")}
            known = {name: int(number) for name, number in numbers.items() if not np.isnan(number)}
            relations[place] = {"law": grains["twin_law"][rows[place]], **known}
        return relations

    def _nodes(self, columns: Columns) -> list[dict[str, Any]]:
        owner = {"study": self._graph.study, "sample": self.sample["name"]}
        return [properties | owner for properties in property_maps(columns)]

    def grains(self, part: slice) -> dict[str, Any]:
        """Return the rows of these grains, with the classes and texture components that they belong to."""
        microstructure, recipe = self._microstructure, self._microstructure.recipe
        grains = {name: values[part] for name, values in microstructure.grain_columns.items()}

        def class_node(properties: dict[str, Any]) -> dict[str, Any]:
            return self._graph.node_properties(digest(properties), properties)

        numbers, size = np.unique(grains["size_class"], return_inverse=True)
        sizes = [class_node({"number": n, **classes.size_class_edges(n, recipe)}) for n in numbers.tolist()]
        cells = np.stack([microstructure.phase_numbers[part], grains["orientation_class"]], axis=1)
        cells, orientation = np.unique(cells, axis=0, return_inverse=True)
        orientations = []
        for phase_number, number in cells.tolist():
            phase = microstructure.phases[phase_number]
            edges = classes.orientation_class_edges(number, phase, recipe)
            orientations.append(class_node({"number": number, "phase": phase.name, **edges}))
        rows = zip(size.tolist(), orientation.tolist(), self._nodes(grains), self._components_of[part], strict=True)
        return {"sizes": sizes, "orientations": orientations, "components": self._components, "grains": list(rows)}

    def boundaries(self, part: slice) -> tuple[list[int], dict[str, Any]]:
        """Return the rows of the grains that these boundaries touch, and relations between places in that list."""
        ends = np.unique(self._both_ways(self._links.source, part))
        source, target = np.searchsorted(ends, self._links.source), np.searchsorted(ends, self._links.target)
        return ends.tolist(), self._relations(part, source, target)

    def _relations(self, part: slice, source: Array, target: Array) -> dict[str, Any]:
        columns = {
            name: np.concatenate([values[part], -values[part] if name in NORMALS else values[part]])
            for name, values in self._microstructure.boundary_columns.items()
            if name not in ("grain_a", "grain_b")
        }
        properties = property_maps(columns | {"share": self._both_ways(self._links.share, part)})
        relations: dict[str, list[Any]] = {"strong": [], "weak": []}
        links = (self._both_ways(values, part).tolist() for values in (self._links.strong, source, target))
        for strong, *row in zip(*links, properties, strict=True):
            relations["strong" if strong else "weak"].append(row)
        return relations

    def _both_ways(self, of_links: Array, part: slice) -> Array:
        return of_links.reshape(2, -1)[:, part].ravel()


def property_maps(table: Columns) -> list[dict[str, Any]]:
    """Turn each row into a map of Python values. A blank is None, so that the graph has no such property."""
    columns = [
        (np.where(np.isnan(values), np.array(None), values) if values.dtype == float else values).tolist()
        for values in table.values()
    ]
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]
