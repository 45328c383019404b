"""The samples and grains that a query's answer names."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from neo4j import Record
from neo4j.graph import Node

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.graph.connection import Graph
from grainkg_kg.graph.parameters import resolve_query
from grainkg_kg.graph.query import nodes_in, run_read_only
from grainkg_kg.notices import notify
from grainkg_kg.study.folder import StudyFolder

Selection = dict[str, set[int] | None]  # each sample's chosen grains, or None for all of them

SELECTION_ROWS = 5_000_000
SELECTION_SECONDS = 300

# A column has these names with or without an alias, as `grain`, `g.grain` or `collect(g.grain)`.
_SAMPLE, _GRAIN = re.compile(r"^(\w+\.)?sample$"), re.compile(r"^(?:collect\((?=\w+\.))?(\w+\.|)grain\)?$")


def select_from_graph(graph: Graph, folder: StudyFolder, query: str, parameters: Mapping[str, Any] | None) -> Selection:
    """Run a query, and return what it selects. The graph must be up to date."""
    result = run_read_only(graph, *resolve_query(folder, query, parameters or {}), SELECTION_SECONDS, SELECTION_ROWS)
    if result.capped:
        raise GrainKGError(f"the selection has more than {SELECTION_ROWS:,} rows. Return collect(g.grain) AS grain")
    for remark in result.remarks:
        notify("Neo4j", remark)
    if not (chosen := selection_from_records(result.records, folder)):
        returned = f"it returns {listed(result.columns)}" if result.records else "it returns no rows"
        raise GrainKGError(
            f"the query selects no sample of this study: {returned}. "
            "Return Sample, Condition or Grain nodes, or names AS sample or AS condition"
        )
    return chosen


def selection_from_records(records: Sequence[Record], folder: StudyFolder) -> Selection:
    """Read Sample and Grain nodes, and the columns `sample` and `grain`. A row with none may name a condition."""
    known, study = folder.records(), folder.settings.id
    maps_of: dict[str, list[str]] = defaultdict(list)
    for sample, condition in folder.sheet(list(known)).condition_of.items():
        maps_of[condition].append(sample)
    whole: set[str] = set()
    grains_of: dict[str, set[int]] = defaultdict(set)
    for record in records:
        nodes = [node for node in nodes_in(list(record.values())) if node.labels & {"Sample", "Grain", "Condition"}]
        if any(node.get("study") != study for node in nodes):
            continue
        grains = [node for node in nodes if "Grain" in node.labels]
        samples = [node["name"] for node in nodes if "Sample" in node.labels]
        samples += [name for heading, value in record.items() if _SAMPLE.search(heading) for name in _names(value)]
        conditions = [node["name"] for node in nodes if "Condition" in node.labels] + _names(record.get("condition"))
        if len(record) == 1 and not (samples or conditions or grains):  # one column of names, under any heading
            ((heading, value),) = record.items()
            for name in _names(value):
                # A condition may be named after its first map, so `c.name` must be told from `s.name`.
                if name in maps_of and (heading.lower().startswith("c") or name not in known):
                    conditions.append(name)
                else:
                    samples.append(name)
        for node in grains:
            grains_of[node["sample"]].add(node["grain"])
        for heading, value in record.items():
            numbers = (
                [number for number in _as_list(value) if isinstance(number, int)] if _GRAIN.search(heading) else []
            )
            for name in _samples_of(record, heading, known) if numbers else ():
                grains_of[name].update(numbers)
                samples.append(name)
        if not (samples or grains):
            samples = [name for condition in conditions for name in maps_of.get(condition, ())]
        whole.update(samples)
    return {name: grains_of.get(name) for name in known if name in whole or name in grains_of}


def _samples_of(record: Record, grain_heading: str, known: Collection[str]) -> list[str]:
    """Return the samples that a column of grains is of: `g.sample` for `g.grain`, or else the row's one sample."""
    if (own := _GRAIN.sub(r"\1sample", grain_heading)) in record.keys():  # noqa: SIM118
        return _names(record[own])
    columns = [value for heading, value in record.items() if _SAMPLE.search(heading) or heading.endswith(".name")]
    names = {name for value in columns for name in _names(value) if name in known}
    return list(names) if len(names) == 1 else []


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _names(value: Any) -> list[str]:
    names = [entry.get("name") if isinstance(entry, Node) else entry for entry in _as_list(value)]
    return [name for name in names if isinstance(name, str)]
