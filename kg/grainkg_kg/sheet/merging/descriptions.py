"""The properties of a whole condition and of a single row, as plain values for the graph."""

from collections import defaultdict
from typing import Any

import pandas as pd

from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.tables.roles import is_comment, is_replicate


def condition_properties(sheet: Sheet) -> dict[str, dict[str, Any]]:
    """Give each condition its processing, its microstructure and the labels that all its rows share."""
    properties: dict[str, dict[str, Any]] = defaultdict(dict)
    for column in sheet.columns("processing", "microstructure", "label"):
        role = sheet.roles[column]
        if role == "label" and (is_comment(column) or is_replicate(column)):
            continue
        values = sheet.values[column] if role == "label" else sheet.standardised(column)
        groups = values.groupby(sheet.condition, sort=False)
        shared = groups.first().where(groups.nunique() == 1)
        if role == "microstructure" and values.dtype == float:  # each map may have its own grain size
            shared = shared.fillna(groups.mean())
        if role == "label":
            # A label is not shared if some like rows of the same table leave it blank.
            filled_share = values.notna().groupby([sheet.condition, sheet.origins["table"], sheet.has_result]).mean()
            shared = shared.mask(filled_share.between(0, 1, "neither").groupby(level=0).any())
        for condition, value in shared.dropna().to_dict().items():
            properties[str(condition)][sheet.input_name(column)] = value
    return properties


def row_labels(sheet: Sheet, by_condition: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Give each row its comment, and those of its labels that are not its whole condition's."""
    names = [name for name in sheet.columns("label") if not (is_comment(name) or is_replicate(name))]
    labels = sheet.values[names].rename(columns=sheet.input_name).assign(comment=sheet.comment.replace("", None))
    return [
        {name: value for name, value in row.items() if name not in by_condition.get(condition, ())}
        for row, condition in zip(non_blank_cells(labels), sheet.condition.tolist(), strict=True)
    ]


def non_blank_cells(table: pd.DataFrame) -> list[dict[str, Any]]:
    """List each row as Python values, without its blanks."""
    rows: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for name, column in table.reset_index(drop=True).items():
        known = column.dropna()
        for place, value in zip(known.index.tolist(), known.tolist(), strict=True):
            rows[place][str(name)] = value
    return rows
