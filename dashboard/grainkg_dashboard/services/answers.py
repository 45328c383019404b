"""What the graph can be asked about, and a query's answer in each of the forms that the dashboard shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from grainkg.report.snapshot import Snapshot
from grainkg.report.tables import DESCRIPTORS
from grainkg_dashboard.services import query_results
from grainkg_kg.graph import query
from grainkg_kg.graph.parameters import resolve_query
from grainkg_kg.graph.selection import Selection, selection_from_records
from grainkg_kg.graph.sync import synced_graph
from grainkg_kg.notices import collecting_notices
from grainkg_kg.study.folder import StudyFolder


@dataclass(frozen=True)
class Answer:
    """A query with its result. `capped` says whether rows were cut."""

    cypher: str
    parameters: dict[str, Any]
    table: pd.DataFrame
    capped: bool
    network: query_results.Network
    selection: Selection  # what training on this answer uses
    remarks: list[str]

    @property
    def grains(self) -> dict[str, set[int]]:
        """The grains that the answer names, by sample. The samples with the most come first."""
        named = {sample: grains for sample, grains in self.selection.items() if grains}
        return dict(sorted(named.items(), key=lambda pair: -len(pair[1])))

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
    with collecting_notices() as notices:
        text, values = resolve_query(folder, cypher, parameters)
    with synced_graph(folder) as graph:
        result = query.run_read_only(graph, text, values, query.TIMEOUT_SECONDS, query.MAX_ROWS)
        selection = selection_from_records(result.records, folder)
    remarks = [str(notice) for notice in notices]
    if text == cypher:  # a named query may well mention properties that this study lacks
        remarks += [f"Neo4j: {remark}." for remark in result.remarks]
    table, network = query_results.flat_table(result), query_results.to_network(result)
    return Answer(cypher, dict(parameters), table, result.capped, network, selection, remarks)


def graph_properties(snapshot: Snapshot) -> dict[str, list[str]]:
    """Return the chief properties of each kind of node and relationship in the study's graph."""
    sheet = snapshot.sheet
    sheet_columns = sheet.columns("processing", "microstructure", "label")
    properties = {
        "Condition": ["name", "samples", *DESCRIPTORS, *map(sheet.input_name, sheet_columns)],
        "Measurement": ["property", "value", "unit", "direction", "mode", "test", "replicate", "excluded", "comment"],
        "Result": ["property", "direction", "test", "mean", "sd", "n"],
        "HallPetch": ["alloy", "property", "direction", "test", "sigma0", "k"],
        "CONTAINS": [sheet.composition_unit or "wt_pct"],
        "PREDICTED": ["target", "value", "low", "high", "measured"],
    }
    if not snapshot.records:
        return properties
    record = next(iter(snapshot.records.values()))
    microstructure = snapshot.folder.load(record.name)
    boundary_columns = [name for name in microstructure.boundary_columns if not name.startswith("grain_")]
    return {
        "Grain": ["sample", *microstructure.grain_columns],
        "STRONGLY_CONNECTS, WEAKLY_CONNECTS": ["share", *boundary_columns],
        **properties,
        "Sample": ["name", *(key for key, value in record.summary.items() if value is not None)],
    }
