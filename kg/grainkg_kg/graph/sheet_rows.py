"""A sheet as the rows of `load/sheet`: alloys, conditions, measurements, their means and their lines."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from grainkg_kg._runtime.files import digest
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.graph.connection import Graph
from grainkg_kg.sheet.merging.descriptions import non_blank_cells, row_labels
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.study.conditions import LINE_KEYS, Conditions

Row = dict[Any, Any]

CURVE = "stress-strain curve"
HASH = "grainkg_fingerprint"  # the property by which a node that has not changed is told


class SheetRows(NamedTuple):
    """The rows of the sheets' nodes, and the `grainkg_id` of all the nodes that are to be kept."""

    alloys: list[Row]
    conditions: list[Row]
    lines: list[Row]
    kept: set[str]


def condition_key(name: str) -> str:
    """Return what follows the study's id in a condition's `grainkg_id`."""
    return f"condition/{name}"


def sheet_rows(graph: Graph, conditions: Conditions, in_graph: Mapping[str, list[str] | None]) -> SheetRows:
    """Return the parameters. `in_graph` has each condition's fingerprints there, so only what is new is written."""
    sheet, fields = conditions.sheet, conditions.fields
    labels = row_labels(sheet, conditions.properties)
    alloys, alloys_of = _alloys(graph, sheet)
    measured = _measurements(sheet, labels)
    maps: dict[str, dict[str, Row]] = defaultdict(dict)
    unmapped: dict[str, set[str]] = defaultdict(set)
    names = zip(sheet.condition.tolist(), sheet.sample.tolist(), sheet.specimen.tolist(), strict=True)
    for row, (condition, sample, specimen) in enumerate(names):
        if not sample:
            unmapped[condition].add(specimen)
        else:
            link = maps[condition].setdefault(sample, {})
            link.update(counted=sample not in fields.left_out, copy_of=fields.original_of.get(sample))
            if not sheet.has_result[row]:  # then the row's labels describe the map, and not a test
                link.update(labels[row])

    rows = []
    for name in conditions.names:
        # A part is one sheet's measurements, or the means. It is rewritten only if it has changed.
        measurements = {digest(part): part for part in measured[name].values()}
        results = conditions.results.get(name, [])
        means = {digest(results): results}
        properties = conditions.properties.get(name, {}) | conditions.pooled.get(name, {})
        properties |= {"name": name, "samples": len(fields.counted.get(name, []))}
        properties["fingerprints"] = [*measurements, *means]
        node, disagreeing = graph.node_properties(condition_key(name), properties), fields.disagreeing(name)
        loaded = in_graph.get(node["grainkg_id"]) or []
        links = [
            {"id": graph.node_id(sample), "link": link | {"disagrees": disagreeing.get(sample)}}
            for sample, link in maps[name].items()
        ]
        specimens = [condition_key(name), *sorted(unmapped[name])]
        node["grainkg_specimens"] = digest(specimens)
        node[HASH] = digest(node, sorted(alloys_of[name]), links)
        rows.append(
            {
                "properties": node,
                "specimens": specimens,
                "alloys": sorted(alloys_of[name]),
                "samples": links,
                "measurements": _new_rows(graph, measurements, loaded),
                "results": _new_rows(graph, means, loaded),
            }
        )
    lines = [_line(graph, line) for line in conditions.hall_petch_lines]
    kept = {node["properties"]["grainkg_id"] for node in (*alloys, *rows, *lines)}
    kept |= {part["element"]["grainkg_id"] for alloy in alloys for part in alloy["contains"]}
    return SheetRows(alloys, rows, lines, kept)


def _line(graph: Graph, line: Row) -> Row:
    fit = {key: value for key, value in line.items() if key != "members"}
    node = graph.node_properties(f"line/{digest([line[key] for key in LINE_KEYS], line['members'])}", fit)
    members = [graph.node_id(condition_key(name)) for name in line["members"]]
    return {"properties": node | {HASH: digest(node)}, "conditions": members}


def _new_rows(graph: Graph, parts: Mapping[str, list[Row]], loaded: list[str]) -> list[Row]:
    """Return the rows of the parts whose fingerprints the graph does not have yet."""
    rows = []
    for fingerprint, part in parts.items():
        if fingerprint not in loaded:
            rows += [row | {"study": graph.study, "fingerprint": fingerprint} for row in part]
    return rows


def _measurements(sheet: Sheet, labels: list[Row]) -> dict[str, dict[str, list[Row]]]:
    """Make the properties of each measurement, by its condition and its source."""
    spellings = {name: _spellings(name) for name in sheet.columns("measured")}
    origins = sheet.origins[["source", "line", "excluded"]].assign(
        test=sheet.measurements.test_descriptions,
        specimen=sheet.given_name.mask(sheet.given_name == "", sheet.replicate),
    )
    per_row = zip(
        labels, non_blank_cells(sheet.measurements.settings), non_blank_cells(origins.replace("", None)), strict=True
    )
    shared = [label | settings | origin for label, settings, origin in per_row]  # by all of a row's measurements
    conditions, table = sheet.condition.tolist(), sheet.measurements.table
    measurements: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    columns = [table[column].tolist() for column in ("row", "property", "value", "number")]
    for row, name, value, number in zip(*columns, strict=True):
        measurement = {
            "property": name,
            "spellings": spellings[name],
            "value": value,
            "unit": sheet.units[name] or None,
            "replicate": number,
        }
        measurements[conditions[row]][shared[row].get("source", "")].append(shared[row] | measurement)
    for row, curve in enumerate(sheet.origins["curve"].tolist()):
        if curve:
            points = {"property": CURVE, "spellings": [CURVE], "strain": curve.strain, "stress_MPa": curve.stress_MPa}
            measurements[conditions[row]][shared[row]["source"]].append(shared[row] | points)
    return measurements


def _spellings(column: str) -> list[str]:
    """Return the names, in lower case, by which a query may ask for a measured column."""
    heading = parse_heading(column)
    names = [heading.quantity, heading.key.lower()]
    if heading.unit:
        names += [f"{heading.quantity} ({heading.unit})".lower(), f"{heading.quantity} [{heading.unit}]".lower()]
    return sorted({column.lower(), *names, *(name.replace("_", " ") for name in names)})


def _alloys(graph: Graph, sheet: Sheet) -> tuple[list[Row], dict[str, set[str]]]:
    """Make each alloy with its elements, and list the alloys of each condition."""
    alloys: dict[str, Row] = {}
    of_condition: dict[str, set[str]] = defaultdict(set)
    table = sheet.composition.assign(name=sheet.alloy, nominal=sheet.nominal, condition=sheet.condition)
    for row in table[sheet.alloy != ""].drop_duplicates().to_dict("records"):
        name, nominal, condition = (row.pop(key) for key in ("name", "nominal", "condition"))
        # An amount that is not known is NaN. Its relation is there, and has no number.
        present = {symbol: amount if amount > 0 else None for symbol, amount in row.items() if not amount <= 0}
        node = graph.node_properties(f"alloy/{digest(name, present)}", {"name": name, "nominal": nominal})
        contains = [
            {
                "element": graph.node_properties(f"element/{symbol}", {"symbol": symbol}),
                "amount": {sheet.composition_unit: amount} if amount else {"unknown": True},
            }
            for symbol, amount in present.items()
        ]
        alloys[node["grainkg_id"]] = {"properties": node | {HASH: digest(node, contains)}, "contains": contains}
        of_condition[condition].add(node["grainkg_id"])
    return list(alloys.values()), of_condition
