"""Tables of one workbook that give the same results for the same tests: batches, summaries, or unlike tests."""

import re
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from grainkg_kg.notices import notify
from grainkg_kg.sheet.tables.table import Column, Table
from grainkg_kg.sheet.vocabulary.names import name_key

_MONTH = r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_BATCH = re.compile(
    rf"(?i)batch|\brun|series|round|repeat|re-?test|extra|additional|replicate|\brep|specimen|\bday|week|\b({_MONTH})[a-z]*\b|"
    rf"\d{{4}}-\d\d|\d\d?\.\d\d?\.\d\d|^(sheet|tabelle|feuil|data|tests?)? ?\d*$"
)

_Results = dict[tuple[object, ...], list[str]]


def resolve_repeated_tables(titled: list[tuple[str, Table]]) -> list[Table]:
    """Leave out a table that only repeats or averages another, and keep unlike tables from being averaged.

    Where two tables hold the same tests, their names may be all that says how they differ. Unless those name
    batches, they become a column: the alloy if the rows name none, and otherwise a setting of the test.
    """
    tables = [table for _, table in titled]
    if sum(bool(table.with_role("measured")) for table in tables) < 2:
        return tables
    names = [table.worksheet for table in tables]
    names = [name if names.count(name) == 1 else title or name for name, (title, _) in zip(names, titled, strict=True)]
    results = [{} if table.curves else _results_by_test(table) for table in tables]
    repeats: set[int] = set()
    for later in reversed(range(len(tables))):
        for source in range(len(tables)):
            if source != later and source not in repeats and _is_summary_of(results[later], results[source]):
                repeats.add(later)
                cause = f"its results only repeat or average those of {names[source]!r}, so they are left out"
                notify(tables[later].worksheet, cause)
                break
    tables_by_test: dict[tuple[object, ...], set[int]] = defaultdict(set)
    for number, table_results in enumerate(results):
        if number not in repeats:
            for key in table_results:
                tables_by_test[key].add(number)
    overlapping = {
        number for shared in tables_by_test.values() if len({names[n] for n in shared}) > 1 for number in shared
    }
    if len({names[number] for number in overlapping if not _BATCH.search(names[number])}) < 2:
        overlapping = set()
    return [
        _add_name_column(table, names[n]) if n in overlapping else table
        for n, table in enumerate(tables)
        if n not in repeats
    ]


def _results_by_test(table: Table) -> _Results:
    """Gather the values of each property, by the material and test that they are of."""
    describing = table.with_role("alloy", "condition", "composition", "processing", "test")
    if not table.with_role("alloy", "condition", "composition"):
        describing += table.with_role("sample")
    describing = [column for column in describing if not _is_implied_tension(column)]
    describing.sort(key=lambda column: column.meaning)
    results: _Results = defaultdict(list)
    for row, excluded in enumerate(table.excluded):
        test = tuple((column.meaning, column.keys[row]) for column in describing if column.keys[row])
        for column in table.with_role("measured"):
            if column.keys[row] and not excluded:
                results[column.meaning, *test].append(column.keys[row])
    return results


def _is_implied_tension(column: Column) -> bool:
    return column.inferred and column.role == "test" and column.keys[0] == "tension"


def _is_summary_of(summary: _Results, raw: _Results) -> bool:
    """Tell whether nearly all of one table's results are copies or means of another's, and it adds only scatter."""

    def agrees(key: tuple[object, ...]) -> bool:
        values, others = summary[key], raw[key]
        decimals = min(len(values[0].partition(".")[2]), 6)
        is_mean = (
            len(values) == 1 < len(others) and abs(float(values[0]) - fmean(map(float, others))) <= 0.51 * 10**-decimals
        )
        return is_mean or values == others

    shared = [key for key in summary if key in raw]
    only_new = {key[0] for key in summary} - {key[0] for key in shared}
    scatter = all(re.search(r"sd|std|dev|error|\bn\b", str(meaning)) for meaning in only_new)
    covered = len(shared) == sum(key[0] not in only_new for key in summary)
    return len(shared) > 2 and scatter and covered and sum(map(agrees, shared)) >= 0.8 * len(shared)


def _add_name_column(table: Table, name: str) -> Table:
    cells, keys = [name] * len(table.lines), [name_key(name, is_sample=False)] * len(table.lines)
    if table.with_role("alloy", "condition", "composition"):
        column = Column("Worksheet", "processing", "processing worksheet", "", cells, keys, inferred=True)
        cause = "another table has the same tests, so its name is taken for a setting, and the two are not averaged"
        notify(table.worksheet, cause, f"If they are replicates, call it 'batch {name}'")
    else:
        column = Column("Alloy", "alloy", "alloy", "", cells, keys)
        notify(table.worksheet, f"its rows name no alloy, so {name!r} is taken for theirs")
    return replace(table, columns=[column, *table.columns])
