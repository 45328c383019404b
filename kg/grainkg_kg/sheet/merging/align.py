"""Putting the rows of many tables under one set of columns, whatever each table calls them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import notify
from grainkg_kg.sheet.merging.specimens import relabel_specimen_numbers
from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.tables.curves import Curve
from grainkg_kg.sheet.tables.roles import Role, is_replicate
from grainkg_kg.sheet.tables.table import FILE, SPECIMEN, Column, Table, Workbook
from grainkg_kg.sheet.vocabulary.units import display_unit, standard_unit
from grainkg_kg.sheet.vocabulary.values import NOT_KNOWN

COMPOSITION = "composition"  # among a row's keys, this stands for all its elements or its formula

_NAMES = ("condition", "alloy", FILE, SPECIMEN)  # a column that is two of these is the first
_UNNAMED_STEP = re.compile(r"processing (heat_|treatment_)?(temperature|time|route)")
_NO_KEY = re.compile(r"label (fold|split|doi|ref|source|year|date|operator|tester|curve|status|valid|exclude)")


class Place(NamedTuple):
    """Where a table came from. `sheet` numbers the files, oldest first."""

    sheet: int
    table: int
    name: str


@dataclass(eq=False)
class Row:
    """A row's cells and their keys, by the meanings of their columns and without blanks.

    `stated` holds the meanings that its table has a column for. In those a blank means none, and in others unknown.
    """

    cells: dict[str, str]
    keys: dict[str, str]
    stated: frozenset[str]
    place: Place
    line: int
    excluded: bool = False
    curve: Curve | None = None

    @property
    def identity(self) -> str:
        """The key of the row's map or else of its specimen, or ""."""
        return self.keys.get(FILE) or self.keys.get(SPECIMEN, "")

    def take(self, other: "Row", meanings: Sequence[str]) -> None:
        """Copy these columns from another row, blanks included."""
        for mine, theirs in ((self.cells, other.cells), (self.keys, other.keys)):
            for meaning in meanings:
                mine.pop(meaning, None)
                if meaning in theirs:
                    mine[meaning] = theirs[meaning]
        self.stated = self.stated.union(meanings)


class Aligned(NamedTuple):
    """The rows of all tables, and the first of the `columns` that has each meaning."""

    columns: dict[str, Column]
    rows: list[Row]

    def meanings(self, *roles: Role) -> list[str]:
        """List the meanings of the columns that have any of these roles."""
        return [meaning for meaning, column in self.columns.items() if column.role in roles]


def place_name(sheet: str, worksheet: str, worksheets: int) -> str:
    """Name a table's place for a notice: its file, and its worksheet if the file has several."""
    return f"{sheet}, worksheet {worksheet}" if worksheet and worksheets > 1 else sheet


def align_tables(workbooks: Mapping[str, Workbook], maps: Collection[str]) -> Aligned:
    """Gather the rows of all workbooks, given by name and oldest first. `maps` are the keys of the samples' names."""
    places: list[Place] = []
    tables: list[Table] = []
    for number, (name, workbook) in enumerate(workbooks.items()):
        worksheets = len({table.worksheet for table in workbook.tables})
        for table in workbook.tables:
            places.append(Place(number, len(tables), place_name(name, table.worksheet, worksheets)))
            tables.append(table)
    if len(tables) > 1:
        tables = _unify_composition_units(_unify_name_columns(_unify_roles(tables)))
        tables = relabel_specimen_numbers(tables, [place.sheet for place in places], maps)
    columns: dict[str, Column] = {}
    for place, table in zip(places, tables, strict=True):
        for column in table.columns:
            first = columns.setdefault(column.meaning, column)
            if column.role == "measured" and not table.curves and _quantity(first) != _quantity(column):
                notify(place.name, f"{column.heading!r} is taken for the same property as {first.heading!r}")
    rows = [row for place, table in zip(places, tables, strict=True) for row in _rows(table, place, columns)]
    return Aligned(columns, rows)


def _quantity(column: Column) -> str:
    return parse_heading(column.heading).quantity


