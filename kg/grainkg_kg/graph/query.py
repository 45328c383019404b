"""Running a user's Cypher, which may only read."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import neo4j
from neo4j.exceptions import Neo4jError
from neo4j.graph import Node, Path, Relationship

from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.connection import Graph

TIMEOUT_SECONDS = 30.0
MAX_ROWS = 10_000

_FORBIDDEN = {"LoadCSV": "LOAD CSV", "ProcedureCall": "a procedure", "Show": "SHOW", "Terminate": "TERMINATE"}


class QueryResult(NamedTuple):
    """The records that a query returned."""

    columns: list[str]
    records: list[neo4j.Record]
    capped: bool  # whether there were more records
    remarks: list[str]  # what Neo4j said of the names that it does not know


def run_read_only(graph: Graph, text: str, parameters: Mapping[str, Any], timeout: float, max_rows: int) -> QueryResult:
    """Run a query if it only reads, for at most `timeout` seconds.

    A read transaction stops writes, but not LOAD CSV, procedures or admin commands, so the plan is checked first.
    """
    if not (0 < timeout < 1e6 and max_rows > 0):
        raise GrainKGError("the time-out and the row cap must be above zero")
    values = {**parameters, "study": graph.study}
    plugins = [record["name"] for record in graph.read("schema/functions")]
    try:
        with graph.transaction(timeout=timeout, with_remarks=True) as transaction:
            summary = transaction.run(f"EXPLAIN\n{text}", values).consume()
            check_plan(summary.query_type, summary.plan, plugins)
            result = transaction.run(text, values)
            columns, records = list(result.keys()), result.fetch(max_rows + 1)
            transaction.rollback()
    except Neo4jError as error:
        code = error.code or ""
        if "TimedOut" in code or "Terminated" in code:
            raise GrainKGError(f"the query was stopped at its time-out of {timeout:g} s") from error
        if "AccessMode" in code:
            raise _refusal("it writes") from error
        if ".Statement." not in code:
            raise
        raise GrainKGError(f"Cypher: {_without_explain(error.message or code)}") from error
    except OverflowError as error:
        raise GrainKGError("a parameter is too large for Neo4j's 64-bit integers") from error
    return QueryResult(columns, records[:max_rows], len(records) > max_rows, _unknown_names(summary))


def _unknown_names(summary: neo4j.ResultSummary) -> list[str]:
    """Return Neo4j's remarks on unknown names. A misspelt property is no error in Cypher, but merely null."""
    unknown = (status for status in summary.gql_status_objects if status.raw_classification == "UNRECOGNIZED")
    return list(dict.fromkeys(re.sub(r"^warn: |\.$", "", status.status_description) for status in unknown))


def check_plan(query_type: str | None, plan: dict[str, Any] | None, plugin_functions: list[str]) -> None:
    """Refuse a query whose plan does anything but read the graph."""
    steps = list(_steps(plan)) if plan else []
    for step in steps:
        for operator, words in _FORBIDDEN.items():
            if step["operatorType"].startswith(operator):
                raise _refusal(f"it uses {words}")
        # Some of APOC's functions run Cypher of their own, which no plan shows.
        details = str(step.get("args", {}).get("Details", "")).replace("`", "").lower()
        if used := [name for name in plugin_functions if f"{name.lower()}(" in details]:
            raise _refusal(f"it calls the plug-in function {used[0]}")
    if query_type != "r" or not steps:
        raise _refusal("it writes" if query_type in ("w", "rw") else "it is an admin or schema command")


def to_json_value(value: Any) -> Any:
    """Convert a value for JSON. A node becomes its properties with `_labels`, and a relationship has `_type`."""
    if isinstance(value, Node):
        return {"_labels": sorted(value.labels), **to_json_value(dict(value))}
    if isinstance(value, Relationship):
        return {"_type": value.type, **to_json_value(dict(value))}
    if isinstance(value, Path):
        parts: list[Node | Relationship] = [value.start_node]
        for relationship, node in zip(value.relationships, value.nodes[1:], strict=True):
            parts += [relationship, node]
        return to_json_value(parts)
    if isinstance(value, dict):
        return {key: to_json_value(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [to_json_value(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def nodes_in(value: object) -> Iterator[Node]:
    """Yield every node in a value, however deep in its lists and paths."""
    if isinstance(value, Node):
        yield value
    elif isinstance(value, Path | Relationship):
        yield from (node for node in value.nodes if node is not None and node.labels)
    elif isinstance(value, list):
        for entry in value:
            yield from nodes_in(entry)


def _steps(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield plan
    for child in plan.get("children", []):
        yield from _steps(child)


def _refusal(reason: str) -> GrainKGError:
    return GrainKGError(f"the query was refused, because {reason}. Queries may only read the graph")


def _without_explain(message: str) -> str:
    """Move the position of a syntax error up one line, since the user's text came after a line of EXPLAIN."""
    return re.sub(
        r"\(line (\d+), column (\d+) \(offset: \d+\)\)", lambda m: f"(line {int(m[1]) - 1}, column {m[2]})", message
    )
