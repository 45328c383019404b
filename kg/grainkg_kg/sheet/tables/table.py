"""A table as it was read. It is plain data, so that a study can store it and join hundreds at once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import Notice
from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.tables.curves import Curve
from grainkg_kg.sheet.tables.roles import Role, is_comment
from grainkg_kg.sheet.vocabulary.elements import parse_element_heading
from grainkg_kg.sheet.vocabulary.names import name_key
from grainkg_kg.sheet.vocabulary.properties import known_property
from grainkg_kg.sheet.vocabulary.units import convert_units, standard_unit

FILE, SPECIMEN = "sample file", "sample name"  # the meanings of the two kinds of `sample` column


@dataclass(frozen=True)
class Column:
    """One column of a table. Columns of one `meaning`, such as "measured yield MPa", merge into one.

    `keys` are the `cells` in a standard spelling and unit, so that equal values have equal keys. `inferred` marks a
    column that was taken for a setting, or that a title gave, and not read from a heading.
    """

    heading: str
    role: Role
    meaning: str
    unit: str
    cells: list[str]
    keys: list[str]
    inferred: bool = False


@dataclass(frozen=True)
class Table:
    """The rows of one test or one kind of description, with the line that each came from."""

    worksheet: str
    columns: list[Column]
    lines: list[int]
    excluded: list[bool]
    compositions: list[str]  # equal for equal alloys, however they are written
    composition_unit: str  # of the element columns
    curves: list[Curve] = field(default_factory=list)  # one for each row, if these are raw curves

    @classmethod
    def of(
        cls,
        worksheet: str,
        table: Columns,
        lines: list[int],
        inferred: set[str],
        excluded: list[bool],
        curves: list[Curve],
    ) -> "Table":
        """Make plain data of a table's parsed columns. `inferred` holds the headings of those that were inferred."""
        columns, meanings = [], set()
        for name, role in table.roles.items():
            meaning = _meaning(table, name)
            if meaning in meanings:
                meaning += f" {name}"
            meanings.add(meaning)
            unit = table.units[name] if table.values[name].dtype == float else ""
            columns.append(
                Column(name, role, meaning, unit, table.cells[name].tolist(), _keys(table, name), name in inferred)
            )
        amounts = table.composition.round(3).sort_index(axis="columns").to_dict("records") or [{}] * len(lines)
        compositions = [" ".join(f"{amount:g}{symbol}" for symbol, amount in row.items() if amount) for row in amounts]
        return cls(worksheet, columns, lines, excluded, compositions, table.written_unit, curves)

    def with_role(self, *roles: Role) -> list[Column]:
        """List the columns that have any of these roles."""
        return [column for column in self.columns if column.role in roles]

    def frame(self) -> pd.DataFrame:
        """Return the cells as text, under their headings."""
        return pd.DataFrame({column.heading: column.cells for column in self.columns}, dtype="str")


@dataclass(frozen=True)
class Workbook:
    """All the tables of one file, and the notices of reading it. A notice's subject is its worksheet."""

    tables: list[Table]
    notices: list[Notice]

    def with_maps_renamed(self, maps: Mapping[str, str]) -> "Workbook":
        """Return the workbook with each of these names of maps or specimens changed to a sample's name."""
        by_key = {name_key(given, is_sample=True): sample for given, sample in maps.items()}

        def renamed(column: Column) -> Column:
            cells = [by_key.get(name_key(text, is_sample=True), text) for text in column.cells]
            keys = [
                key if new == old else name_key(new, is_sample=True)
                for key, old, new in zip(column.keys, column.cells, cells, strict=True)
            ]
            return replace(column, cells=cells, keys=keys)

        tables = [
            replace(table, columns=[renamed(column) if column.role == "sample" else column for column in table.columns])
            for table in self.tables
        ]
        return Workbook(tables, self.notices)

    def as_json(self) -> dict[str, Any]:
        """Return the workbook as a study stores it."""
        tables = [vars(table) | {"columns": list(map(vars, table.columns))} for table in self.tables]
        return {"tables": tables, "notices": self.notices}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Workbook":
        """Make a workbook from what `as_json` gave."""
        tables = []
        for table in stored["tables"]:
            columns = [Column(**column) for column in table["columns"]]
            curves = [Curve(*curve) for curve in table["curves"]]
            tables.append(Table(**table | {"columns": columns, "curves": curves}))
        return cls(tables, [Notice(*notice) for notice in stored["notices"]])


def _meaning(table: Columns, name: str) -> str:
    role, heading = table.roles[name], parse_heading(name)
    if role == "sample":
        return FILE if name in table.file_columns else SPECIMEN
    if role in ("alloy", "condition"):
        return role
    if role == "composition":
        return f"element {element[0]}" if (element := parse_element_heading(name)) else "formula"
    if role == "measured":
        return f"measured {known_property(name) or heading.quantity} {standard_unit(table.units[name] or heading.unit)}"
    if role == "label":
        return "comment" if is_comment(name) else f"label {heading.key}"
    return f"{role} {table.input_name(name)}"


def _keys(table: Columns, name: str) -> list[str]:
    role, values = table.roles[name], table.values[name]
    if role in ("processing", "microstructure", "test"):
        values = table.standardised(name)
    elif role == "measured":
        values = convert_units(values, table.units[name], standard_unit(table.units[name]))
    if values.dtype == float:
        return ["" if math.isnan(value) else f"{value:.8g}" for value in values.tolist()]
    texts = values.fillna("").tolist()
    keys = {text: name_key(text, is_sample=role == "sample") for text in set(texts)}
    return [keys[text] for text in texts]
