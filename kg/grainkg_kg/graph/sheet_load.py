"""Writing to the graph those alloys, conditions and Hall-Petch lines that have changed."""

from collections.abc import Callable, Collection

from grainkg_kg.graph.batches import delete_nodes, write_in_batches
from grainkg_kg.graph.connection import Graph
from grainkg_kg.graph.sheet_rows import HASH, Row, sheet_rows
from grainkg_kg.study.conditions import Conditions


def load_sheet(graph: Graph, conditions: Conditions, unplace: Callable[[Collection[str]], None]) -> None:
    """Bring the sheets' nodes up to date. `unplace` is first told of the rows whose predictions may have to move."""
    in_graph = {row["id"]: row for row in graph.read("load/sheet/nodes")}
    rows = sheet_rows(graph, conditions, {key: row["parts"] for key, row in in_graph.items()})

    def differs(row: Row, key: str = HASH, field: str = "fingerprint") -> bool:
        old = in_graph.get(row["properties"]["grainkg_id"])
        return old is None or old[field] != row["properties"][key]

    gone = [in_graph[key]["node"] for key in in_graph.keys() - rows.kept]
    regrouped = [row for row in rows.conditions if differs(row, "grainkg_specimens", "specimens")]
    were_there = [in_graph[key]["node"] for row in regrouped if (key := row["properties"]["grainkg_id"]) in in_graph]
    predicted = [row["name"] for row in graph.read("load/sheet/predicted", nodes=gone + were_there)]
    unplace({*predicted, *(name for row in regrouped for name in row["specimens"])})

    delete_nodes(graph, gone)
    write_in_batches(graph, "load/sheet/alloys", filter(differs, rows.alloys), lambda row: 1 + len(row["contains"]))
    write_in_batches(graph, "load/sheet/conditions", filter(differs, rows.conditions), _weight)
    lines = list(filter(differs, rows.lines))
    # A line gets its hash last, so that one whose conditions are not all on it yet is written again.
    write_in_batches(graph, "load/sheet/lines", (line["properties"] | {HASH: None} for line in lines))
    members = ({"line": line["properties"]["grainkg_id"], "condition": c} for line in lines for c in line["conditions"])
    write_in_batches(graph, "load/sheet/on_lines", members)
    write_in_batches(graph, "load/sheet/lines", (line["properties"] for line in lines))


def _weight(condition: Row) -> int:
    return 5 + len(condition["samples"]) + 2 * (len(condition["measurements"]) + len(condition["results"]))
