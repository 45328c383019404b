"""Finding the condition of a map or a raw curve that no row names, from its name."""

import re
from collections import defaultdict
from collections.abc import Sequence

from grainkg_kg.errors import listed
from grainkg_kg.notices import notify
from grainkg_kg.sheet.merging.align import COMPOSITION, Aligned, Row
from grainkg_kg.sheet.tables.table import FILE, SPECIMEN, Column
from grainkg_kg.sheet.vocabulary.names import Material, MaterialIndex, name_key
from grainkg_kg.sheet.vocabulary.units import standard_unit

_CURVE = "label curve"


def match_by_name(aligned: Aligned, samples: Sequence[str]) -> Aligned:
    """Give each curve a material, and each map a row if it bears the name of a condition that has no maps yet."""
    named = {row.keys.get(meaning) for row in aligned.rows for meaning in (FILE, SPECIMEN)}
    maps = {name: name_key(name, is_sample=True) for name in samples}
    rowless, curves = (
        [name for name, key in maps.items() if key not in named],
        [row for row in aligned.rows if row.curve],
    )
    if not (aligned.rows and (rowless or curves)):
        return aligned
    describing, map_keys = aligned.meanings("alloy", "condition", "processing"), set(maps.values())
    groups = _group_by_material(aligned)
    materials = MaterialIndex([_material(aligned, rows) for rows in groups])
    copied = [*describing, *aligned.meanings("composition", "microstructure"), COMPOSITION]
    columns, added = dict(aligned.columns), []

    for row in (row for row in curves if not (row.keys.keys() & {"condition", FILE, SPECIMEN})):
        name = row.cells[_CURVE]
        if (number := materials.find(name)) is not None:
            source = groups[number][0]
            row.take(source, copied)
            cause = f"by its name, the curve {name!r} is of the material on line {source.line} of {source.place.name}"
            notify(row.place.name, cause)
        elif not row.keys.keys() & {*describing, COMPOSITION}:
            columns.setdefault("condition", Column("Condition", "condition", "condition", "", [], []))
            row.cells["condition"], row.keys["condition"] = name, name_key(name, is_sample=False)
            cause = f"nothing says what the curve {name!r} is of, so it is a condition of its own"
            remedy = "To join it, name its file after its alloy and treatment, or give it columns for them"
            notify(row.place.name, cause, remedy)

    unmapped = [not any(FILE in row.keys or row.identity in map_keys for row in rows) for rows in groups]
    matches = {name: number for name in rowless if (number := materials.find(name)) is not None and unmapped[number]}
    if len(groups) == 1 and len(matches) < len(rowless):  # the one row may be meant for every map
        matches = {}
    for name, number in matches.items():
        source = groups[number][0]
        row = Row({FILE: name}, {FILE: maps[name]}, frozenset([FILE]), source.place, source.line)
        row.take(source, copied)
        if len({other.identity for other in groups[number]}) == 1:
            row.take(source, [SPECIMEN])
        added.append(row)
    if added:
        columns.setdefault(FILE, Column("Map", "sample", FILE, "", [], []))
        cause = "no row names these maps, so they are joined to the conditions whose names they bear"
        remedy = "To join them otherwise, list them in a column `file`"
        notify(added[0].place.name, f"{cause}: {listed(matches, 8)}", remedy)
    return Aligned(columns, aligned.rows + added)


def _group_by_material(aligned: Aligned) -> list[list[Row]]:
    """Group the rows that are no curves. Where a row gives no condition or treatment, its sample's name counts."""
    describing = [*aligned.meanings("alloy", "condition", "processing"), COMPOSITION]
    treatment = {"condition", *aligned.meanings("processing")}
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for row in aligned.rows:
        key = tuple(map(row.keys.get, describing))
        if not row.curve and (any(key) or row.identity):
            groups[*key, "" if row.keys.keys() & treatment else row.identity].append(row)
    return list(groups.values())


def _material(aligned: Aligned, rows: list[Row]) -> Material:
    row = rows[0]
    steps = [(aligned.columns[name], name) for name in aligned.meanings("processing") if name in row.keys]
    temperatures = [
        match[0]
        for column, name in steps
        if standard_unit(column.unit) == "C" and (match := re.search(r"\d+(\.\d+)?", row.cells[name]))
    ]
    times = [float(row.keys[name]) for column, name in steps if standard_unit(column.unit) == "h"]
    routes = [row.cells[name] for column, name in steps if not column.unit]
    names = {other.cells[name] for other in rows for name in ("condition", SPECIMEN) if name in other.cells}
    if "condition" in row.cells and not steps:  # such as "as-rolled", which every alloy may have
        routes.append(row.cells["condition"])
    time_h = times[0] if len(times) == 1 else None
    return Material(tuple(names), row.cells.get("alloy", ""), tuple(temperatures), time_h, tuple(routes))
