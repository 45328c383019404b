"""A sheet as the parameters of `load/sheet`: alloys, conditions and measurements."""

from collections import defaultdict
from statistics import fmean
from typing import Any

import pandas as pd

from kg.files import digest
from kg.graph.connection import Graph
from kg.readers.headings import parse_heading
from kg.sheet.sheet import Sheet

Row = dict[Any, Any]


def sheet_rows(graph: Graph, sheet: Sheet) -> dict[str, Any]:
    spellings = {name: _spellings(name) for name in sheet.columns("measured")}
    direction = next(iter(sheet.load_columns), None)
    described = [name for name in sheet.columns("processing", "microstructure", "test") if name != direction]
    table = sheet.values.assign(**{name: sheet.standardised(name) for name in described})
    tests = {name: sheet.input_name(name) for name in sheet.columns("test")}
    sizes = [name for name in sheet.columns("microstructure") if table[name].dtype == float]
    alloys: dict[str, Row] = {}
    members: dict[str, list[tuple[Row, str, str | None]]] = defaultdict(list)
    amounts = sheet.composition.to_dict("index")
    for number, row in enumerate(table.to_dict("records")):
        alloy = _alloy(graph, sheet.alloy[number], amounts.get(number, {}), sheet.composition_unit)
        key = alloy["properties"]["grainkg_id"] if sheet.alloy[number] else None
        alloys |= {key: alloy} if key else {}
        given = {name: value for name, value in row.items() if not pd.isna(value)}
        members[sheet.condition[number]].append((given, sheet.sample[number], key))

    conditions = []
    for name, rows in members.items():
        properties = {
            sheet.input_name(column): values.pop() if len(values) == 1 else fmean(values)
            for column in sheet.columns("label", "processing", "microstructure")
            if (values := {row[column] for row, _, _ in rows if column in row})
            and (len(values) == 1 or column in sizes)  # each map of a condition may have its own grain size
        }
        measurements = [
            {key: row[test] for test, key in tests.items() if test in row}
            | {"property": column, "value": row[column], "unit": sheet.units[column] or None}
            | {"spellings": spellings[column], "direction": row.get(direction), "study": graph.study}
            for row, _, _ in rows
            for column in sheet.columns("measured")
            if column in row
        ]
        conditions.append(
            {
                "properties": graph.node(f"condition/{name}", properties | {"name": name}),
                "alloys": sorted({key for _, _, key in rows if key}),
                "samples": sorted({graph.key(sample) for _, sample, _ in rows if sample}),
                # The maps of one condition repeat its test result, which is still one measurement.
                "measurements": list({repr(measurement): measurement for measurement in measurements}.values()),
            }
        )
    kept = [node["properties"]["grainkg_id"] for node in (*alloys.values(), *conditions)]
    kept += sorted({part["element"]["grainkg_id"] for alloy in alloys.values() for part in alloy["contains"]})
    return {"alloys": list(alloys.values()), "conditions": conditions, "kept": kept}


def _spellings(column: str) -> list[str]:
    """The names, in lower case, by which a query may ask for a measured column."""
    heading = parse_heading(column)
    names = [heading.quantity, heading.key.lower()]
    names += [
        f"{heading.quantity} {unit}".lower() for unit in (f"({heading.unit})", f"[{heading.unit}]") if heading.unit
    ]
    return sorted({column.lower(), *names, *(name.replace("_", " ") for name in names)})


def _alloy(graph: Graph, name: str, amounts: Row, unit: str) -> Row:
    present = {symbol: amount for symbol, amount in amounts.items() if amount > 0}
    return {
        "properties": graph.node(f"alloy/{digest(name, present)}", {"name": name}),
        "contains": [
            {"element": graph.node(f"element/{symbol}", {"symbol": symbol}), "amount": {unit: amount}}
            for symbol, amount in present.items()
        ],
    }
