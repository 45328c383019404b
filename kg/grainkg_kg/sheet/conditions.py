"""Which rows are one material: the same alloy after the same treatment."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed

_SAME_PCT, _SAME_SHARE = 0.03, 0.05  # two analyses of one alloy differ by less than their sum
_NAMED_SLACK = 4  # alloys of one name must differ by this many times more
_FEW = 1000  # rows


@dataclass(frozen=True)
class Rows:
    """What the sheet says of each row, as text with "" for nothing."""

    unit: pd.Series  # the map or specimen that the row is about; never blank
    name: pd.Series  # a specimen's name, which several maps may share
    stated: pd.Series
    alloy: pd.Series
    alloy_is_named: pd.Series
    composition: pd.DataFrame
    treatment: pd.Series
    results: pd.Series


def as_text(table: pd.DataFrame) -> pd.Series:
    """Equal for equal rows, and "" for a blank one."""
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    texts = [repr(row) if any(cell is not None for cell in row) else "" for row in rows]
    return pd.Series(texts, table.index, dtype="str")


def numbered(names: pd.Series, keys: pd.Series) -> pd.Series:
    """The names, with a number where one name stands for a second or later key."""
    seen: dict[str, dict[object, int]] = {}
    result = []
    for name, key in zip(names.tolist(), keys.tolist(), strict=True):
        number = (own := seen.setdefault(name, {})).setdefault(key, len(own) + 1)
        result.append(name if number == 1 else f"{name} #{number}")
    return pd.Series(result, names.index, dtype="str")


def conditions(rows: Rows, treatment_names: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Each row's condition, whether the sheet names it, and whether the sheet says that its rows belong together."""
    stated = rows.stated.replace("", None).groupby(rows.unit)
    if len(clash := stated.nunique().loc[lambda count: count > 1]):
        names = listed(stated.get_group(clash.index[0]).dropna().unique())
        raise GrainKGError(f"the sheet puts the sample {clash.index[0]!r} in several conditions: {names}")
    said = rows.alloy + as_text(rows.composition.where(rows.composition > 0)), rows.treatment
    alloy, treatment = (_gathered(own, rows.unit) for own in said)
    condition = _leading(rows.stated, rows.unit)

    # Maps of one specimen are sisters, unless its name was used again for another material.
    called = _gathered(rows.name, rows.unit)
    material = as_text(pd.concat([or_only(own, called) for own in (alloy, treatment, condition)], axis=1))
    specimen = (called + material).where(called != "", rows.unit)
    sisters = rows.unit.groupby(specimen).transform("nunique") > 1
    alloy, treatment, results = (_gathered(own, specimen) for own in (*said, rows.results))
    condition = _leading(condition, specimen)

    kind = alloy + "\n" + treatment.mask(treatment == "", results.mask(results == "", specimen))
    first = rows.unit.mask(sisters, rows.name.where(rows.name != "", rows.unit)).groupby(kind).transform("first")
    given = condition != ""
    if not given.any():
        return numbered(first, kind), given, sisters
    titles, parts = _split(rows, condition, specimen, treatment, treatment_names)
    first = first.mask(first.isin(titles[given]), first + " (sample)")
    return numbered(titles.where(given, first), parts.where(given, kind)), given, given | sisters


def _split(
    rows: Rows, condition: pd.Series, specimen: pd.Series, treatment: pd.Series, treatment_names: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """A name such as "as-rolled" or "T6" is one condition for each alloy. Returns names, and keys of the parts."""
    named = or_only(_gathered(rows.alloy.where(rows.alloy_is_named, ""), specimen), condition)
    alloy = condition + "\n" + named
    amounts = rows.composition.groupby(specimen).transform("max") if rows.composition.size else rows.composition
    alloy += "\n" + or_only(_alike(amounts, alloy, named != ""), alloy)
    part = alloy + "\n" + or_only(treatment, alloy)
    # The very same results are one test, whatever else differs.
    outcome = _gathered(rows.results, part)
    part = part.mask(outcome != "", part.groupby(condition + "\n" + outcome).transform("first"))
    alloy = _leading(alloy, part)
    before = _leading(rows.alloy, part).where(alloy.groupby(condition).transform("nunique") > 1, "")
    after = _leading(treatment_names, part).where(part.groupby(alloy).transform("nunique") > 1, "")
    return (before + " " + condition + " " + after).str.strip(), part


def _alike(composition: pd.DataFrame, group: pd.Series, named: pd.Series) -> pd.Series:
    """Within a group, the same text for compositions that do not differ materially, and "" for none."""
    amounts, result = composition.to_numpy(), np.full(len(group), "", object)
    for places in group.groupby(group).indices.values():
        rows = np.asarray(places)
        slack = _NAMED_SLACK if named.iloc[rows[0]] else 1
        rows = rows[amounts[rows].any(axis=1)]
        around = _candidates(amounts[rows], slack)
        for place, row in enumerate(rows.tolist()):
            if not result[row]:
                candidates = rows[around(place)]
                first, others = amounts[row], amounts[candidates]
                near = abs(others - first) <= slack * (_SAME_PCT + _SAME_SHARE * np.maximum(others, first))
                result[candidates[near.all(axis=1) & (result[candidates] == "")]] = result[row] = str(row)
    return pd.Series(result, group.index, dtype="str")


def _candidates(amounts: Array, slack: float) -> Callable[[int], list[int] | slice]:
    """For a row, those that may be alike. Among thousands, comparing each with all would take minutes."""
    if len(amounts) <= _FEW:
        return lambda _: slice(None)
    from scipy.spatial import KDTree

    points = np.log(_SAME_PCT + _SAME_SHARE * np.nan_to_num(amounts).clip(0))  # where the tolerance is one distance
    tree, reach = KDTree(points), 1e-9 - np.log(1 - slack * _SAME_SHARE)
    return lambda place: list(tree.query_ball_point(points[place], reach, p=np.inf))


def _gathered(texts: pd.Series, group: pd.Series) -> pd.Series:
    """For each row, a key for all that the rows of its group say, or "". It is short, since every row repeats it."""
    found: dict[str, set[str]] = {}
    for key, text in zip(group.tolist(), texts.tolist(), strict=True):
        found.setdefault(key, set()).update(text.split("\t") if text else ())
    said = {key: "\t".join(sorted(own)).encode() for key, own in found.items()}
    return group.map({key: hashlib.sha256(own).hexdigest() if own else "" for key, own in said.items()}).astype("str")


def _leading(texts: pd.Series, group: pd.Series) -> pd.Series:
    """For each row, the first text in its group."""
    return texts.replace("", None).groupby(group).transform("first").fillna("").astype("str")


def or_only(texts: pd.Series, group: pd.Series) -> pd.Series:
    """A blank takes its group's text, if the group has just one."""
    given = texts.replace("", None).groupby(group)
    return texts.mask((texts == "") & (given.transform("nunique") == 1), given.transform("first"))
