"""Keys that tell which rows of a table are alike, and filling them in within groups. "" stands for no value."""

import hashlib
from collections.abc import Callable

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array

_SAME_PCT, _SAME_SHARE = 0.03, 0.05  # two analyses of one alloy differ by less than their sum
_NAMED_SLACK = 4  # alloys of one name must differ by this many times more
_FEW = 1000  # rows


def row_keys(table: pd.DataFrame) -> pd.Series:
    """Return a key for each row, which is equal for equal rows and "" for a blank one."""
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    texts = [repr(row) if any(cell is not None for cell in row) else "" for row in rows]
    return pd.Series(texts, table.index, dtype="str")


def number_duplicates(names: pd.Series, keys: pd.Series) -> pd.Series:
    """Add "#2", "#3" and so on to a name where it stands for a second or later key."""
    seen: dict[str, dict[object, int]] = {}
    unique = []
    for name, key in zip(names.tolist(), keys.tolist(), strict=True):
        numbers = seen.setdefault(name, {})
        number = numbers.setdefault(key, len(numbers) + 1)
        unique.append(name if number == 1 else f"{name} #{number}")
    return pd.Series(unique, names.index, dtype="str")


def composition_keys(composition: pd.DataFrame, group: pd.Series, named: pd.Series) -> pd.Series:
    """Give one key to the rows of a group whose compositions do not differ materially, and "" to rows with none.

    `named` marks the rows that name their alloy, which are allowed to differ more.
    """
    amounts, keys = composition.to_numpy(), np.full(len(group), "", object)
    for places in group.groupby(group).indices.values():
        rows = np.asarray(places)
        slack = _NAMED_SLACK if named.iloc[rows[0]] else 1
        rows = rows[amounts[rows].any(axis=1)]
        candidates_for = _candidates(amounts[rows], slack)
        for place, row in enumerate(rows.tolist()):
            if not keys[row]:
                candidates = rows[candidates_for(place)]
                first, others = amounts[row], amounts[candidates]
                near = abs(others - first) <= slack * (_SAME_PCT + _SAME_SHARE * np.maximum(others, first))
                keys[candidates[near.all(axis=1) & (keys[candidates] == "")]] = keys[row] = str(row)
    return pd.Series(keys, group.index, dtype="str")


def _candidates(amounts: Array, slack: float) -> Callable[[int], list[int] | slice]:
    """Return a function that lists the rows which may be like a given one. All pairs would take minutes."""
    if len(amounts) <= _FEW:
        return lambda _: slice(None)
    from scipy.spatial import KDTree

    points = np.log(_SAME_PCT + _SAME_SHARE * np.nan_to_num(amounts).clip(0))  # where the tolerance is one distance
    tree, radius = KDTree(points), 1e-9 - np.log(1 - slack * _SAME_SHARE)
    return lambda place: list(tree.query_ball_point(points[place], radius, p=np.inf))


def group_key(texts: pd.Series, group: pd.Series) -> pd.Series:
    """Give each row a hash of all the texts of its group, or "" if that has none."""
    members: dict[str, set[str]] = {}
    for key, text in zip(group.tolist(), texts.tolist(), strict=True):
        members.setdefault(key, set()).update(text.split("\t") if text else ())
    joined = {key: "\t".join(sorted(parts)).encode() for key, parts in members.items()}
    hashes = {key: hashlib.sha256(text).hexdigest() if text else "" for key, text in joined.items()}
    return group.map(hashes).astype("str")


def first_in_group(texts: pd.Series, group: pd.Series) -> pd.Series:
    """Give each row the first text of its group."""
    return texts.replace("", None).groupby(group).transform("first").fillna("").astype("str")


def fill_if_unique(texts: pd.Series, group: pd.Series) -> pd.Series:
    """Fill each blank with its group's text, if the group has just one."""
    given = texts.replace("", None).groupby(group)
    return texts.mask((texts == "") & (given.transform("nunique") == 1), given.transform("first"))
