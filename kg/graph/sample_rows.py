"""A microstructure as the `$rows` of `load/sample`."""

import json
from typing import Any

import numpy as np

from kg.files import digest
from kg.grains import classes
from kg.grains.microstructure import Columns, Microstructure
from kg.graph.connection import Graph
from kg.study.records import Record


def sample_rows(graph: Graph, record: Record, microstructure: Microstructure) -> dict[str, Any]:
    grains, boundaries, recipe = microstructure.grain_columns, microstructure.boundary_columns, microstructure.recipe
    sample = {
        "name": record.name,
        "fingerprint": record.fingerprint,
        **record.summary,
        **microstructure.frame.model_dump(),
        "load": recipe.load,
        **{part: json.dumps(value) for part, value in record.header.items()},
        "grain_columns": list(grains),
        "boundary_columns": list(boundaries),
        "column_types": [str(values.dtype) for values in (*grains.values(), *boundaries.values())],
    }

    def class_node(properties: dict[str, Any]) -> dict[str, Any]:
        return graph.node(digest(properties), properties)

    numbers, size = np.unique(grains["size_class"], return_inverse=True)
    sizes = [class_node({"number": n, **classes.size_class_edges(n, recipe)}) for n in numbers.tolist()]
    cells = np.stack([microstructure.phase_numbers, grains["orientation_class"]], axis=1)
    cells, orientation = np.unique(cells, axis=0, return_inverse=True)
    orientations = [
        class_node({"number": n, "phase": phase.name, **classes.orientation_class_edges(n, phase, recipe)})
        for phase, n in ((microstructure.phases[p], n) for p, n in cells.tolist())
    ]
    own = _dictionaries(_lists(grains) | {"study": [graph.study] * len(size), "sample": [record.name] * len(size)})

    links = microstructure.connections()
    both_ways = {
        name: np.concatenate([values, -values if name.startswith("normal_") else values])
        for name, values in boundaries.items()
        if name not in ("grain_a", "grain_b")
    }
    properties = _dictionaries(_lists(both_ways | {"share": links.share}))
    relations: dict[bool, list[Any]] = {True: [], False: []}
    for strong, *row in zip(
        links.strong.tolist(), links.source.tolist(), links.target.tolist(), properties, strict=True
    ):
        relations[strong].append(row)
    return {
        "sample": graph.node(record.name, sample),
        "sizes": sizes,
        "orientations": orientations,
        "grains": list(zip(size.tolist(), orientation.tolist(), own, strict=True)),
        "strong": relations[True],
        "weak": relations[False],
    }


def _lists(table: Columns) -> dict[str, list[Any]]:
    """Columns of Python values. What is missing is None, so that the graph has no such property."""
    return {
        name: (np.where(np.isnan(values), np.array(None), values) if values.dtype == float else values).tolist()
        for name, values in table.items()
    }


def _dictionaries(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
