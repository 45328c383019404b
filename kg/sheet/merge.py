"""Several sheets as one."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from kg.arrays import Array
from kg.readers.headings import parse_heading
from kg.sheet.conditions import as_text
from kg.sheet.elements import element_of
from kg.sheet.roles import Role
from kg.sheet.sheet import Joined, Sheet, row_keys
from kg.sheet.units import shown, standard

_TELLS_TESTS_APART = re.compile(r"replicate|repeat|specimen|batch|run|doi|ref|source", re.IGNORECASE)


def merge_sheets(sheets: Sequence[pd.DataFrame], samples: list[str], overrides: Mapping[str, Role]) -> Sheet:
    """Oldest first. What a newer sheet says of a sample and test replaces what an older one said in the same columns.

    Nothing else is lost, so a second batch of samples or a second kind of test simply adds to the study.
    """
    merged = Sheet(sheets[0] if sheets else pd.DataFrame(), samples, overrides)
    for cells in sheets[1:]:
        old, new, roles = _in_common_columns(merged, Sheet(cells, samples, overrides))
        both = Joined(pd.concat([old, new], ignore_index=True).fillna("").astype("str"), samples, roles)
        merged = Sheet(_overlay(both, len(old), set(old.columns), set(new.columns)), samples, roles)
    return merged


def _in_common_columns(older: Sheet, newer: Sheet) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Role]]:
    """The cells of both under the older sheet's headings, and the roles that each sheet gave its columns."""
    convert = older.written_unit != newer.written_unit and all(_elements(own) for own in (older, newer))
    (old, old_roles), (new, new_roles) = (_restated(own, convert) for own in (older, newer))
    spelled = {_meaning(older, name): name for name in reversed(older.roles) if name in old}
    for name in [name for name in newer.roles if name in new]:
        same = name if name in old else spelled.get(_meaning(newer, name), name)
        if same != name and same in new:
            continue
        if same in older.units and older.units[same] != newer.units[name] and newer.roles[name] != "composition":
            old[same], new[name] = _with_units(older, same), _with_units(newer, name)
        new, new_roles[same] = new.rename(columns={name: same}), new_roles.pop(name)
    # A column that is still empty has only a guess for its role.
    return old, new, old_roles | new_roles | {name: old_roles[name] for name in old.columns if old[name].ne("").any()}


def _elements(sheet: Sheet) -> list[str]:
    return [name for name in sheet.columns("composition") if element_of(name)]


def _restated(sheet: Sheet, convert: bool) -> tuple[pd.DataFrame, dict[str, Role]]:
    """If one sheet is in at% and the other in wt%, each gives its elements in the unit that it was converted to."""
    cells, roles = sheet.cells.copy(), dict(sheet.roles)
    if convert:
        amounts = sheet.composition.add_suffix(f" ({shown(sheet.composition_unit)})")
        texts = amounts.map(lambda amount: f"{amount:.10g}" if amount else "")
        cells = pd.concat([cells.drop(columns=_elements(sheet)), texts], axis=1)
        roles = {name: roles.get(name, "composition") for name in cells.columns}
    return cells, roles


def _meaning(sheet: Sheet, name: str) -> tuple[object, ...]:
    role = sheet.roles[name]
    if role in ("processing", "microstructure", "test", "composition"):
        return role, sheet.input_name(name), sheet.units[name] == "ppm"
    if role in ("alloy", "condition") or (role == "sample" and sheet.columns(role) == [name]):
        return (role,)
    return parse_heading(name).quantity, standard(sheet.units[name] or parse_heading(name).unit)


def _with_units(sheet: Sheet, name: str) -> pd.Series:
    """Cells that keep their meaning under a heading with another unit."""
    values, unit = sheet.values[name], sheet.units[name]
    if values.dtype != float or unit in ("", "deg"):
        return sheet.cells[name]
    return values.map(lambda value: f"{value:.12g} {shown(unit)}").where(values.notna(), "").astype("str")


