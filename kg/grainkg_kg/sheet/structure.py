"""What a table's structure shows about the columns that their headings leave open."""

import re
from collections.abc import Collection

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.columns import Columns
from grainkg_kg.sheet.conditions import as_text
from grainkg_kg.sheet.roles import Role, is_replicate, recognised_role
from grainkg_kg.sheet.specimens import ORDINAL
from grainkg_kg.sheet.spread import DIRECTION
from grainkg_kg.sheet.units import standard

_SCATTER = 0.1  # replicates of a strength, or a specimen's dimensions, span less than this share of their mean
_MATERIAL: tuple[Role, ...] = ("alloy", "condition", "composition", "processing")


def roles_of_specimens(table: Columns) -> dict[str, Role]:
    """Correct the role of a `sample` or `specimen` column whose names come again for other materials.

    It cannot be naming maps. Numbers such as 1, 2, 3 count replicates, and other names are of alloys or conditions.
    """
    material = as_text(table.cells[table.columns(*_MATERIAL)].replace("", None).ffill())
    roles: dict[str, Role] = {}
    for name in set(table.columns("sample")) - set(table.file_columns):
        names = table.cells[name][table.cells[name] != ""]
        reused = material[names.index].groupby(names).nunique() > 1
        ordinal = bool(names.str.fullmatch(ORDINAL).all())
        if (
            table.file_columns
            or 2 * reused.sum() < len(reused)
            or reused.sum() < (1 if names.str.isdecimal().all() else 2)
        ):
            continue
        has_alloy = bool(table.columns("alloy", "composition", "condition"))
        if ordinal and (has_alloy or "specimen" in name.lower()):
            roles[name] = "label"
        else:
            roles[name] = "processing" if has_alloy else "alloy"
    return roles


def directions_in_names(table: Columns) -> pd.DataFrame | None:
    """Give the cells with a column of directions, if they have none and the specimens are called RD1, TD2 and so on."""
    if "direction" not in map(table.input_name, table.roles):
        for name in filter(is_replicate, table.roles):
            ways = table.cells[name].str.upper().str.extract(r"^([RTNED]D|45°?(?=[-_ ]))[-_ ]?\d{1,2}$")[0]
            if ways.notna().any() and (ways.notna() | (table.cells[name] == "")).all():
                numbers = table.cells[name].str.extract(r"(\d{1,2})$")[0].fillna("")
                return table.cells.assign(**{name: numbers, DIRECTION: ways.fillna("")})
    return None


def settings_among(table: Columns, settled: Collection[str]) -> dict[str, Role]:
    """Find the columns that were set and not measured, though no heading says so, and the treatments that are tests.

    A setting has the role `test` if it varies within a sample or a named condition, and otherwise `processing`.
    """
    open_columns = [
        name
        for name in table.columns("measured", "label")
        if name not in settled
        and table.cells[name].ne("").any()
        and not recognised_role(name, table.cells[name], table.numbers[name])
    ]
    results = [name for name in table.columns("measured") if name not in open_columns]
    if not results and table.columns("composition"):  # sums such as Nb + Ta, and rare earths
        amounts = [name for name in open_columns if standard(table.units[name]) in ("wt_pct", "at_pct") or "+" in name]
        if set(table.columns("measured")) <= set(amounts):
            return {name: "processing" for name in amounts if table.roles[name] == "measured"}
    alike = _alike_rows(table)
    if not results:  # the last column of numbers that does not look chosen must be one
        numbers = [name for name in open_columns if table.roles[name] == "measured"]
        results = [name for name in numbers if not _Variation(table, name, alike).is_designed][-1:] or numbers[-1:]
    if not results:
        return {}
    alike = alike.where(as_text(table.values[results]).replace("", None).groupby(alike).transform("nunique") > 1)
    settings = [name for name in open_columns if name not in results and _is_setting(table, name, alike, results)]
    treatments = [name for name in table.columns("processing") if name not in settled]
    roles: dict[str, Role] = {name: "test" for name in treatments if _is_of_the_test(table, name)}
    return roles | {
        name: "test" if _varies_within(table, name, "sample", "condition") else "processing" for name in settings
    }


def _alike_rows(table: Columns) -> pd.Series:
    """Give the same key to rows that would be averaged, were no other column to tell them apart."""
    names = table.columns(*_MATERIAL, "microstructure", "test")
    if not table.columns("condition", "processing"):
        names += [name for name in table.columns("sample") if "specimen" not in name.lower()]
    return as_text(table.values[names])


