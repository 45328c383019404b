"""Finding the condition of a map or a raw curve that no row speaks of, from its name."""

import re
from collections import defaultdict
from collections.abc import Sequence

from grainkg_kg.errors import listed
from grainkg_kg.notices import notify
from grainkg_kg.sheet.align import COMPOSITION, Aligned, Row
from grainkg_kg.sheet.names import Material, Materials, name_key
from grainkg_kg.sheet.table import FILE, SPECIMEN, Column
from grainkg_kg.sheet.units import standard

_CURVE = "label curve"


def matched_by_name(sheet: Aligned, samples: Sequence[str]) -> Aligned:
    """Give each curve a material, and each map a row if it bears the name of a condition that has no maps yet."""
    named = {row.keys.get(meaning) for row in sheet.rows for meaning in (FILE, SPECIMEN)}
    maps = {name: name_key(name, is_sample=True) for name in samples}
    rowless, curves = [name for name, key in maps.items() if key not in named], [row for row in sheet.rows if row.curve]
    if not (sheet.rows and (rowless or curves)):
        return sheet
    describing, stored = sheet.meanings("alloy", "condition", "processing"), set(maps.values())
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for row in sheet.rows:
        key = (*map(row.keys.get, describing), row.keys.get(COMPOSITION))
        if not row.curve and (any(key) or row.identity):
            by_name = row.identity if not (row.keys.keys() & {"condition", *sheet.meanings("processing")}) else ""
            groups[*key, by_name].append(row)
    members = list(groups.values())
    materials = Materials([_material(sheet, rows) for rows in members])
    taken = [*describing, *sheet.meanings("composition", "microstructure"), COMPOSITION]
    columns, added = dict(sheet.columns), []

    for row in (row for row in curves if not (row.keys.keys() & {"condition", FILE, SPECIMEN})):
        name = row.cells[_CURVE]
        if (number := materials.named_by(name)) is not None:
            row.take(members[number][0], taken)
            notify(
                row.place.name,
                f"by its name, the curve {name!r} is of the material on line {members[number][0].line} of "
                f"{members[number][0].place.name}",
            )
        elif not row.keys.keys() & {*describing, COMPOSITION}:
            columns.setdefault("condition", Column("Condition", "condition", "condition", "", [], []))
            row.cells["condition"], row.keys["condition"] = name, name_key(name, is_sample=False)
            remedy = "To join it, name its file after its alloy and treatment, or give it columns for them"
            notify(
                row.place.name, f"nothing says what the curve {name!r} is of, so it is a condition of its own", remedy
            )

    unmapped = [not any(FILE in row.keys or row.identity in stored for row in rows) for rows in members]
    numbers = {
        name: number for name in rowless if (number := materials.named_by(name)) is not None and unmapped[number]
    }
    if len(members) == 1 and len(numbers) < len(rowless):  # the one row may be meant for every map
        numbers = {}
    for name, number in numbers.items():
        model = members[number][0]
        added.append(row := Row({FILE: name}, {FILE: maps[name]}, frozenset([FILE]), model.place, model.line))
        row.take(model, taken + [SPECIMEN] * (len({other.identity for other in members[number]}) == 1))
    if added:
        columns.setdefault(FILE, Column("Map", "sample", FILE, "", [], []))
        cause = (
            f"no row names these maps, so they are joined to the conditions whose names they bear: {listed(numbers, 8)}"
        )
        notify(added[0].place.name, cause, "To join them otherwise, list them in a column `file`")
    return Aligned(columns, sheet.rows + added)


def _material(sheet: Aligned, rows: list[Row]) -> Material:
    row = rows[0]
    steps = [(sheet.columns[name], name) for name in sheet.meanings("processing") if name in row.keys]
    temperatures = [
        match[0]
        for column, name in steps
        if standard(column.unit) == "C" and (match := re.search(r"\d+(\.\d+)?", row.cells[name]))
    ]
    times = [float(row.keys[name]) for column, name in steps if standard(column.unit) == "h"]
    routes = [row.cells[name] for column, name in steps if not column.unit]
    names = {other.cells[name] for other in rows for name in ("condition", SPECIMEN) if name in other.cells}
    if "condition" in row.cells and not steps:  # such as "as-rolled", which every alloy may have
        routes.append(row.cells["condition"])
    return Material(
        tuple(names),
        row.cells.get("alloy", ""),
        tuple(temperatures),
        times[0] if len(times) == 1 else None,
        tuple(routes),
    )
