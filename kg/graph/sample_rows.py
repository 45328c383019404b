"""A microstructure as the `$rows` of `load/sample`."""

import json
from typing import Any

import numpy as np
import pandas as pd

from kg.files import digest
from kg.grains import classes
from kg.grains.microstructure import Microstructure
from kg.graph.connection import Graph
from kg.study.records import Record


def sample_rows(graph: Graph, record: Record, microstructure: Microstructure) -> dict[str, Any]:
    grains, boundaries, recipe = microstructure.grains, microstructure.boundaries, microstructure.recipe
    sample = {
        "name": record.name,
        "fingerprint": record.fingerprint,
        **record.summary,
        "phase_names": [phase.name for phase in microstructure.phases],
        **{part: json.dumps(value) for part, value in record.header.items()},
        "grain_columns": list(grains.columns),
        "boundary_columns": list(boundaries.columns),
        "column_types": [str(kind) for kind in (*grains.dtypes, *boundaries.dtypes)],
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
    own = _dictionaries(_lists(grains) | {"study": [graph.study] * len(grains), "sample": [record.name] * len(grains)})

    links = microstructure.connections()
    forward = boundaries.drop(columns=["grain_a", "grain_b"])
    backward = forward.assign(**{name: -forward[name] for name in forward.columns if name.startswith("normal_")})
    properties = _dictionaries(_lists(pd.concat([forward, backward])) | {"share": links.share.tolist()})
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


def _lists(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Columns of Python values. What is missing is None, so that the graph has no such property."""
    return {
        str(name): column.astype(object).where(column.notna(), None).tolist() if column.hasnans else column.tolist()
        for name, column in table.items()
    }


def _dictionaries(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
