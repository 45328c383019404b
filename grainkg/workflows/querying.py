"""A query's answer as a table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from grainkg_kg.graph import query
from grainkg_kg.graph.parameters import resolve_query
from grainkg_kg.graph.sync import read_synced
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder


def query_table(
    folder: StudyFolder, cypher: str, parameters: Mapping[str, Any], timeout: float, max_rows: int
) -> pd.DataFrame:
    """Run read-only Cypher, or a query of the library by its name."""
    text, values = resolve_query(folder, cypher, parameters)
    result = read_synced(folder, lambda graph: query.run_read_only(graph, text, values, timeout, max_rows))
    if result.capped:
        log.warning("The result was cut at the cap of %s rows. Set `max_rows` for more.", f"{max_rows:,}")
    # The library's queries name properties that a study may well lack.
    remarks = [f"Neo4j: {remark}." for remark in result.remarks if text == cypher]
    for remark in remarks:
        log.warning("%s", remark)
    rows = [query.to_json_value(list(record)) for record in result.records]
    table = pd.DataFrame(rows, columns=result.columns, dtype=object)
    for name in table.columns:
        # Whole numbers beside nulls would turn into floats.
        if not (table[name].isna().any() and table[name].map(type).isin([int, bool]).any()):
            table[name] = table[name].infer_objects()
    table.attrs.update(capped=result.capped, notices=remarks)
    return table
