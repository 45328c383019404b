"""Predictions for maps, as those of their conditions."""

from collections.abc import Collection

import pandas as pd

from grainkg_kg.sheet.sheet import Sheet
from grainkg_learning.model import Card


def by_condition(
    predictions: pd.DataFrame, card: Card, sheet: Sheet | None, left_out: Collection[str] = ()
) -> pd.DataFrame:
    """Give the maps of a condition the mean of their predictions. Each keeps its own as `map_value`.

    Maps that are `left_out`, such as copies, get their condition's value and add nothing to it.
    """
    names = {} if sheet is None else dict(zip(sheet.specimen.tolist(), sheet.condition.tolist(), strict=True))
    table = predictions.copy()
    table.insert(1, "condition", table["sample"].map(names).astype(object))
    if "direction" not in table:
        table.insert(2, "direction", _only_direction(card, sheet))
    is_map = table["sample"].isin([] if sheet is None else list(sheet.condition_of))
    tests = [own.name for own in card.inputs if own.role in ("test", "load")]
    row = pd.Series(table.index.astype(str), table.index)
    keys = [row.mask(is_map, ""), table["condition"], table["target"], *(table[name] for name in tests)]
    counted = table["value"].mask(table["sample"].isin(list(left_out))).groupby(keys, dropna=False)
    table.insert(
        list(table).index("outside"), "maps", counted.transform("count").where(is_map, int(card.basis is None))
    )
    table.insert(list(table).index("maps"), "map_value", table["value"])
    table["value"] = counted.transform("mean").fillna(table["value"])
    for target, rows in table.groupby("target"):
        table.loc[rows.index, ["low", "high"]] = card.intervals[str(target)].around(rows["value"].to_numpy()).T
    return table


def _only_direction(card: Card, sheet: Sheet | None) -> str | None:
    """Give the one direction that the targets were measured in. An Erichsen value has none."""
    if sheet is None:
        return None
    tests = sheet.measurements.table
    directions = tests["direction"][tests["property"].isin(list(map(sheet.column_meant, card.targets)))].unique()
    basis = card.basis or card.composition
    return str(directions[0]) if basis and list(directions) == [basis.fixed.get("direction")] else None
