"""A query's records for a reader: a flat table, and the network of the nodes in them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from neo4j.graph import Node, Path, Relationship

from grainkg_kg.graph.query import QueryResult, nodes_in, to_json_value
from grainkg_kg.plotting.labels import column_heading, format_number

# Bookkeeping, and what a sample stores as JSON in order to be exported.
INTERNAL = {
    "grainkg_id",
    "grainkg_fingerprint",
    "grainkg_specimens",
    "study",
    "fingerprint",
    "fingerprints",
    "spellings",
}
INTERNAL |= {"phases", "frame", "recipe", "scan", "origin", "steps", "signature", "signature_kind", "column_types"}
INTERNAL |= {"grain_columns", "boundary_columns", "revision", "sheet_fingerprint", "strengths_fingerprint", "unplaced"}
INTERNAL |= {f"overlay_{part}" for part in ("fingerprint", "grains", "boundaries", "properties")}
_FIRST = ("name", "sample", "grain")  # these properties come before the rest


class NodeCaption(NamedTuple):
    """The words that identify a node to a reader, as in "Grain 7 of AZ31"."""

    label: str
    name: str
    sample: str
    properties: dict[str, str]

    @classmethod
    def of(cls, node: Node) -> "NodeCaption":
        keys = ("grain", "parent", "symbol", "name", "property", "number")
        name = next((str(node[key]) for key in keys if key in node), "")
        return cls(min(node.labels, default="Node"), name, str(node.get("sample", "")), _in_words(node))

    def __str__(self) -> str:
        return f"{self.label} {self.name}".strip() + (f" of {self.sample}" if self.sample else "")


class Edge(NamedTuple):
    """A relationship, from and to the nodes of these element ids."""

    start: str
    end: str
    type: str
    properties: dict[str, str]


class Network(NamedTuple):
    """Nodes and the relationships between them, each by its element id."""

    nodes: dict[str, NodeCaption]
    edges: dict[str, Edge]


def flat_table(result: QueryResult) -> pd.DataFrame:
    """Return a result as a table. A node, relationship or map gets a column for each property; a list is text."""
    rows = []
    for record in result.records:
        row: dict[str, Any] = {}
        for column, value in record.items():
            if isinstance(value, Node | Relationship | dict):
                cells = {f"{column}.{key}": cell_text(entry) for key, entry in _properties(value).items()}
                row |= cells or {column: cell_text(value)}
            elif value is not None:
                row[column] = cell_text(value)
        rows.append(row)
    filled = list(dict.fromkeys(name for row in rows for name in row))
    names = []
    for column in result.columns:
        names += [name for name in filled if name == column or name.startswith(f"{column}.")] or [column]
    return pd.DataFrame({name: _with_common_type([row.get(name) for row in rows]) for name in names})


def to_network(result: QueryResult) -> Network:
    """Return the nodes and relationships that appear anywhere in a result."""
    values = [list(record.values()) for record in result.records]
    nodes, edges = list(nodes_in(values)), {}
    for relationship in _relationships(values):
        start, end = relationship.start_node, relationship.end_node
        nodes += [node for node in (start, end) if node is not None]
        if start is not None and end is not None:
            edge = Edge(start.element_id, end.element_id, relationship.type, _in_words(relationship))
            edges[relationship.element_id] = edge
    distinct = {node.element_id: node for node in nodes}
    return Network({key: NodeCaption.of(node) for key, node in distinct.items()}, edges)


def _in_words(element: Node | Relationship) -> dict[str, str]:
    return {column_heading(key): format_number(cell_text(value)) for key, value in _properties(element).items()}


def _with_common_type(cells: list[Any]) -> pd.Series:
    values = pd.Series(cells, dtype=object)
    kinds = set(values.dropna().map(type))
    if kinds in ({int}, {bool}):
        return values.astype("Int64" if kinds == {int} else "boolean")
    return values.astype(float) if kinds <= {int, float} else values.map(str, na_action="ignore").astype("str")


def _properties(value: Node | Relationship | dict[str, Any]) -> dict[str, Any]:
    keys = sorted(value.keys(), key=lambda key: (_FIRST.index(key) if key in _FIRST else len(_FIRST), key))
    return {key: value[key] for key in keys if key not in INTERNAL}


def cell_text(value: Any) -> Any:
    """Return a value as a table can hold it: a number or text as it is, and anything else in words."""
    if isinstance(value, Node):
        return str(NodeCaption.of(value))
    if isinstance(value, Relationship):
        return value.type
    if isinstance(value, Path):
        return " → ".join(map(cell_text, value.nodes))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {cell_text(entry)}" for key, entry in _properties(value).items())
    if isinstance(value, list):
        return ", ".join(
            format_number(entry, 6) if isinstance(entry, float) else str(cell_text(entry)) for entry in value
        )
    return to_json_value(value)


def _relationships(value: object) -> Iterator[Relationship]:
    if isinstance(value, Relationship):
        yield value
    elif isinstance(value, Path | list):
        for entry in value:
            yield from _relationships(entry)
