"""Completing each row with what the other tables say of its alloy, treatment, condition or file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from grainkg_kg.errors import listed
from grainkg_kg.notices import notify
from grainkg_kg.sheet.merging.align import COMPOSITION, Aligned, Row
from grainkg_kg.sheet.tables.table import FILE, SPECIMEN

_NOMINAL = re.compile(r"(?i)nominal|target|design|spec(ification)?\b")
_PASSES = 3  # from a file to its condition, to its alloy, to its composition
_NAMES = frozenset({FILE, SPECIMEN, "condition"})  # a match by one of these is surer than one by any other columns
_MODE, _TEMPERATURE, _RATE = "test mode", "test test_temperature_C", "test strain_rate_per_s"


class _Source(NamedTuple):
    """The rows of one kind by their keys in the `shared` columns, and the columns that they can `supply`."""

    shared: list[str]
    supply: set[str]
    rows: dict[tuple[str | None, ...], list[Row]]

    @property
    def rank(self) -> tuple[bool, int]:
        """How sure a match is: by a name, and then by more columns."""
        return not _NAMES.isdisjoint(self.shared), len(self.shared)


class _Kind(NamedTuple):
    """What a group of rows has columns for. A `lookup` has no result or map, and only describes other rows."""

    stated: frozenset[str]
    results: frozenset[str]
    lookup: bool


def join_tables(aligned: Aligned) -> Aligned:
    """Fill in each test and map. The rows of a table such as that of compositions are used up in doing so."""
    if len({row.place for row in aligned.rows}) < 2:
        return aligned
    join = _Join(aligned)
    for _ in range(_PASSES):
        if not join.fill():
            break
    spent = join.spent_rows()
    join.report(spent)
    _assume_usual_tests(aligned)
    return aligned._replace(rows=[row for row in aligned.rows if row not in spent])


class _Join:
    """The state of one join. A donor is a row that another row copies columns from."""

    def __init__(self, aligned: Aligned) -> None:
        self.aligned, self.results = aligned, frozenset(aligned.meanings("measured"))
        self.elements, self.processing = aligned.meanings("composition"), aligned.meanings("processing")
        self.material = [*aligned.meanings("alloy", "condition"), *self.processing]
        self.labels = aligned.meanings("label")
        self.shareable = frozenset([*self.material, *aligned.meanings("microstructure", "frame")])
        self.evidence = self.results | {FILE, *aligned.meanings("microstructure")}
        self.lookups = {row for row in aligned.rows if not (row.stated & self.evidence or row.curve)}
        self.used: set[Row] = set()
        self.assumed: dict[tuple[str, str], set[str]] = defaultdict(set)  # headings, by the two places
        self.ambiguous: dict[Row, set[str]] = {}  # the meanings on which a row's donors disagree

    def fill(self) -> bool:
        """Make one pass over the rows, and tell whether anything was filled in."""
        kinds: dict[_Kind, list[Row]] = defaultdict(list)
        for row in self.aligned.rows:
            stated = row.stated & (self.shareable | {FILE, SPECIMEN})
            if any(name in row.cells for name in self.elements):
                stated |= {COMPOSITION}
            if row in self.lookups:
                stated |= row.stated.intersection(self.labels)
            kinds[_Kind(stated, row.stated & self.results, row in self.lookups)].append(row)
        fills: list[tuple[list[Row], Row, list[str]]] = []
        for kind, rows in kinds.items():
            if not kind.lookup:
                fills += self._fills(rows, self._sources(kind, rows[0], kinds))
        for rows, donor, meanings in fills:
            for row in rows:
                row.take(donor, meanings)
        return bool(fills)

    def _sources(self, kind: _Kind, row: Row, kinds: dict[_Kind, list[Row]]) -> list[_Source]:
        """List what can complete the rows of this kind, of which `row` is one, the surest first."""
        sources = []
        for other, donors in kinds.items():
            shared = self._join_columns(kind, other)
            supply = set(other.stated - kind.stated - {FILE, SPECIMEN} - row.stated.intersection(self.labels))
            if kind.results & other.results and _NAMES.isdisjoint(shared):
                supply &= {COMPOSITION}  # the same test of an alloy in a state that is not named is another test
            if FILE in other.stated and FILE not in shared:  # a map's frame and grain size hold only for that map
                supply &= {*self.material, COMPOSITION} if FILE not in kind.stated else {COMPOSITION}
            if shared and (supply or other.lookup):
                index = defaultdict(list)
                for donor in donors:
                    index[tuple(map(donor.keys.get, shared))].append(donor)
                sources.append(_Source(shared, supply, index))
        return sorted(sources, key=lambda source: source.rank, reverse=True)

    def _fills(self, rows: list[Row], sources: list[_Source]) -> Iterator[tuple[list[Row], Row, list[str]]]:
        """Yield groups of the rows, each with a donor and the meanings to copy from it."""
        groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
        for row in rows:
            groups[tuple(row.keys.get(name) for source in sources for name in source.shared)].append(row)
        for group in groups.values():
            offers: dict[str, tuple[tuple[bool, int], list[Row]]] = {}  # the best rank and its donors, by meaning
            for source in sources:
                key = tuple(map(group[0].keys.get, source.shared))
                donors = source.rows.get(key, []) if any(key) else []
                self.used.update(donors)
                donors = [donor for donor in donors if not (donor.excluded and donor in self.lookups)]
                for name in source.supply:
                    if donors and offers.setdefault(name, (source.rank, []))[0] == source.rank:
                        offers[name][1].extend(donors)
            for name, ((by_name, _), donors) in offers.items():
                if donor := self._choose_donor(name, donors, group):
                    yield group, donor, [*self.elements, COMPOSITION] if name == COMPOSITION else [name]
                    is_guess = not by_name and donor not in self.lookups
                    if is_guess and name != "condition" and name in self.material and name in donor.keys:
                        for row in group:
                            self.assumed[row.place.name, donor.place.name].add(self.aligned.columns[name].heading)

    def _join_columns(self, kind: _Kind, other: _Kind) -> list[str]:
        shared = kind.stated & other.stated
        if FILE in shared:
            return [FILE]
        if SPECIMEN in shared:
            return [SPECIMEN, *({"alloy"} & shared)]
        keys = [name for name in self.material if name in shared]
        return [*keys, COMPOSITION] if COMPOSITION in shared and not {"alloy", "condition"} & shared else keys

    def _choose_donor(self, name: str, donors: list[Row], rows: list[Row]) -> Row | None:
        """Find a row that says what all the donors do. A later sheet's description overrules an earlier one's."""
        if descriptions := [donor for donor in donors if donor in self.lookups]:
            newest = max(donor.place.sheet for donor in descriptions)
            donors = [donor for donor in descriptions if donor.place.sheet == newest]
        if name == COMPOSITION:
            donors = [donor for donor in donors if not self._is_nominal(donor)] or donors
        if len({donor.keys.get(name) for donor in donors}) == 1:
            for row in rows:
                self.ambiguous.get(row, set()).discard(name)
            return donors[0]
        if name == COMPOSITION and descriptions and len({donor.keys.get("alloy") for donor in donors}) == 1:
            return self._mean_analysis(donors)
        if name in self.material:
            for row in rows:
                self.ambiguous.setdefault(row, set()).add(name)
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

    def spent_rows(self) -> set[Row]:
        """Find the lookup rows to leave out. One that names a treatment stays, if it matched nothing."""
        spent = self.lookups & self.used
        if len(self.lookups) < len(self.aligned.rows):
            spent |= {row for row in self.lookups if not row.keys.keys() & {*self.processing, "condition", SPECIMEN}}
        return spent

    def report(self, spent: set[Row]) -> None:
        """Give notices of what was assumed, what was ambiguous, and which of the `spent` rows matched nothing."""
        for (subject, source), headings in self.assumed.items():
            missing = listed(sorted(headings))
            notify(subject, f"it has no column {missing}, so it takes the only one that fits from {source}")
        unsettled: dict[str, set[str]] = defaultdict(set)
        for row, meanings in self.ambiguous.items():
            unsettled[row.place.name] |= {self.aligned.columns[name].heading for name in meanings - row.stated}
        for subject, headings in unsettled.items():
            if headings:
                missing = listed(sorted(headings))
                cause = f"it has no column {missing}, and several would fit, so its rows are conditions of their own"
                notify(subject, cause, "Add that column to join them")
        unused: dict[str, list[str]] = defaultdict(list)
        for row in (row for row in self.aligned.rows if row in spent and row not in self.used):
            unused[row.place.name].append(row.cells.get("alloy") or f"line {row.line}")
        for subject, names in unused.items():
            cause = f"no test or map is of these, so they are not used: {listed(dict.fromkeys(names))}"
            notify(subject, cause, "If one should be, spell its name alike in both places")


def _assume_usual_tests(aligned: Aligned) -> None:
    """Give "tension" or a title's room temperature or rate, if a table states it, to the tables that state none."""
    results = frozenset(aligned.meanings("measured"))
    for name in (_MODE, _TEMPERATURE, _RATE):
        stating = [row for row in aligned.rows if name in row.keys]
        usual = _usual_value(name, stating, aligned)
        properties = frozenset().union(*{row.stated for row in stating}) & results
        unstated = [row for row in aligned.rows if usual and name not in row.stated and row.keys.keys() & properties]
        for row in unstated:
            row.cells[name], row.keys[name] = usual
            row.stated |= {name}
        for subject in dict.fromkeys(row.place.name for row in unstated):
            notify(subject, f"it states no {aligned.columns[name].heading!r}, so that is taken to be {usual[0]}")


def _usual_value(name: str, stating: Sequence[Row], aligned: Aligned) -> tuple[str, ...]:
    """Give the cell and the key of a setting's usual value, if it has one."""
    if name == _MODE and stating:
        return "tension", "tension"
    keys = {row.keys[name] for row in stating}
    only_a_title = len(keys) == 1 and aligned.columns[name].inferred and (name == _RATE or keys == {"25"})
    return (stating[0].cells[name], *keys) if only_a_title else ()
