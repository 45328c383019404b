"""A query's answer in each of the forms that the dashboard shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from grainkg.study import Study
from grainkg_kg.graph import answers, query
from grainkg_kg.graph.parameters import resolve
from grainkg_kg.graph.selection import Selection, selected
from grainkg_kg.graph.sync import synced
from grainkg_kg.notices import collecting
from grainkg_kg.study.folder import StudyFolder


@dataclass(frozen=True)
class Answer:
    cypher: str
    parameters: dict[str, Any]
    table: pd.DataFrame
    capped: bool
    network: answers.Network
    selection: Selection  # what training on this answer uses
    remarks: list[str]

    @property
    def grains(self) -> dict[str, set[int]]:
        """The samples of which it names grains, those with the most first."""
        named = {sample: own for sample, own in self.selection.items() if own}
        return dict(sorted(named.items(), key=lambda pair: -len(pair[1])))

    @property
    def usual_value(self) -> int:
        """Which of the table's columns of numbers to plot at first."""
        numbers = self.table.select_dtypes("number")
        merits = [(name == "value", name != self.table.columns[0], own.dtype == float) for name, own in numbers.items()]
        return merits.index(max(merits))


def ask(study: Study, cypher: str, parameters: Mapping[str, Any]) -> Answer:
    """Under the guard and the limits of `Study.query`."""
    with collecting() as notices:
        text, values = resolve(folder := StudyFolder(study.path), cypher, parameters)
    with synced(folder) as graph:
        result = query.guarded(graph, text, values, query.TIMEOUT_SECONDS, query.MAX_ROWS)
        selection = selected(result.records, folder)
    remarks = [*map(str, notices), *(f"Neo4j: {remark}." for remark in result.remarks if text == cypher)]
    table, network = answers.flat_table(result), answers.network_of(result)
    return Answer(cypher, dict(parameters), table, result.capped, network, selection, remarks)
