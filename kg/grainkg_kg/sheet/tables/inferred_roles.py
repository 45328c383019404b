"""Inferring the roles that headings leave open, from how a column's values vary over the table."""

import re
from collections.abc import Collection

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.tables.grouping import row_keys
from grainkg_kg.sheet.tables.roles import Role, is_replicate, recognised_role
from grainkg_kg.sheet.vocabulary.names import ORDINAL
from grainkg_kg.sheet.vocabulary.units import standard_unit
from grainkg_kg.sheet.vocabulary.words import DIRECTION

_SCATTER = 0.1  # replicates of a strength, or a specimen's dimensions, span less than this share of their mean
_MATERIAL: tuple[Role, ...] = ("alloy", "condition", "composition", "processing")


def infer_specimen_roles(table: Columns) -> dict[str, Role]:
    """Correct the role of a `sample` or `specimen` column whose names come again for other materials.

    It cannot be naming maps. Numbers such as 1, 2, 3 count replicates, and other names are of alloys or conditions.
    """
    material = row_keys(table.cells[table.columns(*_MATERIAL)].replace("", None).ffill())
    roles: dict[str, Role] = {}
    for name in set(table.columns("sample")) - set(table.file_columns):
        names = table.cells[name][table.cells[name] != ""]
        reused = material[names.index].groupby(names).nunique() > 1
        ordinal = bool(names.str.fullmatch(ORDINAL).all())
        fewest_reused = 1 if names.str.isdecimal().all() else 2
        if table.file_columns or 2 * reused.sum() < len(reused) or reused.sum() < fewest_reused:
            continue
        has_alloy = bool(table.columns("alloy", "composition", "condition"))
        if ordinal and (has_alloy or "specimen" in name.lower()):
            roles[name] = "label"
        else:
            roles[name] = "processing" if has_alloy else "alloy"
    return roles


def split_directions_from_names(table: Columns) -> pd.DataFrame | None:
    """Give the cells with a column of directions, if they have none and the specimens are called RD1, TD2 and so on."""
    if not table.has_input("direction"):
        for name in filter(is_replicate, table.roles):
            directions = table.cells[name].str.upper().str.extract(r"^([RTNED]D|45°?(?=[-_ ]))[-_ ]?\d{1,2}$")[0]
            if directions.notna().any() and (directions.notna() | (table.cells[name] == "")).all():
                numbers = table.cells[name].str.extract(r"(\d{1,2})$")[0].fillna("")
                return table.cells.assign(**{name: numbers, DIRECTION: directions.fillna("")})
    return None


def infer_settings(table: Columns, settled: Collection[str]) -> dict[str, Role]:
    """Find the columns that were set and not measured, though no heading says so, and return their roles.

    A setting has the role `test` if it varies within a sample or a named condition, and otherwise `processing`.
    A `processing` column that describes the test gets `test` too. The `settled` columns are left alone.
    """
    undecided = [
        name
        for name in table.columns("measured", "label")
        if name not in settled
        and table.cells[name].ne("").any()
        and not recognised_role(name, table.cells[name], table.numbers[name])
    ]
    results = [name for name in table.columns("measured") if name not in undecided]
    if not results and table.columns("composition"):  # sums such as Nb + Ta, and rare earths
        amounts = [
            name for name in undecided if standard_unit(table.units[name]) in ("wt_pct", "at_pct") or "+" in name
        ]
        if set(table.columns("measured")) <= set(amounts):
            return {name: "processing" for name in amounts if table.roles[name] == "measured"}
    groups = _replicate_groups(table)
    if not results:  # the last column of numbers that does not look chosen must be one
        numbers = [name for name in undecided if table.roles[name] == "measured"]
        results = [name for name in numbers if not _Variation(table, name, groups).is_designed][-1:] or numbers[-1:]
    if not results:
        return {}
    groups = groups.where(row_keys(table.values[results]).replace("", None).groupby(groups).transform("nunique") > 1)
    settings = [name for name in undecided if name not in results and _is_setting(table, name, groups, results)]
    treatments = [name for name in table.columns("processing") if name not in settled]
    roles: dict[str, Role] = {name: "test" for name in treatments if _is_test_setting(table, name)}
    return roles | {
        name: "test" if _varies_within(table, name, "sample", "condition") else "processing" for name in settings
    }


def _replicate_groups(table: Columns) -> pd.Series:
    """Give the same key to rows that would be averaged, were no other column to tell them apart."""
    names = table.columns(*_MATERIAL, "microstructure", "test")
    if not table.columns("condition", "processing"):
        names += [name for name in table.columns("sample") if "specimen" not in name.lower()]
    return row_keys(table.values[names])


