"""A query's records for a reader: a flat table, and the network of the nodes in them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from neo4j.graph import Node, Path, Relationship

from grainkg_kg.graph.query import QueryResult, nodes_in, to_json_value

# Bookkeeping, and what a sample stores as JSON in order to be exported.
_INTERNAL = {"grainkg_id", "study", "fingerprint", "fingerprints", "spellings", "phases", "frame", "recipe", "scan"}
_INTERNAL |= {"grain_columns", "boundary_columns", "column_types"}
_FIRST = ("name", "sample", "grain")  # these properties come before the rest


class NodeCaption(NamedTuple):
    """The words that identify a node to a reader, as in "Grain 7 of AZ31"."""

    label: str
    name: str
    sample: str = ""

    @classmethod
    def of(cls, node: Node) -> "NodeCaption":
        keys = ("grain", "symbol", "name", "property", "number")
        name = next((str(node[key]) for key in keys if key in node), "")
        return cls(min(node.labels, default="Node"), name, str(node.get("sample", "")))

    def __str__(self) -> str:
        return f"{self.label} {self.name}".strip() + (f" of {self.sample}" if self.sample else "")


class Network(NamedTuple):
    """Nodes by their element id, and the relationships between them."""

    nodes: dict[str, NodeCaption]
    edges: list[tuple[str, str, str]]  # the keys of two nodes, and the relationship's type


def flat_table(result: QueryResult) -> pd.DataFrame:
    """Return a result as a table. A node, relationship or map gets a column for each property; a list is text."""
    rows = []
    for record in result.records:
        row: dict[str, Any] = {}
        for column, value in record.items():
            if isinstance(value, Node | Relationship | dict):
                cells = {f"{column}.{key}": _cell(entry) for key, entry in _properties(value).items()}
                row |= cells or {column: _cell(value)}
            elif value is not None:
                row[column] = _cell(value)
        rows.append(row)
    filled = list(dict.fromkeys(name for row in rows for name in row))
    names = []
    for column in result.columns:
        names += [name for name in filled if name == column or name.startswith(f"{column}.")] or [column]
    return pd.DataFrame({name: _with_common_type([row.get(name) for row in rows]) for name in names})


def to_network(result: QueryResult) -> Network:
    """Return the nodes and relationships that appear anywhere in a result."""
    values = [list(record.values()) for record in result.records]
    nodes, edges = list(nodes_in(values)), []
    for relationship in _relationships(values):
        start, end = relationship.start_node, relationship.end_node
        nodes += [node for node in (start, end) if node is not None]
        if start is not None and end is not None:
            edges.append((start.element_id, end.element_id, relationship.type))
    return Network({node.element_id: NodeCaption.of(node) for node in nodes}, list(dict.fromkeys(edges)))


def _with_common_type(cells: list[Any]) -> pd.Series:
    values = pd.Series(cells, dtype=object)
    kinds = set(values.dropna().map(type))
    if kinds in ({int}, {bool}):
        return values.astype("Int64" if kinds == {int} else "boolean")
    return values.astype(float) if kinds <= {int, float} else values.map(str, na_action="ignore").astype("str")


def _properties(value: Node | Relationship | dict[str, Any]) -> dict[str, Any]:
    keys = sorted(value.keys(), key=lambda key: (_FIRST.index(key) if key in _FIRST else len(_FIRST), key))
    return {key: value[key] for key in keys if key not in _INTERNAL}


def _cell(value: Any) -> Any:
    if isinstance(value, Node):
        return str(NodeCaption.of(value))
    if isinstance(value, Relationship):
        return value.type
    if isinstance(value, Path):
        return " → ".join(map(_cell, value.nodes))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_cell(entry)}" for key, entry in _properties(value).items())
    if isinstance(value, list):
        return ", ".join(f"{entry:.6g}" if isinstance(entry, float) else str(_cell(entry)) for entry in value)
    return to_json_value(value)


def _relationships(value: object) -> Iterator[Relationship]:
    if isinstance(value, Relationship):
        yield value
    elif isinstance(value, Path | list):
        for entry in value:
            yield from _relationships(entry)
