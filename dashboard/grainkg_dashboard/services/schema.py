"""What the graph holds, and from that, why a query may have found nothing."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

import grainkg_cypher as cypher
from grainkg_dashboard.services.query_results import INTERNAL
from grainkg_kg.graph.connection import Graph
from grainkg_kg.graph.sync import read_synced
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.study.folder import StudyFolder

PATTERNS = cypher.statement("schema/patterns").strip()
RELATIONS = re.findall(r"\(:(\w+)\)-\[:(\w+)\]->\(:(\w+)\)", PATTERNS)
LABELS = sorted({label for start, _, end in RELATIONS for label in (start, end)})
TYPES = sorted({kind for _, kind, _ in RELATIONS})

_LOOKED_AT = 3000  # nodes or relationships of a kind, spread over all of them
_WHY_NONE = {
    "Sample": "the study has no maps",
    "Grain": "the study has no maps",
    "Condition": "the study has no sheet",
    "TAKEN_FROM": "no map is joined to a row of the sheet",
    "Alloy": "the sheet names no alloy",
    "Element": "the sheet gives no composition",
    "Measurement": "the sheet has no test results",
    "Result": "the sheet has no test results",
    "HallPetch": "no alloy has a strength at two grain sizes",
    "TWIN_OF": "no twins were found",
    "Model": "no model has been trained",
    "PREDICTED": "no model of whole samples has been trained",
    "SlipFamily": "no model has calibrated strengths. Train one of the kind physics",
}
_NAMED = re.compile(r"\b(?:name|sample|symbol|property)\s*[:=]\s*(?:'([^']*)'|\"([^\"]*)\"|\$(\w+))")
_HOP = re.compile(r"(?=\(\w*:(\w+)[^()]*\)(<?)-\[\w*:(\w+)[^\]]*\]-(>?)\(\w*:(\w+))")


def properties_of(folder: StudyFolder, kind: str) -> dict[str, str]:
    """Return the properties that one kind of node or relationship has in this study, each with its meaning."""

    def read(graph: Graph) -> list[Any]:
        with graph.transaction() as transaction:
            match = _match(kind)
            count = transaction.run(f"{match} RETURN count(x)", study=graph.study).single(strict=True)[0]
            text = f"{match} WHERE rand() < $share UNWIND keys(x) AS key RETURN key, min(x[key]) ORDER BY key"
            return list(transaction.run(text, study=graph.study, share=_LOOKED_AT / max(count, 1)))

    examples = {key: value for key, value in read_synced(folder, read) if key not in INTERNAL}
    return {
        key: column_heading(key) + (f", such as {value[:40]!r}" if isinstance(value, str) else "")
        for key, value in examples.items()
    }


def why_empty(graph: Graph, folder: StudyFolder, text: str, parameters: Mapping[str, Any]) -> list[str]:
    """Give the reasons that can be known for a query's having no rows."""
    text = re.sub(r"(?m)^\s*//.*$", "", text)
    return list(
        dict.fromkeys([*_wrong_hops(text), *_absent_kinds(graph, text), *_unknown_names(graph, text, parameters)])
    )


def _match(kind: str) -> str:
    assert kind in LABELS or kind in TYPES  # it becomes part of a statement
    return f"MATCH (x:{kind} {{study: $study}})" if kind in LABELS else f"MATCH ({{study: $study}})-[x:{kind}]->()"


def _wrong_hops(text: str) -> Iterator[str]:
    for left, to_left, kind, to_right, right in _HOP.findall(text):
        ways = [(left, kind, right)] * (not to_left) + [(right, kind, left)] * (not to_right)
        if kind in TYPES and {left, right} <= set(LABELS) and not set(ways) & set(RELATIONS):
            real = " and ".join(f"(:{start})-[:{kind}]->(:{end})" for start, other, end in RELATIONS if other == kind)
            yield f"{kind} does not run that way between {left} and {right}. The graph has {real}."


def _absent_kinds(graph: Graph, text: str) -> Iterator[str]:
    with graph.transaction() as transaction:
        for kind in sorted(set(re.findall(r"[:|](\w+)", text)) & {*LABELS, *TYPES}):
            if not transaction.run(f"{_match(kind)} RETURN 1 LIMIT 1", study=graph.study).single():
                yield f"The graph has no {kind}" + (f", since {_WHY_NONE[kind]}." if kind in _WHY_NONE else ".")


def _unknown_names(graph: Graph, text: str, parameters: Mapping[str, Any]) -> Iterator[str]:
    wanted = {single or double or parameters.get(key) for single, double, key in _NAMED.findall(text)}
    known = {row["name"]: row["label"] for row in graph.read("browse/names")}
    spellings = {str(name).casefold(): name for name in known}
    for name in sorted(name for name in wanted if name and isinstance(name, str) and name not in known):
        nearest = [spellings[key] for key in get_close_matches(name.casefold(), spellings, 3, 0.5)]
        hint = " The nearest: " + ", ".join(f"{other!r} ({known[other]})" for other in nearest) + "." if nearest else ""
        yield f"Nothing in the study is called {name!r}.{hint}"