class _Variation:
    """How a column varies within the groups of rows that are otherwise alike."""

    def __init__(self, table: Columns, name: str, groups: pd.Series) -> None:
        self.values = values = table.values[name].dropna()
        keys = groups[values.index]
        sets = values.groupby(keys).agg(frozenset) if keys.duplicated().any() else pd.Series([], dtype=object)
        varied = [levels for levels in sets.tolist() if len(levels) > 1]
        self.varied_groups = len(varied)
        self.recurs = 2 * values.nunique() <= len(values)
        # An experiment is run at the same few levels again and again, and they are round numbers.
        levels_recur = (
            self.varied_groups > 1 and 2 * pd.Series(varied).duplicated(keep=False).sum() > self.varied_groups
        )
        is_round = values.dtype == float and bool((values % 5 == 0).all())
        is_slight = values.dtype == float and not _is_wide(values, keys, _SCATTER / 2)
        self.is_designed = bool(self.varied_groups and ((levels_recur and not is_slight) or is_round))
        self.is_wide = values.dtype == float and _is_wide(values, keys)


def _is_wide(values: pd.Series, keys: pd.Series, share: float = _SCATTER) -> bool:
    """Tell whether the median range within a group is more than this share of the group's mean."""
    grouped = values.groupby(keys)
    spans = ((grouped.max() - grouped.min()) / grouped.mean().abs())[grouped.count() > 1]
    return bool(spans.median() > share)


def _is_setting(table: Columns, name: str, groups: pd.Series, results: list[str]) -> bool:
    """Tell whether a column was chosen by the experimenter. Rows with one key in `groups` are otherwise alike."""
    variation, order = _Variation(table, name, groups), list(table.roles)
    is_text = table.roles[name] == "label"
    if is_text:
        words = variation.values.astype("str")
        filled = len(words) >= table.values[results].notna().any(axis=1).sum() / 2
        is_category = words.duplicated().any() or not words.str.contains(r"\d{2}|^\D{0,2}\d$").any()
        if not (filled and is_category and words.str.len().max() <= 40):  # free text, or a name for each row
            return False
    comes_first = order.index(name) < min(map(order.index, results))
    if not variation.varied_groups:
        inputs = table.columns("composition", "processing", "test")
        among_inputs = any(order.index(other) > order.index(name) for other in inputs)
        return not is_text and comes_first and (among_inputs or variation.recurs or _has_unit_of_setting(table, name))
    if variation.is_designed and (comes_first or is_text or variation.is_wide):
        return True
    strengths = [result for result in results if standard_unit(table.units[result]) in ("MPa", "HV")]
    strengths_differ = any(_is_wide(table.values[result], groups) for result in strengths)
    if _has_replicate_numbers(table, groups):  # trust that, unless the strengths are far apart
        return strengths_differ and variation.is_wide and comes_first
    return (
        is_text
        or _has_unit_of_setting(table, name)
        or (variation.is_wide and comes_first)
        or (strengths_differ and (variation.is_wide or comes_first))
    )


def _has_unit_of_setting(table: Columns, name: str) -> bool:
    """Tell whether a column is a temperature, time or rate, which are chosen far more often than measured."""
    unit = standard_unit(table.units[name])
    return unit in ("C", "h", "per_s", "rpm") or bool(re.search(r"/(s|min|h)$", unit))


def _has_replicate_numbers(table: Columns, groups: pd.Series) -> bool:
    """Tell whether a column counts the rows of each group anew, by which the user marks them as replicates."""
    columns = [table.cells[name] for name in table.columns("label") if is_replicate(name)]
    return any(cells.duplicated().any() and not (groups + cells).dropna().duplicated().any() for cells in columns)


def _is_test_setting(table: Columns, name: str) -> bool:
    """Tell whether a `processing` column is really a setting of the test.

    It is if it varies within a sample, or if it is a bare temperature beside that of a named step.
    """
    others = [
        other
        for other in table.columns("processing")
        if other != name and table.input_name(other).endswith("_temperature_C")
    ]
    is_bare = parse_heading(name).quantity in ("temperature", "temp", "t") and standard_unit(table.units[name]) != "h"
    has_time = "time_h" in map(table.input_name, table.columns("processing"))
    return (is_bare and bool(others) and not has_time) or _varies_within(table, name, "sample")


def _varies_within(table: Columns, name: str, *roles: Role) -> bool:
    for role in roles:
        keys = table.cells[table.columns(role, *(("alloy",) if role == "condition" else ()))]
        named = table.cells[table.columns(role)].ne("").any(axis=1)
        if named.any() and table.values[name][named].groupby(row_keys(keys[named])).nunique().max() > 1:
            return True
    return False
