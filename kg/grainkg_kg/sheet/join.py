"""Completing each row with what the other tables say of its alloy, treatment, condition or file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from grainkg_kg.errors import listed
from grainkg_kg.notices import notify
from grainkg_kg.sheet.align import COMPOSITION, Aligned, Row
from grainkg_kg.sheet.table import FILE, SPECIMEN

_NOMINAL = re.compile(r"(?i)nominal|target|design|spec(ification)?\b")
_PASSES = 3  # from a file to its condition, to its alloy, to its composition
_MODE, _TEMPERATURE, _RATE = "test mode", "test test_temperature_C", "test strain_rate_per_s"


class _Kind(NamedTuple):
    """Rows of one kind state the same columns. Those with no `results` and no sample only describe others."""

    stated: frozenset[str]
    results: frozenset[str]
    describes: bool


def joined(sheet: Aligned) -> Aligned:
    """Fill in each test and map. The rows of a table such as that of compositions are used up in doing so."""
    if len({row.place for row in sheet.rows}) < 2:
        return sheet
    join = _Join(sheet)
    for _ in range(_PASSES):
        if not join.fill():
            break
    join.tell()
    _assume_usual_tests(sheet)
    return sheet._replace(rows=[row for row in sheet.rows if row not in join.spent()])


class _Join:
    def __init__(self, sheet: Aligned) -> None:
        self.sheet, self.results = sheet, frozenset(sheet.meanings("measured"))
        self.elements, self.processing = sheet.meanings("composition"), sheet.meanings("processing")
        self.material = [*sheet.meanings("alloy", "condition"), *self.processing]
        self.labels = sheet.meanings("label")
        self.shareable = frozenset([*self.material, *sheet.meanings("microstructure", "frame")])
        self.evidence = self.results | {FILE, *sheet.meanings("microstructure")}
        self.used: set[Row] = set()
        self.assumed: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.open: dict[Row, set[str]] = {}
        self._spent: set[Row] | None = None
        self.describing = {row for row in sheet.rows if not (row.stated & self.evidence or row.curve)}

    def fill(self) -> bool:
        """Make one pass over the rows, and tell whether anything was filled in."""
        kinds: dict[_Kind, list[Row]] = defaultdict(list)
        for row in self.sheet.rows:
            stated = row.stated & (self.shareable | {FILE, SPECIMEN})
            stated |= {COMPOSITION} if any(name in row.cells for name in self.elements) else set()
            stated |= row.stated.intersection(self.labels) if row in self.describing else set()
            kinds[_Kind(stated, row.stated & self.results, row in self.describing)].append(row)
        fills = [fill for kind, rows in kinds.items() if not kind.describes for fill in self._fills(kind, rows, kinds)]
        for rows, donor, meanings in fills:
            for row in rows:
                row.take(donor, meanings)
        return bool(fills)

    def _fills(
        self, kind: _Kind, rows: list[Row], kinds: dict[_Kind, list[Row]]
    ) -> Iterator[tuple[list[Row], Row, list[str]]]:
        sources = []
        for other, donors in kinds.items():
            keys = self._keys(kind, other)
            gains = {
                name
                for name in other.stated - kind.stated - {FILE, SPECIMEN}
                if name not in self.labels or name not in rows[0].stated
            }
            if kind.results & other.results and not {FILE, SPECIMEN, "condition"} & set(keys):
                gains &= {COMPOSITION}  # the same test of an alloy in a state that is not named is another test
            if FILE in other.stated and FILE not in keys:  # how one map lies, or its grain size, is its own
                gains &= {*self.material, COMPOSITION} if FILE not in kind.stated else {COMPOSITION}
            if keys and (gains or other.describes):
                index = defaultdict(list)
                for donor in donors:
                    index[tuple(map(donor.keys.get, keys))].append(donor)
                sources.append((keys, gains, index))
        sources.sort(key=lambda source: (not {FILE, SPECIMEN, "condition"} & set(source[0]), -len(source[0])))
        alike: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
        for row in rows if sources else []:
            alike[tuple(row.keys.get(name) for keys, _, _ in sources for name in keys)].append(row)
        for group in alike.values():
            offers: dict[str, tuple[int, list[Row]]] = {}
            for keys, gains, index in sources:
                key = tuple(map(group[0].keys.get, keys))
                donors = index.get(key, []) if any(key) else []
                self.used.update(donors)
                donors = [donor for donor in donors if not (donor.excluded and donor in self.describing)]
                # What is matched by more columns, or by a name, is surer.
                sureness = len(keys) + 100 * bool({FILE, SPECIMEN, "condition"} & set(keys))
                for name in gains if donors else ():
                    if offers.setdefault(name, (sureness, []))[0] == sureness:
                        offers[name][1].extend(donors)
            for name, (sureness, donors) in offers.items():
                if agreed := self._agreed(name, donors, group):
                    yield group, agreed, [*self.elements, COMPOSITION] if name == COMPOSITION else [name]
                    if (
                        name in self.material
                        and name in agreed.keys
                        and sureness < 100
                        and agreed not in self.describing
                    ):
                        for row in group if name != "condition" else []:
                            self.assumed[row.place.name, agreed.place.name].add(self.sheet.columns[name].heading)

    def _keys(self, kind: _Kind, other: _Kind) -> list[str]:
        shared = kind.stated & other.stated
        if FILE in shared:
            return [FILE]
        if SPECIMEN in shared:
            return [SPECIMEN, *({"alloy"} & shared)]
        keys = [name for name in self.material if name in shared]
        return [*keys, COMPOSITION] if COMPOSITION in shared and not {"alloy", "condition"} & shared else keys

    def _agreed(self, name: str, donors: list[Row], rows: list[Row]) -> Row | None:
        """Find a row that says what all the donors do. A later sheet's description overrules an earlier one's."""
        if descriptions := [donor for donor in donors if donor in self.describing]:
            donors = [
                donor for donor in descriptions if donor.place.sheet == max(other.place.sheet for other in descriptions)
            ]
        if name == COMPOSITION:
            donors = [donor for donor in donors if not self._is_nominal(donor)] or donors
        if len({donor.keys.get(name) for donor in donors}) == 1:
            for row in rows:
                self.open.get(row, set()).discard(name)
            return donors[0]
        if name == COMPOSITION and descriptions and len({donor.keys.get("alloy") for donor in donors}) == 1:
            return self._mean_analysis(donors)
        for row in rows if name in self.material else []:
            self.open.setdefault(row, set()).add(name)
        return None

    def _is_nominal(self, row: Row) -> bool:
        texts = [row.place.name.partition(", worksheet")[2], *(row.cells.get(label, "") for label in self.labels)]
        return any(map(_NOMINAL.search, texts))

    def _mean_analysis(self, donors: list[Row]) -> Row:
        mean = Row(dict(donors[0].cells), dict(donors[0].keys), donors[0].stated, donors[0].place, donors[0].line)
        for name in self.elements:
            if name != "formula" and len({donor.cells.get(name) for donor in donors}) > 1:
                amounts = [float(donor.keys[name]) for donor in donors if name in donor.cells and name in donor.keys]
                mean.cells[name] = f"{fmean(amounts):.6g}" if amounts else "?"
        lines = listed(sorted({donor.line for donor in donors}))
        notify(donors[0].place.name, f"lines {lines} are analyses of one alloy, and their mean is used")
        return mean

    def spent(self) -> set[Row]:
        """Find the rows that only describe others. One that names a treatment stays, if it matched nothing."""
        if self._spent is None:
            has_evidence = len(self.describing) < len(self.sheet.rows)
            idle = {row for row in self.describing if not row.keys.keys() & {*self.processing, "condition", SPECIMEN}}
            self._spent = (self.describing & self.used) | (idle if has_evidence else set())
        return self._spent

    def tell(self) -> None:
        for (subject, source), headings in self.assumed.items():
            notify(
                subject,
                f"it has no column {listed(sorted(headings))}, so it takes the only one that fits from {source}",
            )
        unsettled: dict[str, set[str]] = defaultdict(set)
        for row, meanings in self.open.items():
            unsettled[row.place.name] |= {self.sheet.columns[name].heading for name in meanings - row.stated}
        for subject, headings in unsettled.items():
            if headings:
                cause = (
                    f"it has no column {listed(sorted(headings))}, and several would fit, so its rows are "
                    "conditions of their own"
                )
                notify(subject, cause, "Add that column to join them")
        unused: dict[str, list[str]] = defaultdict(list)
        for row in (row for row in self.sheet.rows if row in self.spent() and row not in self.used):
            unused[row.place.name].append(row.cells.get("alloy") or f"line {row.line}")
        for subject, names in unused.items():
            notify(
                subject,
                f"no test or map is of these, so they are not used: {listed(dict.fromkeys(names))}",
                "If one should be, spell its name alike in both places",
            )


def _assume_usual_tests(sheet: Aligned) -> None:
    """Where one table says "tension" or "room temperature" and another says nothing, the tests are the same."""
    results = frozenset(sheet.meanings("measured"))
    for name in (_MODE, _TEMPERATURE, _RATE):
        stating = [row for row in sheet.rows if name in row.keys]
        usual = _usual(name, stating, sheet)
        properties = frozenset().union(*{row.stated for row in stating}) & results
        silent = [row for row in sheet.rows if usual and name not in row.stated and row.keys.keys() & properties]
        for row in silent:
            row.cells[name], row.keys[name] = usual
            row.stated |= {name}
        for subject in dict.fromkeys(row.place.name for row in silent):
            notify(subject, f"it states no {sheet.columns[name].heading!r}, so that is taken to be {usual[0]}")


def _usual(name: str, stating: Sequence[Row], sheet: Aligned) -> tuple[str, ...]:
    """Give the cell and the key of a setting's usual value, if it has one."""
    if name == _MODE and stating:
        return "tension", "tension"
    keys = {row.keys[name] for row in stating}
    only_a_title = len(keys) == 1 and sheet.columns[name].inferred and (name == _RATE or keys == {"25"})
    return (stating[0].cells[name], *keys) if only_a_title else ()
