"""Telling a specimen's name, which joins tables, from its number within one table, which must not."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from grainkg_kg.sheet.tables.table import FILE, SPECIMEN, Table
from grainkg_kg.sheet.vocabulary.names import ORDINAL


def relabel_specimen_numbers(tables: list[Table], files: list[int], maps: Collection[str]) -> list[Table]:
    """Make a label of each column whose names only count the specimens of its own table.

    That is so of numbers such as 1, 2, 3 beside an alloy or a condition, unless maps or another table need them; and
    of any names that another table of the same file, which `files` numbers, gives to other materials.
    """
    materials = {number: names for number, table in enumerate(tables) if (names := _materials_by_name(table))}
    needed = set(maps).union(*(names for number, names in materials.items() if not _is_self_contained(tables[number])))
    keys_seen: dict[tuple[int, str, str], set[str]] = defaultdict(set)
    for number, names in materials.items():
        for name, material in names.items():
            for meaning, key in material.items():
                keys_seen[files[number], name, meaning].add(key)

    def is_local(number: int) -> bool:
        names, column = (
            materials[number],
            next(column for column in tables[number].columns if column.meaning == SPECIMEN),
        )
        if not _is_self_contained(tables[number]):
            return False
        if any(len(keys_seen[files[number], name, meaning]) > 1 for name in names for meaning in names[name]):
            return not names.keys() & set(maps)
        only_counts = "specimen" in column.heading.lower() and all(re.fullmatch(ORDINAL, name) for name in names)
        return only_counts and not names.keys() & needed

    return [
        _relabel_specimens(table) if number in materials and is_local(number) else table
        for number, table in enumerate(tables)
    ]


def _is_self_contained(table: Table) -> bool:
    """Tell whether a table's rows are tests that name their material, and so need no other table."""
    has_maps = any(column.meaning == FILE for column in table.columns)
    return bool(table.with_role("measured") and table.with_role("alloy", "condition", "composition")) and not has_maps


def _materials_by_name(table: Table) -> dict[str, dict[str, str]]:
    """Give what the table first says of each specimen's alloy, condition and treatment."""
    describing = table.with_role("alloy", "condition", "processing")
    materials: dict[str, dict[str, str]] = {}
    for column in (column for column in table.columns if column.meaning == SPECIMEN):
        for row, name in enumerate(column.keys):
            if name and name not in materials:
                materials[name] = {other.meaning: other.keys[row] for other in describing if other.keys[row]}
    return materials


def _relabel_specimens(table: Table) -> Table:
    if any(column.meaning == "label specimen" for column in table.columns):
        return table
    columns = [
        replace(column, heading="Specimen", role="label", meaning="label specimen")
        if column.meaning == SPECIMEN
        else column
        for column in table.columns
    ]
    return replace(table, columns=columns)