def _replace_meanings(tables: list[Table], replacements: Mapping[str, Column]) -> list[Table]:
    """Give the columns of some meanings those of others, in each table that does not have both."""

    def new_columns(table: Table) -> Iterator[Column]:
        present = {column.meaning for column in table.columns}
        for column in table.columns:
            other = replacements.get(column.meaning)
            if other and other.meaning not in present:
                present.add(other.meaning)
                column = replace(other, unit=column.unit, cells=column.cells, keys=column.keys)
            yield column

    return [replace(table, columns=list(new_columns(table))) for table in tables] if replacements else tables


def _unify_roles(tables: list[Table]) -> list[Table]:
    """Give one role to the columns of one heading. What any table took for a setting is a setting in all."""
    by_heading: dict[str, dict[str, Column]] = defaultdict(dict)
    all_columns = [column for table in tables for column in table.columns]
    for column in sorted(all_columns, key=lambda column: not any(column.cells)):  # empty ones last
        by_heading[parse_heading(column.heading).key].setdefault(column.meaning, column)
    replacements = {}
    for columns in by_heading.values():
        best = min(columns.values(), key=lambda column: (not any(column.cells), column.role in ("label", "measured")))
        for meaning, column in columns.items():
            guessed = column.inferred or (column.role in ("label", "measured") and best.inferred)
            if column is not best and (guessed or not any(column.cells)):
                replacements[meaning] = best
    tables = _replace_meanings(tables, replacements)
    return _replace_meanings(
        tables, {meaning: column for table in tables for meaning, column in _test_settings(table, tables)}
    )


def _test_settings(table: Table, tables: list[Table]) -> Iterator[tuple[str, Column]]:
    """Yield as `test` columns the inferred settings that other tests or maps of the same alloys do not have."""

    def names(source: Table) -> set[str]:
        return {key for column in source.columns if column.meaning in _NAMES for key in column.keys} | set(
            source.compositions
        )

    results = {column.meaning for column in table.with_role("measured")}
    for column in (column for column in table.with_role("processing") if column.inferred and results):
        for other in tables:
            meanings = {column.meaning for column in other.columns}
            is_other_kind = other.with_role("measured", "sample") and not results & meanings
            if column.meaning not in meanings and is_other_kind and (names(table) & names(other)) - {""}:
                meaning = column.meaning.replace("processing", "test", 1)
                yield column.meaning, replace(column, role="test", meaning=meaning)
                break


def _unify_name_columns(tables: list[Table]) -> list[Table]:
    """Find the columns that name the same things under other headings, such as `Sample` here and `ID` there."""
    first: dict[str, Column] = {}
    values: dict[str, set[str]] = defaultdict(set)
    tables_with: dict[str, set[int]] = defaultdict(set)
    for number, table in enumerate(tables):
        for column in table.with_role("sample", "condition", "alloy", "label", "processing"):
            first.setdefault(column.meaning, column)
            values[column.meaning] |= {key.replace("_", "") for key in column.keys if key}
            tables_with[column.meaning].add(number)
    labels = [meaning for meaning in first if meaning.startswith("label ") and not _NO_KEY.match(meaning)]
    steps = [meaning for meaning, column in first.items() if column.role == "processing"]
    texts = [meaning for meaning in steps if not first[meaning].unit and not first[meaning].inferred]
    rank = [*(meaning for meaning in _NAMES if meaning in first), *texts, *labels[:50]]
    pairs = [(meaning, other) for place, other in enumerate(rank) for meaning in rank[place + 1 :]]
    pairs = [pair for pair in pairs if not all(re.fullmatch(r"[\d.]+", key) for key in values[pair[0]])]
    for meaning, other in permutations(steps, 2):
        same_unit = standard_unit(first[meaning].unit) == standard_unit(first[other].unit)
        if same_unit and _UNNAMED_STEP.match(meaning) and not _UNNAMED_STEP.match(other):
            pairs.append((meaning, other))
    replacements: dict[str, Column] = {}
    for meaning, other in pairs:
        shared = len(values[meaning] & values[other])
        are_alike = 2 * shared > min(len(values[meaning]), len(values[other]))
        # A table that has both shows them to be two things, unless one map's name is also its specimen's.
        are_apart = tables_with[meaning] & tables_with[other] and (meaning, other) != (SPECIMEN, FILE)
        if are_alike and not are_apart and other not in replacements:
            replacements.setdefault(meaning, first[other])
    tables = _replace_meanings(tables, replacements)
    return _replace_meanings(tables, {meaning: key for meaning in labels if (key := _label_as_key(meaning, tables))})


