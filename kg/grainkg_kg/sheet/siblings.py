"""Tables of one workbook that give the same results for the same tests: batches, summaries, or unlike tests."""

import re
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from grainkg_kg.notices import notify
from grainkg_kg.sheet.names import name_key
from grainkg_kg.sheet.table import Column, Table

_MONTH = r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_BATCH = re.compile(
    rf"(?i)batch|\brun|series|round|repeat|re-?test|extra|additional|replicate|\brep|specimen|\bday|week|\b({_MONTH})[a-z]*\b|"
    rf"\d{{4}}-\d\d|\d\d?\.\d\d?\.\d\d|^(sheet|tabelle|feuil|data|tests?)? ?\d*$"
)

_Results = dict[tuple[object, ...], list[str]]


def told_apart(titled: list[tuple[str, Table]]) -> list[Table]:
    """Leave out a table that only repeats or averages another, and keep unlike tables from being averaged.

    Where two tables hold the same tests, their names may be all that says how they differ. Unless those name
    batches, they become a column: the alloy if the rows name none, and otherwise a setting of the test.
    """
    tables = [table for _, table in titled]
    if sum(bool(table.having("measured")) for table in tables) < 2:
        return tables
    names = [table.worksheet for table in tables]
    names = [name if names.count(name) == 1 else title or name for name, (title, _) in zip(names, titled, strict=True)]
    results = [{} if table.curves else _results(table) for table in tables]
    repeats: dict[int, int] = {}
    for later in reversed(range(len(tables))):
        sources = (
            n for n in range(len(tables)) if n != later and n not in repeats and _sums_up(results[later], results[n])
        )
        if (source := next(sources, None)) is not None:
            repeats[later] = source
            notify(
                tables[later].worksheet,
                f"its results only repeat or average those of {names[source]!r}, so they are left out",
            )
    owners: dict[tuple[object, ...], set[int]] = defaultdict(set)
    for number, found in enumerate(results):
        for key in () if number in repeats else found:
            owners[key].add(number)
    rivals = {number for shared in owners.values() if len({names[n] for n in shared}) > 1 for number in shared}
    if len({names[number] for number in rivals if not _BATCH.search(names[number])}) < 2:
        rivals = set()
    return [_named(table, names[n]) if n in rivals else table for n, table in enumerate(tables) if n not in repeats]


def _results(table: Table) -> _Results:
    """Gather the values of each property, by the material and test that they are of."""
    describing = table.having("alloy", "condition", "composition", "processing", "test")
    describing += table.having("sample") if not table.having("alloy", "condition", "composition") else []
    describing = sorted(
        (
            column
            for column in describing
            if not (column.inferred and column.role == "test" and column.keys[0] == "tension")
        ),
        key=lambda column: column.meaning,
    )
    results: _Results = defaultdict(list)
    for row, excluded in enumerate(table.excluded):
        test = tuple((column.meaning, column.keys[row]) for column in describing if column.keys[row])
        for column in table.having("measured"):
            if column.keys[row] and not excluded:
                results[column.meaning, *test].append(column.keys[row])
    return results


def _sums_up(summary: _Results, raw: _Results) -> bool:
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


def _named(table: Table, name: str) -> Table:
    cells, keys = ([text] * len(table.lines) for text in (name, name_key(name, is_sample=False)))
    if table.having("alloy", "condition", "composition"):
        column = Column("Worksheet", "processing", "processing worksheet", "", cells, keys, inferred=True)
        cause = "another table has the same tests, so its name is taken for a setting, and the two are not averaged"
        notify(table.worksheet, cause, f"If they are replicates, call it 'batch {name}'")
    else:
        column = Column("Alloy", "alloy", "alloy", "", cells, keys)
        notify(table.worksheet, f"its rows name no alloy, so {name!r} is taken for theirs")
    return replace(table, columns=[column, *table.columns])