def _overlay(both: Joined, count: int, in_older: set[str], in_newer: set[str]) -> pd.DataFrame:
    """`both` has the `count` older rows and then the newer ones."""
    cells, is_new = both.cells.copy(), pd.Series(both.cells.index >= count)
    key = both.sample.mask(both.sample == "", row_keys(both.identity))

    def said(column: pd.Series, rows: pd.Series, by: pd.Series) -> pd.Series:
        given = rows & (column != "") & (key != "")
        return by.map(column[given].groupby(by[given]).first()).astype("str").fillna("")

    tests = both.inputs("test")
    for name in set(both.columns("test")) - in_newer:  # a newer sheet that names no test means the sample's only one
        own = both.input_name(name)
        only = is_new & (key != "") & (tests[own].groupby(key).transform("nunique") == 1)
        cells[name] = cells[name].mask(only, said(cells[name], ~is_new, key))
        tests[own] = tests[own].mask(only, tests[own].groupby(key).transform("first"))
    apart = [name for name in both.columns("label") if name in in_older & in_newer and _TELLS_TESTS_APART.match(name)]
    test = key + "\n" + as_text(tests) + as_text(both.values[apart])

    superseded = ~is_new & (key != "") & key.isin(key[is_new])
    for name, role in both.roles.items():
        if role == "measured":
            cells[name] = cells[name].mask(superseded & (said(cells[name], is_new, test) != ""), "")
        elif role == "test" or name in apart:
            continue
        elif name in in_newer:
            fresh = said(cells[name], is_new, key)
            whole = role == "composition" and key.isin(key[is_new & cells[both.columns(role)].ne("").any(axis=1)])
            cells[name] = cells[name].mask(superseded & ((fresh != "") | whole), fresh)
        else:
            cells[name] = cells[name].mask(is_new, said(cells[name], ~is_new, key))
    kept = cells[both.columns("measured")].ne("").any(axis=1) | ~superseded
    if pairs := _repeated(both, is_new, key == "", in_older & in_newer, apart):
        old, new = (list(rows) for rows in zip(*pairs, strict=True))
        kept.iloc[new] = False
        earlier, later = both.cells.iloc[old], both.cells.iloc[new].set_axis(old)
        cells.update(later.mask(later == "", earlier)[later.ne(earlier).any(axis=1)])
    return cells[kept]


def _repeated(
    both: Joined, is_new: pd.Series, unnamed: pd.Series, shared: set[str], apart: list[str]
) -> list[tuple[int, int]]:
    """Pairs of an older and a newer row that name no sample, and are one test: no value of theirs disagrees.

    Each row is paired at most once, so replicates with equal results are all kept.
    """
    describing = both.columns("alloy", "condition", "processing", "microstructure", "test")
    inputs = both.inputs("processing", "microstructure", "test")
    table = pd.DataFrame({name: inputs.get(both.input_name(name), both.values[name]) for name in describing})
    alloy = as_text(both.composition.round(6))
    common = alloy + as_text(table.reindex(alloy.index, columns=[name for name in describing if name in shared]))
    common += as_text(both.values[apart])
    whole = pd.factorize(as_text(table.reindex(alloy.index)))[0]
    results, newer = both.values[both.columns("measured")].to_numpy(float), is_new.to_numpy()
    pairs: list[tuple[int, int]] = []
    for places in common.where(unnamed).groupby(common.where(unnamed)).indices.values():
        rows = np.asarray(places)
        pairs += _paired(rows[~newer[rows]], rows[newer[rows]], results, whole)
    return pairs


def _paired(old: Array, new: Array, results: Array, whole: Array) -> Iterator[tuple[int, int]]:
    """Those that agree in most results first, then in order. One older row is compared at a time, to spare memory."""
    waiting = sorted((-int(np.sum(~np.isnan(results[row]))), row) for row in old.tolist())
    free = results[new].T.copy()
    untaken, described = np.ones(len(new), bool), whole[new]
    while waiting and untaken.any():
        hoped, row = heapq.heappop(waiting)
        own = results[row][:, None]
        agreeing = (free == own).sum(axis=0)
        possible = untaken & ~((free < own) | (free > own)).any(axis=0) & ((agreeing > 0) | (described == whole[row]))
        best = np.where(possible, agreeing, -1).argmax()
        if possible[best] and agreeing[best] < -hoped:  # another row may agree with it in more
            heapq.heappush(waiting, (-int(agreeing[best]), row))
        elif possible[best]:
            untaken[best] = False
            yield row, int(new[best])
