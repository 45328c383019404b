"""Putting samples into the graph and taking them out. Each comes or goes at once, whatever its size."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import neo4j

import grainkg_cypher as cypher
from grainkg_kg._runtime.workers import results_in_order
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.graph.connection import Graph
from grainkg_kg.graph.sample_rows import SampleLoad
from grainkg_kg.progress import progress
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import Record

# Grains and pairs in one transaction, where each takes about 15 kB of the server's heap.
ROWS_AT_ONCE = 20_000


def load(graph: Graph, folder: StudyFolder, records: Sequence[Record], sizes_in_graph: Mapping[str, int]) -> None:
    """Load these samples. `sizes_in_graph` counts the grains and pairs of each sample that the graph has now."""
    if not records:
        return

    def prepare(record: Record) -> SampleLoad | dict[str, Any]:
        rows = SampleLoad(graph, record, folder.load(record.name))
        return rows.whole() if rows.grain_count + rows.pair_count <= ROWS_AT_ONCE else rows

    with (
        progress(f"Loading {counted(len(records), 'sample')} into Neo4j", len(records)) as advance,
        ThreadPoolExecutor(1) as pool,
    ):
        # The next sample's rows are made while the server works on this one's.
        futures = (pool.submit(prepare, record) for record in records)
        for record, rows in zip(records, results_in_order(futures, 2), strict=True):
            old_size = sizes_in_graph.get(record.name)
            clear = [] if old_size is None else [_clear_statement(old_size)]
            if isinstance(rows, SampleLoad):
                _load_by_parts(graph, rows, clear)
            else:
                graph.write(*clear, "load/sample", id=graph.node_id(record.name), rows=rows)
            if old_size and old_size > ROWS_AT_ONCE:
                sweep(graph)
            advance()


def unload(graph: Graph, name: str, size: int) -> None:
    """Take out a sample, which has `size` grains and pairs."""
    graph.write(_clear_statement(size), "load/remove_sample", id=graph.node_id(name))
    if size > ROWS_AT_ONCE:
        sweep(graph)


def sweep(graph: Graph) -> None:
    """Delete the grains that belong to no sample: those that were retired, and those of a load that was cut short."""
    while True:
        with graph.transaction(write=True) as transaction:
            if not _single_value(transaction, "load/stage/sweep", study=graph.study, most=ROWS_AT_ONCE // 8):
                return


def _clear_statement(size: int) -> str:
    return "load/clear_grains" if size <= ROWS_AT_ONCE else "load/stage/retire"


def _load_by_parts(graph: Graph, rows: SampleLoad, clear: list[str]) -> None:
    """Stage a large sample in many transactions, and then put it in place in one."""

    def run_checked(transaction: neo4j.Transaction, name: str, part: dict[str, Any]) -> None:
        if _single_value(transaction, name, rows=part) != len(part["ids"]):
            raise GrainKGError("something else changed this study's graph while it was loading. Run it again")

    ids: list[str] = []
    batch = ROWS_AT_ONCE // 2
    for start in range(0, rows.grain_count, batch):
        with graph.transaction(write=True) as transaction:
            ids += _single_value(transaction, "load/stage/grains", rows=rows.grains(slice(start, start + batch)))
    for start in range(0, rows.pair_count, ROWS_AT_ONCE):
        ends, part = rows.boundaries(slice(start, start + ROWS_AT_ONCE))
        with graph.transaction(write=True) as transaction:
            run_checked(transaction, "load/stage/boundaries", part | {"ids": [ids[row] for row in ends]})
    for start in range(0, rows.parent_count, batch):
        parts, parents = rows.parents(slice(start, start + batch))
        with graph.transaction(write=True) as transaction:
            part = {"ids": [ids[row] for row in parts], "parents": parents}
            ids += _single_value(transaction, "load/stage/parents", rows=part)
    with graph.transaction(write=True) as transaction:
        for name in clear:
            transaction.run(cypher.statement(name), id=rows.sample["grainkg_id"], study=graph.study).consume()
        run_checked(transaction, "load/stage/publish", {"sample": rows.sample, "ids": ids})


def _single_value(transaction: neo4j.Transaction, name: str, **parameters: Any) -> Any:
    return transaction.run(cypher.statement(name), parameters).single(strict=True)[0]
