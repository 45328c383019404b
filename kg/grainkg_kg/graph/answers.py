"""A query's records for a reader: a flat table, and the network of the nodes in them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from neo4j.graph import Node, Path, Relationship

from grainkg_kg.graph.query import Result, nodes_in, plain

# Bookkeeping, and what a sample stores as JSON in order to be exported.
_INTERNAL = {"grainkg_id", "study", "fingerprint", "fingerprints", "spellings", "phases", "frame", "recipe", "scan"}
_INTERNAL |= {"grain_columns", "boundary_columns", "column_types"}
_FIRST = ("name", "sample", "grain")


class Named(NamedTuple):
    label: str
    name: str
    within: str = ""

    @classmethod
    def of(cls, node: Node) -> "Named":
        keys = ("grain", "symbol", "name", "property", "number")
        name = next((str(node[key]) for key in keys if key in node), "")
        return cls(min(node.labels, default="Node"), name, str(node.get("sample", "")))

    def __str__(self) -> str:
        return f"{self.label} {self.name}".strip() + (self.within and f" of {self.within}")


class Network(NamedTuple):
    nodes: dict[str, Named]
    edges: list[tuple[str, str, str]]  # the keys of two nodes, and the relationship's type


def flat_table(result: Result) -> pd.DataFrame:
    """A node, relationship or map becomes a column for each of its properties; a list or path becomes words."""
    rows = []
    for record in result.records:
        row: dict[str, Any] = {}
        for column, value in record.items():
            if isinstance(value, Node | Relationship | dict):
                row |= {f"{column}.{key}": _cell(own) for key, own in _properties(value).items()} or {
                    column: _cell(value)
                }
            elif value is not None:
                row[column] = _cell(value)
        rows.append(row)
    found = list(dict.fromkeys(name for row in rows for name in row))
    names = [own for c in result.columns for own in [n for n in found if f"{n}.".startswith(f"{c}.")] or [c]]
    columns = {name: pd.Series([row.get(name) for row in rows], dtype=object) for name in names}
    return pd.DataFrame({name: _typed(own) for name, own in columns.items()})


def network_of(result: Result) -> Network:
    values = [list(record.values()) for record in result.records]
    links = [(own.start_node, own.end_node, own.type) for own in _relationships(values)]
    nodes = [*nodes_in(values), *(end for a, b, _ in links for end in (a, b) if end is not None)]
    edges = [(a.element_id, b.element_id, kind) for a, b, kind in links if a is not None and b is not None]
    return Network({node.element_id: Named.of(node) for node in nodes}, list(dict.fromkeys(edges)))


def _typed(values: pd.Series) -> pd.Series:
    kinds = set(values.dropna().map(type))
    if kinds in ({int}, {bool}):
        return values.astype("Int64" if kinds == {int} else "boolean")
    return values.astype(float) if kinds <= {int, float} else values.map(str, na_action="ignore").astype("str")


def _properties(value: Node | Relationship | dict[str, Any]) -> dict[str, Any]:
    keys = sorted(value.keys(), key=lambda key: (_FIRST.index(key) if key in _FIRST else len(_FIRST), key))
    return {key: value[key] for key in keys if key not in _INTERNAL}


def _cell(value: Any) -> Any:
    if isinstance(value, Node):
        return str(Named.of(value))
    if isinstance(value, Relationship):
        return value.type
    if isinstance(value, Path):
        return " → ".join(map(_cell, value.nodes))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_cell(own)}" for key, own in _properties(value).items())
    if isinstance(value, list):
        return ", ".join(f"{own:.6g}" if isinstance(own, float) else str(_cell(own)) for own in value)
    return plain(value)


def _relationships(value: object) -> Iterator[Relationship]:
    if isinstance(value, Relationship):
        yield value
    elif isinstance(value, Path | list):
        for item in value:
            yield from _relationships(item)
