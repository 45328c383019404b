"""What a later sheet does to the rows of earlier ones: it corrects a sample, or it repeats a test."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from grainkg_kg.errors import counted, listed
from grainkg_kg.notices import notify
from grainkg_kg.sheet.merging.align import COMPOSITION, Aligned, Place, Row
from grainkg_kg.sheet.merging.revisions import BATCH
from grainkg_kg.sheet.tables.roles import is_replicate
from grainkg_kg.sheet.tables.table import FILE, SPECIMEN
from grainkg_kg.sheet.vocabulary.names import name_key

_REMEDY = "If they are further tests, give their sheet a column `batch`"
_SOURCES = ("label doi", "label ref", "label source")


def _replicate_labels(aligned: Aligned) -> list[str]:
    """List the labels that tell two tests of one kind apart."""
    labels = aligned.meanings("label")
    return [name for name in labels if is_replicate(aligned.columns[name].heading) or name.startswith(_SOURCES)]


def _conflict(a: Row, b: Row, meanings: list[str]) -> bool:
    return any(a.keys[name] != b.keys[name] for name in meanings if name in a.keys and name in b.keys)


def apply_corrections(aligned: Aligned, maps: set[str]) -> Aligned:
    """Let what a later sheet says of a sample replace what an earlier one said in the same columns."""
    earlier: dict[str, list[Row]] = defaultdict(list)
    emptied: set[Row] = set()
    for _, rows in groupby(aligned.rows, lambda row: row.place.sheet):
        named: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            if row.identity and not row.curve:
                named[row.identity].append(row)
        changes: dict[tuple[str, str], list[str]] = defaultdict(list)
        for identity, new in named.items():
            old = [row for row in earlier[identity] if row not in emptied]
            name = new[0].cells.get(FILE) or new[0].cells[SPECIMEN]
            if old and identity not in maps and _is_another_specimen(aligned, old[0], new[0]):
                for row in new:
                    row.cells[SPECIMEN] = f"{name} ({row.place.name})"
                    row.keys[SPECIMEN] = name_key(row.cells[SPECIMEN], is_sample=False)
                cause = f"{old[0].place.name} has these names for other materials, so they are kept apart"
                changes[new[0].place.name, cause].append(name)
            elif old:
                headings = [*_replace_descriptions(aligned, old, new), *_replace_results(aligned, old, new, emptied)]
                for heading in dict.fromkeys(headings):
                    changes[new[0].place.name, f"its {heading!r} replaces that of {old[0].place.name} for"].append(name)
            earlier[new[0].identity] += new
        for (subject, cause), names in changes.items():
            notify(subject, f"{cause}: {listed(names, 8)}", _REMEDY)
    return aligned._replace(rows=[row for row in aligned.rows if row not in emptied])


def _is_another_specimen(aligned: Aligned, old: Row, new: Row) -> bool:
    """Tell whether a name such as S1 has been used again, for another material with other results."""
    material = aligned.meanings("alloy", "condition", "processing", "composition")
    return FILE not in new.keys and _conflict(old, new, material) and _conflict(old, new, aligned.meanings("measured"))


def _replace_descriptions(aligned: Aligned, old: list[Row], new: list[Row]) -> Iterator[str]:
    """Give all the rows of one sample its newest description, and yield the headings under which that changed."""
    tests, composition = aligned.meanings("test"), aligned.meanings("composition")
    of_tests = {*_replicate_labels(aligned), *tests, *aligned.meanings("measured"), "comment", BATCH}
    describing = [name for name in aligned.columns if name not in of_tests and name not in composition]
    for block in [*([name] for name in describing), composition]:
        old_row, new_row = _first_with(old, block), _first_with(new, block)
        meanings = [*block, COMPOSITION] if block is composition else block
        if new_row:
            if old_row and _conflict(old_row, new_row, meanings):
                yield "composition" if block is composition else aligned.columns[block[0]].heading
            for row in old:
                row.take(new_row, meanings)
        elif old_row:
            for row in new:
                row.take(old_row, meanings)
    for name in tests:  # a later sheet that names no test means the sample's only one
        given = {row.keys[name]: row for row in old if name in row.keys}
        for row in new:
            if len(given) == 1 and name not in row.stated:
                row.take(next(iter(given.values())), [name])


def _first_with(rows: list[Row], meanings: list[str]) -> Row | None:
    return next((row for row in rows if any(name in row.cells for name in meanings)), None)


def _replace_results(aligned: Aligned, old: list[Row], new: list[Row], emptied: set[Row]) -> Iterator[str]:
    """Remove the old results that new rows give again, and yield the headings of those that differ.

    Old rows that are left with no result are added to `emptied`.
    """
    labels, tests, results = _replicate_labels(aligned), aligned.meanings("test"), aligned.meanings("measured")
    test_columns = [*tests, BATCH] + [name for name in labels if name in old[0].stated and name in new[0].stated]
    newer: dict[tuple[str | None, ...], set[str]] = defaultdict(set)
    for row in new:
        for name in filter(row.keys.__contains__, results):
            newer[name, *map(row.keys.get, test_columns)].add(row.keys[name])
    # One more value beside several replicates is a further test, not a correction of them all.
    old_counts, new_counts = [
        Counter((name, *map(row.keys.get, test_columns)) for row in rows for name in results if name in row.keys)
        for rows in (old, new)
    ]
    for test in [test for test in newer if old_counts[test] > new_counts[test]]:
        notify(
            new[0].place.name,
            f"it has fewer values of {aligned.columns[str(test[0])].heading!r} for a sample than "
            f"{old[0].place.name}, so they are added to those",
            "To correct a value, edit its own sheet and ingest that again",
        )
        del newer[test]
    for row in old:
        for name in [
            name for name in results if name in row.keys and (name, *map(row.keys.get, test_columns)) in newer
        ]:
            if row.keys.pop(name) not in newer[name, *map(row.keys.get, test_columns)]:
                yield aligned.columns[name].heading
            del row.cells[name]
        if not any(name in row.keys for name in results):
            emptied.add(row)


def merge_repeated_rows(aligned: Aligned) -> Aligned:
    """Make one row of an earlier and a later that name no sample, and are the same test written down twice.

    Equal results may be chance. They are a repeat if the later table has most of what the earlier one has for the
    same tests, or if the two rows agree in three results. A row is paired once, so equal replicates all stay.
    """
    results, others = (
        aligned.meanings("measured"),
        _replicate_labels(aligned) + aligned.meanings("microstructure", "condition"),
    )
    describing = [*aligned.meanings("processing", "test"), BATCH]
    by_value: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    by_test: dict[tuple[object, ...], Counter[Place]] = defaultdict(Counter)
    values = {
        row: {name: row.keys[name] for name in row.stated if name in results and name in row.keys}
        for row in aligned.rows
    }
    repeats: set[Row] = set()

    def test_of(row: Row) -> tuple[object, ...]:
        alloy = row.keys.get("alloy") or row.keys.get(COMPOSITION) or row.keys.get("condition")
        return alloy, *map(row.keys.get, describing)

    def earlier_copies(row: Row, test: tuple[object, ...]) -> Iterator[Row]:
        """Yield the earlier rows that it may repeat, those that agree in most results first."""
        given = values[row].items()
        sharing = dict.fromkeys(old for result in given for old in by_value.get((test, *result), ()))
        possible = [old for old in sharing if all(values[old].get(name, key) == key for name, key in given)]
        possible = [old for old in possible if not _conflict(old, row, others)]
        yield from sorted(possible, key=lambda old: -len(given & values[old].items()))

    for _, sheet_rows in groupby(aligned.rows, lambda row: row.place.sheet):
        tests = {row: test_of(row) for row in sheet_rows if values[row] and not (row.identity or row.curve)}
        candidates_by_row: dict[tuple[object, ...], Iterator[Row]] = {}
        pairs: dict[Row, Row] = {}
        for row, test in sorted(tests.items(), key=lambda pair: -len(values[pair[0]])):
            candidates = candidates_by_row.setdefault(
                (test, *values[row].items(), *map(row.keys.get, others)), earlier_copies(row, test)
            )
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
            cause = f"{counted(len(lines), 'row')} repeat those of {earlier}, and count once"
            notify(subject, f"{cause}: lines {listed(sorted(set(lines)))}", _REMEDY)
        for row, test in tests.items():
            if row not in repeats:
                by_test[test][row.place] += 1
                for result in values[row].items():
                    by_value[test, *result].append(row)
    return aligned._replace(rows=[row for row in aligned.rows if row not in repeats])
