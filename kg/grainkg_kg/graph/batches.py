"""Writing and deleting any number of rows, in transactions whose size does not grow with the study."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import grainkg_cypher as cypher
from grainkg_kg.graph.connection import Graph

ROWS_IN_BATCH = 5_000


def write_in_batches(
    graph: Graph, statement: str, rows: Iterable[Any], weight: Callable[[Any], int] = lambda row: 1, **parameters: Any
) -> None:
    """Run a statement on its `$rows`, some at a time. `weight` counts the nodes and relations that a row makes."""
    batch, total = [], 0
    for row in rows:
        batch.append(row)
        if (total := total + weight(row)) >= ROWS_IN_BATCH:
            graph.write(statement, rows=batch, **parameters)
            batch, total = [], 0
    if batch:
        graph.write(statement, rows=batch, **parameters)


def delete_in_batches(graph: Graph, statement: str, nodes: Sequence[str]) -> None:
    """Repeat a statement, which deletes some of what these nodes have, until nothing is left."""
    for start in range(0, len(nodes), ROWS_IN_BATCH):
        parameters = {"nodes": nodes[start : start + ROWS_IN_BATCH], "most": ROWS_IN_BATCH, "study": graph.study}
        deleted = ROWS_IN_BATCH
        while deleted == ROWS_IN_BATCH:
            with graph.transaction(write=True) as transaction:
                deleted = transaction.run(cypher.statement(statement), parameters).single(strict=True)[0]


def delete_nodes(graph: Graph, nodes: Sequence[str]) -> None:
    """Delete these nodes, by their element ids, with their measurements and relations."""
    # Their hashes go first, so that one which is half deleted is never taken for sound.
    write_in_batches(graph, "load/delete/fingerprints", nodes)
    delete_in_batches(graph, "load/delete/measurements", nodes)
    delete_in_batches(graph, "load/delete/relations", nodes)
    write_in_batches(graph, "load/delete/nodes", nodes)