def _label_as_key(meaning: str, tables: list[Table]) -> Column | None:
    """Return the column that a label becomes if nothing else joins its tables, and otherwise None.

    It names conditions if its values recur, and specimens if they do not.
    """
    occurrences = [(table, column) for table in tables for column in table.columns if column.meaning == meaning]
    if len(occurrences) < 2 or not set(occurrences[0][1].keys) & set(occurrences[-1][1].keys) - {""}:
        return None
    layouts = [
        {column.meaning for column in table.with_role("sample", "condition", "alloy", "composition", "processing")}
        for table, _ in occurrences
    ]
    has_lookup = any(
        table.with_role("processing") and not table.with_role("measured", "sample") for table, _ in occurrences
    )
    all_state_processing = all(any("processing" in name for name in layout) for layout in layouts)
    needed = not set.intersection(*layouts) or (has_lookup and not all_state_processing)
    if not needed or len({frozenset(column.meaning for column in table.columns) for table, _ in occurrences}) == 1:
        return None
    recurs = any(len(set(column.keys)) < len(column.keys) for _, column in occurrences)
    column = occurrences[0][1]
    if recurs and not is_replicate(column.heading):
        return replace(column, role="condition", meaning="condition")
    return None if recurs else replace(column, role="sample", meaning=SPECIMEN)


def _unify_composition_units(tables: list[Table]) -> list[Table]:
    """If some tables are in at% and others in wt%, give the first in the unit that they convert to."""
    units = {
        table.composition_unit
        for table in tables
        if any(column.meaning.startswith("element") for column in table.columns)
    }
    if len(units) < 2:
        return tables

    def convert(table: Table) -> Table:
        parsed = Columns(table.frame(), {column.heading: column.role for column in table.columns})
        others = [column for column in table.columns if not column.meaning.startswith("element")]
        for symbol, amounts in parsed.composition.items():
            texts = [f"{amount:.10g}" if amount else "" for amount in amounts]
            texts = [NOT_KNOWN if text == "nan" else text for text in texts]
            heading = f"{symbol} ({display_unit(parsed.composition_unit)})"
            others.append(Column(heading, "composition", f"element {symbol}", parsed.composition_unit, texts, texts))
        return replace(table, columns=others)

    return [convert(table) if table.composition_unit == "at_pct" else table for table in tables]


def _rows(table: Table, place: Place, first: Mapping[str, Column]) -> Iterator[Row]:
    columns = [column for column in table.columns if any(column.cells)]
    meanings = [column.meaning for column in columns]
    stated = frozenset(meanings)
    cells = zip(*(_cells_in_unit_of(column, first[column.meaning]) for column in columns), strict=True)
    keys = zip(*(column.keys for column in columns), strict=True)
    for number, (texts, row_keys) in enumerate(zip(cells, keys, strict=True)):
        row = Row(
            {meaning: text for meaning, text in zip(meanings, texts, strict=True) if text},
            {meaning: key for meaning, key in zip(meanings, row_keys, strict=True) if key},
            stated,
            place,
            table.lines[number],
            table.excluded[number],
            table.curves[number] if table.curves else None,
        )
        if table.compositions[number]:
            row.keys[COMPOSITION] = table.compositions[number]
        yield row


def _cells_in_unit_of(column: Column, first: Column) -> list[str]:
    """Give cells that keep their meaning under a heading with another unit."""
    if column.unit in (first.unit, "", "deg"):
        return column.cells
    if column.role == "composition":
        if "ppm" not in (column.unit, first.unit):
            return column.cells
        return [
            f"{text} {display_unit(column.unit)}" if re.fullmatch(r"[\d.eE-]+", text) else text for text in column.cells
        ]
    return [f"{key} {display_unit(standard_unit(column.unit))}" if key else "" for key in column.keys]
