"""What a later sheet does to the rows of earlier ones: it corrects a sample, or it repeats a test."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from grainkg_kg.errors import counted, listed
from grainkg_kg.notices import notify
from grainkg_kg.sheet.align import COMPOSITION, Aligned, Place, Row
from grainkg_kg.sheet.names import name_key
from grainkg_kg.sheet.revisions import BATCH
from grainkg_kg.sheet.roles import is_replicate
from grainkg_kg.sheet.table import FILE, SPECIMEN

_REMEDY = "If they are further tests, give their sheet a column `batch`"
_SOURCES = ("label doi", "label ref", "label source")


def _counters(sheet: Aligned) -> list[str]:
    """List the labels that tell two tests of one kind apart."""
    labels = sheet.meanings("label")
    return [name for name in labels if is_replicate(sheet.columns[name].heading) or name.startswith(_SOURCES)]


def _conflict(a: Row, b: Row, meanings: list[str]) -> bool:
    return any(a.keys[name] != b.keys[name] for name in meanings if name in a.keys and name in b.keys)


def corrected(sheet: Aligned, maps: set[str]) -> Aligned:
    """Let what a later sheet says of a sample replace what an earlier one said in the same columns."""
    earlier: dict[str, list[Row]] = defaultdict(list)
    emptied: set[Row] = set()
    for _, rows in groupby(sheet.rows, lambda row: row.place.sheet):
        named: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            if row.identity and not row.curve:
                named[row.identity].append(row)
        changes: dict[tuple[str, str], list[str]] = defaultdict(list)
        for identity, new in named.items():
            old = [row for row in earlier[identity] if row not in emptied]
            name = new[0].cells.get(FILE) or new[0].cells[SPECIMEN]
            if old and identity not in maps and _is_another_specimen(sheet, old[0], new[0]):
                for row in new:
                    row.cells[SPECIMEN] = f"{name} ({row.place.name})"
                    row.keys[SPECIMEN] = name_key(row.cells[SPECIMEN], is_sample=False)
                cause = f"{old[0].place.name} has these names for other materials, so they are kept apart"
                changes[new[0].place.name, cause].append(name)
            elif old:
                for heading in dict.fromkeys(_replace(sheet, old, new, emptied)):
                    changes[new[0].place.name, f"its {heading!r} replaces that of {old[0].place.name} for"].append(name)
            earlier[new[0].identity] += new
        for (subject, cause), names in changes.items():
            notify(subject, f"{cause}: {listed(names, 8)}", _REMEDY)
    return sheet._replace(rows=[row for row in sheet.rows if row not in emptied])


def _is_another_specimen(sheet: Aligned, old: Row, new: Row) -> bool:
    """Whether a name such as S1 has been used again, for another material with other results."""
    material = sheet.meanings("alloy", "condition", "processing", "composition")
    return FILE not in new.keys and _conflict(old, new, material) and _conflict(old, new, sheet.meanings("measured"))


def _replace(sheet: Aligned, old: list[Row], new: list[Row], emptied: set[Row]) -> Iterator[str]:
    """Correct the rows of one sample, and yield the headings under which something changed."""
    counters, tests, results = _counters(sheet), sheet.meanings("test"), sheet.meanings("measured")
    composition = sheet.meanings("composition")
    about = [
        name for name in sheet.columns if name not in (*counters, *tests, *results, *composition, "comment", BATCH)
    ]
    for block in [*([name] for name in about), composition]:
        said = [next((row for row in rows if any(name in row.cells for name in block)), None) for rows in (old, new)]
        meanings = [*block, COMPOSITION] if block is composition else block
        if said[1]:
            if said[0] and _conflict(said[0], said[1], meanings):
                yield "composition" if block is composition else sheet.columns[block[0]].heading
            for row in old:
                row.take(said[1], meanings)
        elif said[0]:
            for row in new:
                row.take(said[0], meanings)
    for name in tests:  # a later sheet that names no test means the sample's only one
        given = {row.keys[name]: row for row in old if name in row.keys}
        for row in new if len(given) == 1 else []:
            if name not in row.stated:
                row.take(next(iter(given.values())), [name])
    apart = [*tests, BATCH] + [name for name in counters if name in old[0].stated and name in new[0].stated]
    newer: dict[tuple[str | None, ...], set[str]] = defaultdict(set)
    for row in new:
        for name in filter(row.keys.__contains__, results):
            newer[name, *map(row.keys.get, apart)].add(row.keys[name])
    # One more value beside several replicates is a further test, not a correction of them all.
    counts = [
        Counter((name, *map(row.keys.get, apart)) for row in rows for name in results if name in row.keys)
        for rows in (old, new)
    ]
    for test in [test for test in newer if counts[0][test] > counts[1][test]]:
        notify(
            new[0].place.name,
            f"it has fewer values of {sheet.columns[str(test[0])].heading!r} for a sample than "
            f"{old[0].place.name}, so they are added to those",
            "To correct a value, edit its own sheet and ingest that again",
        )
        del newer[test]
    for row in old:
        for name in [name for name in results if name in row.keys and (name, *map(row.keys.get, apart)) in newer]:
            if row.keys.pop(name) not in newer[name, *map(row.keys.get, apart)]:
                yield sheet.columns[name].heading
            del row.cells[name]
        if not any(name in row.keys for name in results):
            emptied.add(row)


def without_repeats(sheet: Aligned) -> Aligned:
    """Make one row of an earlier and a later that name no sample, and are the same test written down twice.

    Equal results may be chance. They are a repeat if the later table has most of what the earlier one has for the
    same tests, or if the two rows agree in three results. A row is paired once, so equal replicates all stay.
    """
    results, others = sheet.meanings("measured"), _counters(sheet) + sheet.meanings("microstructure", "condition")
    describing = [*sheet.meanings("processing", "test"), BATCH]
    by_value: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    by_test: dict[tuple[object, ...], Counter[Place]] = defaultdict(Counter)
    values = {
        row: {name: row.keys[name] for name in row.stated if name in results and name in row.keys} for row in sheet.rows
    }
    repeats: set[Row] = set()

    def test_of(row: Row) -> tuple[object, ...]:
        alloy = row.keys.get("alloy") or row.keys.get(COMPOSITION) or row.keys.get("condition")
        return alloy, *map(row.keys.get, describing)

    def twins(row: Row, test: tuple[object, ...]) -> Iterator[Row]:
        """Yield the earlier rows that it may repeat, those that agree in most results first."""
        given = values[row].items()
        found = dict.fromkeys(old for item in given for old in by_value.get((test, *item), ()))
        possible = [old for old in found if all(values[old].get(name, key) == key for name, key in given)]
        possible = [old for old in possible if not _conflict(old, row, others)]
        yield from sorted(possible, key=lambda old: -len(given & values[old].items()))

    for _, of_sheet in groupby(sheet.rows, lambda row: row.place.sheet):
        tests = {row: test_of(row) for row in of_sheet if values[row] and not (row.identity or row.curve)}
        waiting: dict[tuple[object, ...], Iterator[Row]] = {}
        pairs: dict[Row, Row] = {}
        for row, test in sorted(tests.items(), key=lambda item: -len(values[item[0]])):
            candidates = waiting.setdefault((test, *values[row].items(), *map(row.keys.get, others)), twins(row, test))
            if old := next((old for old in candidates if old not in pairs), None):
                pairs[old] = row
        paired = Counter(old.place for old in pairs)
        comparable = {place: sum(by_test[test][place] for test in set(tests.values())) for place in paired}
        merged: dict[tuple[str, str], list[int]] = defaultdict(list)
        for old, row in pairs.items():
            if 2 * paired[old.place] > comparable[old.place] or len(values[old].items() & values[row].items()) > 2:
                old.take(row, [name for name in row.cells if name not in old.cells])
                old.excluded = row.excluded or old.excluded
                repeats.add(row)
                merged[row.place.name, old.place.name].append(row.line)
        for (subject, earlier), lines in merged.items():
            cause = (
                f"{counted(len(lines), 'row')} repeat those of {earlier}, and count once: lines "
                f"{listed(sorted(set(lines)))}"
            )
            notify(subject, cause, _REMEDY)
        for row, test in tests.items():
            if row not in repeats:
                by_test[test][row.place] += 1
                for item in values[row].items():
                    by_value[test, *item].append(row)
    return sheet._replace(rows=[row for row in sheet.rows if row not in repeats])