class _Variation:
    """How a column varies within the groups of rows that are otherwise alike."""

    def __init__(self, table: Columns, name: str, alike: pd.Series) -> None:
        self.values = values = table.values[name].dropna()
        keys = alike[values.index]
        sets = values.groupby(keys).agg(frozenset) if keys.duplicated().any() else pd.Series([], dtype=object)
        varied = [levels for levels in sets.tolist() if len(levels) > 1]
        self.groups = len(varied)
        self.recurs = 2 * values.nunique() <= len(values)
        # An experiment is run at the same few levels again and again, and they are round numbers.
        again = self.groups > 1 and 2 * pd.Series(varied).duplicated(keep=False).sum() > self.groups
        is_round = values.dtype == float and bool((values % 5 == 0).all())
        is_slight = values.dtype == float and not _is_wide(values, keys, _SCATTER / 2)
        self.is_designed = bool(self.groups and ((again and not is_slight) or is_round))
        self.is_wide = values.dtype == float and _is_wide(values, keys)


def _is_wide(values: pd.Series, keys: pd.Series, share: float = _SCATTER) -> bool:
    groups = values.groupby(keys)
    spans = ((groups.max() - groups.min()) / groups.mean().abs())[groups.count() > 1]
    return bool(spans.median() > share)


def _is_setting(table: Columns, name: str, alike: pd.Series, results: list[str]) -> bool:
    variation, order = _Variation(table, name, alike), list(table.roles)
    is_text = table.roles[name] == "label"
    if is_text:
        words = variation.values.astype("str")
        filled = len(words) >= table.values[results].notna().any(axis=1).sum() / 2
        is_kind = words.duplicated().any() or not words.str.contains(r"\d{2}|^\D{0,2}\d$").any()
        if not (filled and is_kind and words.str.len().max() <= 40):  # free text, or a name for each row
            return False
    comes_first = order.index(name) < min(map(order.index, results))
    if not variation.groups:
        inputs = table.columns("composition", "processing", "test")
        among_inputs = any(order.index(other) > order.index(name) for other in inputs)
        return not is_text and comes_first and (among_inputs or variation.recurs or _is_set_by_unit(table, name))
    if variation.is_designed and (comes_first or is_text or variation.is_wide):
        return True
    strengths = [result for result in results if standard(table.units[result]) in ("MPa", "HV")]
    unlike = any(_is_wide(table.values[result], alike) for result in strengths)
    if _numbers_replicates(table, alike):  # which is believed unless the results are far from being replicates
        return unlike and variation.is_wide and comes_first
    return (
        is_text
        or _is_set_by_unit(table, name)
        or (variation.is_wide and comes_first)
        or (unlike and (variation.is_wide or comes_first))
    )


def _is_set_by_unit(table: Columns, name: str) -> bool:
    """Temperatures, times and rates are chosen far more often than they are found."""
    unit = standard(table.units[name])
    return unit in ("C", "h", "per_s", "rpm") or bool(re.search(r"/(s|min|h)$", unit))


def _numbers_replicates(table: Columns, alike: pd.Series) -> bool:
    """Whether a column counts the rows of each group anew, which is the user's word that they are replicates."""
    columns = [table.cells[name] for name in table.columns("label") if is_replicate(name)]
    return any(cells.duplicated().any() and not (alike + cells).dropna().duplicated().any() for cells in columns)


def _is_of_the_test(table: Columns, name: str) -> bool:
    """A sample has one treatment, and a bare temperature beside that of a named step is the test's."""
    others = [
        other
        for other in table.columns("processing")
        if other != name and table.input_name(other).endswith("_temperature_C")
    ]
    is_bare = parse_heading(name).quantity in ("temperature", "temp", "t") and standard(table.units[name]) != "h"
    has_time = "time_h" in map(table.input_name, table.columns("processing"))
    return (is_bare and bool(others) and not has_time) or _varies_within(table, name, "sample")


def _varies_within(table: Columns, name: str, *roles: Role) -> bool:
    for role in roles:
        keys = table.cells[table.columns(role, *(("alloy",) if role == "condition" else ()))]
        named = table.cells[table.columns(role)].ne("").any(axis=1)
        if named.any() and table.values[name][named].groupby(as_text(keys[named])).nunique().max() > 1:
            return True
    return False
