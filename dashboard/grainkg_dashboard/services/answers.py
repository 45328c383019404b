"""A query's answer in each of the forms that the dashboard shows."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from grainkg_cypher import statement
from grainkg_dashboard.services import listening, query_results, schema
from grainkg_kg.graph import query
from grainkg_kg.graph.connection import Graph
from grainkg_kg.graph.parameters import resolve_query
from grainkg_kg.graph.selection import Selection, selection_from_records
from grainkg_kg.graph.sync import read_synced
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import Record

MOST_NEIGHBOURS = 40


@dataclass(frozen=True)
class Answer:
    """A query with its result. `capped` says whether rows were cut."""

    cypher: str
    parameters: dict[str, Any]
    table: pd.DataFrame
    capped: bool
    network: query_results.Network
    selection: Selection  # what training on this answer uses
    fingerprints: dict[str, str]  # of those samples. Another recipe numbers their grains anew
    remarks: list[str]
    why_empty: list[str]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def grains(self) -> dict[str, set[int]]:
        """The grains that the answer names, by sample. The samples with the most come first."""
        named = {sample: grains for sample, grains in self.selection.items() if grains}
        return dict(sorted(named.items(), key=lambda pair: -len(pair[1])))

    def still_holds(self, records: Mapping[str, Record]) -> bool:
        """Tell whether the samples that it selects are as they were."""
        return all(name in records and records[name].fingerprint == was for name, was in self.fingerprints.items())

    @property
    def default_y(self) -> int:
        """The index of the numeric column to plot at first: `value`, or else preferably a later one of floats."""
        merits = [
            (name == "value", name != self.table.columns[0], column.dtype == float)
            for name, column in self.table.select_dtypes("number").items()
        ]
        return merits.index(max(merits))


def ask(folder: StudyFolder, cypher: str, parameters: Mapping[str, Any]) -> Answer:
    """Run read-only Cypher, or a named query, within the same limits as `Study.query`."""

    def read(graph: Graph) -> tuple[query.QueryResult, Selection, dict[str, str], list[str]]:
        result = query.run_read_only(graph, text, values, query.TIMEOUT_SECONDS, query.MAX_ROWS)
        reasons = [] if result.records else schema.why_empty(graph, folder, text, values)
        selection, records = selection_from_records(result.records, folder), folder.records()
        return result, selection, {name: records[name].fingerprint for name in selection if name in records}, reasons

    with listening.listen() as remarks:
        text, values = resolve_query(folder, cypher, parameters)
        result, selection, prints, reasons = read_synced(folder, read)
    # A named query may well mention properties that this study lacks.
    unknown = [f"Neo4j: {remark}." for remark in result.remarks] if text == cypher else []
    if not (result.records or reasons or unknown):
        reasons = ["Every name in the query exists, so it is its conditions and limits that nothing meets."]
    table, network = query_results.flat_table(result), query_results.to_network(result)
    return Answer(
        cypher, dict(parameters), table, result.capped, network, selection, prints, remarks + unknown, reasons
    )


def neighbours(folder: StudyFolder, node: str) -> tuple[query_results.Network, bool]:
    """Return some of a node's relationships, of every type, and whether it has more."""
    text = statement("browse/neighbours")
    limits = query.TIMEOUT_SECONDS, MOST_NEIGHBOURS
    result = read_synced(folder, lambda graph: query.run_read_only(graph, text, {"node": node}, *limits))
    return query_results.to_network(result), result.capped
