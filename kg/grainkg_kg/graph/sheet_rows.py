"""A sheet as the parameters of `load/sheet`: alloys, conditions, measurements, their means and their lines."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from grainkg_kg._runtime.files import digest
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.graph.connection import Graph
from grainkg_kg.sheet.descriptions import given_cells, row_labels
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.study.conditions import Conditions

Row = dict[Any, Any]

CURVE = "stress-strain curve"


def sheet_rows(graph: Graph, conditions: Conditions, held: Mapping[str, list[str] | None]) -> dict[str, Any]:
    """`held` has the fingerprints of what each condition has in the graph, so that only what is new is written."""
    sheet, fields = conditions.sheet, conditions.fields
    labels = row_labels(sheet, conditions.properties)
    alloys, alloys_of = _alloys(graph, sheet)
    measured = _measurements(sheet, labels)
    maps: dict[str, dict[str, Row]] = defaultdict(dict)
    for row, (condition, sample) in enumerate(zip(sheet.condition.tolist(), sheet.sample.tolist(), strict=True)):
        if sample:
            about = {"counted": sample not in fields.left_out, "copy_of": fields.original.get(sample)}
            maps[condition].setdefault(sample, {}).update(about | ({} if sheet.has_result[row] else labels[row]))

    rows = []
    for name in conditions.names:
        # A part is one sheet's measurements, or the means. It is rewritten only if it has changed.
        parts = {digest(part): (False, part) for part in measured[name].values()}
        results = conditions.results.get(name, [])
        parts[digest(results)] = True, results
        properties = conditions.properties.get(name, {}) | conditions.pooled.get(name, {})
        properties |= {"name": name, "samples": len(fields.counted.get(name, [])), "fingerprints": list(parts)}
        node, unlike = graph.node(f"condition/{name}", properties), fields.disagreeing(name)
        new: dict[bool, list[Row]] = {False: [], True: []}
        for fingerprint, (are_means, part) in parts.items():
            if fingerprint not in (held.get(node["grainkg_id"]) or ()):
                new[are_means] += [row | {"study": graph.study, "fingerprint": fingerprint} for row in part]
        links = [
            {"id": graph.key(sample), "link": link | {"disagrees": unlike.get(sample)}}
            for sample, link in maps[name].items()
        ]
        rows.append(
            {
                "properties": node,
                "alloys": sorted(alloys_of[name]),
                "samples": links,
                "measurements": new[False],
                "results": new[True],
            }
        )
    lines = [
        {
            "properties": {key: value for key, value in line.items() if key != "members"} | {"study": graph.study},
            "conditions": [graph.key(f"condition/{name}") for name in line["members"]],
        }
        for line in conditions.lines
    ]
    kept = [node["properties"]["grainkg_id"] for node in (*alloys, *rows)]
    kept += sorted({part["element"]["grainkg_id"] for alloy in alloys for part in alloy["contains"]})
    return {"alloys": alloys, "conditions": rows, "lines": lines, "kept": kept}


def _measurements(sheet: Sheet, labels: list[Row]) -> dict[str, dict[str, list[Row]]]:
    """Make the properties of each measurement, by its condition and its source."""
    spellings = {name: _spellings(name) for name in sheet.columns("measured")}
    origins = sheet.origins[["source", "line", "excluded"]].assign(
        test=sheet.measurements.words, specimen=sheet.named.mask(sheet.named == "", sheet.replicate)
    )
    about = given_cells(origins.replace("", None))
    about = [
        label | settings | origin
        for label, settings, origin in zip(labels, given_cells(sheet.measurements.settings), about, strict=True)
    ]
    conditions, table = sheet.condition.tolist(), sheet.measurements.table
    found: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row, name, value, number in zip(
        *(table[column].tolist() for column in ("row", "property", "value", "number")), strict=True
    ):
        measurement = {
            "property": name,
            "spellings": spellings[name],
            "value": value,
            "unit": sheet.units[name] or None,
            "replicate": number,
        }
        found[conditions[row]][about[row].get("source", "")].append(about[row] | measurement)
    for row, curve in enumerate(sheet.origins["curve"].tolist()):
        if curve:
            points = {"property": CURVE, "spellings": [CURVE], "strain": curve.strain, "stress_MPa": curve.stress_MPa}
            found[conditions[row]][about[row]["source"]].append(about[row] | points)
    return found


def _spellings(column: str) -> list[str]:
    """The names, in lower case, by which a query may ask for a measured column."""
    heading = parse_heading(column)
    names = [heading.quantity, heading.key.lower()]
    names += [
        f"{heading.quantity} {unit}".lower() for unit in (f"({heading.unit})", f"[{heading.unit}]") if heading.unit
    ]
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
        node = graph.node(f"alloy/{digest(name, present)}", {"name": name, "nominal": nominal})
        contains = [
            {
                "element": graph.node(f"element/{symbol}", {"symbol": symbol}),
                "amount": {sheet.composition_unit: amount} if amount else {"unknown": True},
            }
            for symbol, amount in present.items()
        ]
        alloys[node["grainkg_id"]] = {"properties": node, "contains": contains}
        of_condition[condition].add(node["grainkg_id"])
    return list(alloys.values()), of_condition
