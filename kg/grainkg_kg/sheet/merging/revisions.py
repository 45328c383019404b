"""Telling whether one workbook is another one edited, or a different set of tests."""

from collections import Counter
from typing import NamedTuple

from grainkg_kg.sheet.tables.roles import is_replicate
from grainkg_kg.sheet.tables.table import FILE, SPECIMEN, Workbook

BATCH = "label batch"

_Test = frozenset[tuple[str, str]]  # the meaning and key of each column that describes it
_Results = Counter[tuple[_Test, str]]


class Overlap(NamedTuple):
    """How much of the smaller workbook the other has too, as shares of its rows and of its results.

    `changed` counts the old results for which the new workbook has another, and `gone` those for which it has none.
    """

    rows: float
    results: float
    rounded: float  # the results, allowing for fewer digits
    numbers: float  # the results, whatever rows they are in
    changed: int
    gone: int
    names_samples: bool

    @property
    def is_edit(self) -> bool:
        """Tell whether a file that took the old one's place can be trusted to be that file, edited."""
        few = self.changed in (1, 2) and not self.gone
        same_tests = self.results >= 0.25 or few or (self.names_samples and self.changed > self.gone)
        return (self.rows >= 0.5 and same_tests) or self.numbers >= 0.8

    @property
    def would_count_twice(self) -> bool:
        """Tell whether keeping both would count a test twice: once as it was, and once as it was corrected."""
        return (max(self.results, self.rounded) > 0.5 and self.changed > 0) or (
            self.numbers >= 0.9 and 0.25 <= self.results < self.numbers
        )


def measure_overlap(old: Workbook, new: Workbook) -> Overlap:
    """Measure how much two workbooks have in common."""
    old_meanings, new_meanings = (
        {column.meaning for table in book.tables for column in table.columns} for book in (old, new)
    )
    shared = (old_meanings & new_meanings) | {BATCH}
    (old_rows, old_results), (new_rows, new_results) = _contents(old, shared), _contents(new, shared)
    lost, gained = (
        Counter(test for test, _ in results.elements())
        for results in (old_results - new_results, new_results - old_results)
    )
    changed = (lost & gained).total()
    old_numbers, new_numbers = (
        Counter(number for _, number in results.elements()) for results in (old_results, new_results)
    )
    fewer = min(old_results.total(), new_results.total())
    equal_numbers = old_numbers & new_numbers
    # A few equal numbers may be chance.
    numbers_count = len(equal_numbers) > 2 and (BATCH in old_meanings) == (BATCH in new_meanings)
    tests_have_samples = all(table.with_role("sample") for table in new.tables if table.with_role("measured"))
    return Overlap(
        rows=len(old_rows & new_rows) / max(min(len(old_rows), len(new_rows)), 1),
        results=(old_results & new_results).total() / fewer if fewer else float(not old_results),
        rounded=_rounded_share(old_results, new_results),
        numbers=equal_numbers.total() / fewer if numbers_count else 0.0,
        changed=changed,
        gone=min(lost.total() - changed, (old_numbers - new_numbers).total()),
        names_samples=bool({FILE, SPECIMEN} & shared) and tests_have_samples,
    )


def _rounded_share(old: _Results, new: _Results) -> float:
    """Give the share of results that agree as whole numbers, if one workbook has only those and the other has not."""
    old_has_decimals, new_has_decimals = (any("." in number for _, number in results) for results in (old, new))
    fewer = min(old.total(), new.total())
    if old_has_decimals == new_has_decimals or fewer < 6:
        return 0.0
    old_rounded, new_rounded = (
        Counter((test, int(float(number) + 0.5)) for test, number in results.elements()) for results in (old, new)
    )
    share = (old_rounded & new_rounded).total() / fewer
    return share if share >= 0.9 else 0.0


def _contents(workbook: Workbook, meanings: set[str]) -> tuple[set[_Test], _Results]:
    """Give the tests that a workbook's rows describe in columns of these meanings, and the results of each."""
    rows: set[_Test] = set()
    results: _Results = Counter()
    for table in workbook.tables:
        describing = table.with_role("sample") or table.with_role("alloy", "condition", "processing")
        describing += table.with_role("test") + [
            column
            for column in table.with_role("label")
            if is_replicate(column.heading) or column.meaning in (BATCH, "label curve")
        ]
        columns = [(column.meaning, column.keys) for column in describing if column.meaning in meanings]
        if not table.with_role("sample", "alloy"):
            columns.append(("composition", table.compositions))
        measured = [column.keys for column in table.with_role("measured")]
        for row in range(len(table.lines)):
            rows.add(test := frozenset((meaning, keys[row]) for meaning, keys in columns if keys[row]))
            results.update([(test, keys[row]) for keys in measured if keys[row]])
    return rows, results
