"""Turning the cells of a table of grains, boundaries or points into columns of values."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import column_key
from grainkg_kg.formats.tables.numbers import with_decimal_points
from grainkg_kg.grains.extra_columns import as_column
from grainkg_kg.notices import notify

MAX_EXTRA_COLUMNS = 100

_MICROMETRES = {"": 1.0, "um": 1.0, "mm": 1e3, "nm": 1e-3}
_POWERS = {"x": 1, "y": 1, "z": 1, "length": 1, "diameter": 1, "perimeter": 1, "area": 2, "surface": 2, "volume": 3}
_LIKE_A_NUMBER = "(?i)[-+−–]?(?:[.,]?[0-9][0-9.,'’ \u00a0\u202f]*(?:e[-+]?[0-9]+)?|inf)"


def data_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the table without rows of dashes, and without the totals that a spreadsheet adds below."""
    cells = cells[cells.ne("").any(axis=1)]
    while len(cells) > 1 and str(cells.iloc[-1, 0]).lower().rstrip(":") in ("total", "sum", "mean", "average"):
        cells = cells.iloc[:-1]
    return cells


def parse_numbers(column: pd.Series) -> Array:
    """Return the cells as numbers, with NaN for a blank. Any other text is refused."""
    values = pd.to_numeric(column, errors="coerce")
    if (bad := values.isna() & column.notna() & column.ne("")).any():
        raise GrainKGError(f"line {bad.idxmax()}, column {column.name!r}: {column[bad].iloc[0]!r} is not a number")
    return values.to_numpy(float, na_value=np.nan)


def unit_scale(quantity: str, unit: str) -> float:
    """Return the factor that takes this quantity from its unit to degrees, or to µm, µm² or µm³."""
    if quantity not in _POWERS:
        return 180 / np.pi if unit == "rad" else 1.0
    if unit.rstrip("23") not in _MICROMETRES:
        raise GrainKGError(f"the unit of {quantity} is {unit!r}; it must be µm, mm or nm")
    return _MICROMETRES[unit.rstrip("23")] ** _POWERS[quantity]


def parse_extra_columns(
    path: Path, cells: pd.DataFrame, is_taken: Callable[[str], bool], decimal_marks: Collection[str] = ()
) -> dict[str, Array]:
    """Read the columns that a reader does not know, and give a notice of those that cannot be kept.

    `is_taken` knows the names that they may not have. `decimal_marks` are those of the file's other numbers.
    """
    headings: dict[str, str] = {}
    clashing = []
    for heading in cells.columns:
        name = column_key(heading)
        if is_taken(name) or name in headings:
            clashing.append(heading)
        elif (cells[heading].notna() & cells[heading].ne("")).any():
            headings[name] = heading
    if clashing:
        cause = f"these columns are left out, since grainkg has columns of those names: {listed(clashing, 40)}"
        notify(path, cause, "To keep one, rename it")
    names = list(headings)
    if beyond := names[MAX_EXTRA_COLUMNS:]:
        notify(path, f"a table keeps {MAX_EXTRA_COLUMNS} extra columns, so these are left out: {listed(beyond)}")
    return {name: parse_column(path, cells[headings[name]], decimal_marks) for name in names[:MAX_EXTRA_COLUMNS]}


def parse_column(path: Path, column: pd.Series, decimal_marks: Collection[str]) -> Array:
    """Read a column of unknown meaning as numbers or booleans if all its cells are such, and otherwise as text."""
    if column.dtype.kind in "biuf":
        return as_column(column)
    texts = column.astype("str").fillna("").str.strip().replace({"∞": "inf", "-∞": "-inf"})  # as ATEX writes them
    filled = texts[texts != ""]
    if len(filled) and filled.str.lower().isin(["true", "false"]).all():
        return as_column(texts.str.lower().map({"true": True, "false": False}))
    is_code = filled.str.fullmatch(r"0[0-9]+").any()  # such as 007, whose zeros a number would lose
    if not is_code and filled.str.fullmatch(_LIKE_A_NUMBER).mean() > 0.5:
        try:
            numbers = with_decimal_points(texts.to_frame(), [str(column.name)], decimal_marks).iloc[:, 0]
            values = parse_numbers(numbers)
        except GrainKGError as error:
            notify(path, f"a column is read as text, because of {error}")
        else:
            is_integer = numbers.str.fullmatch(r"[-+]?[0-9]{1,18}").all()
            return numbers.to_numpy(np.int64) if is_integer else values
    return as_column(texts.mask(texts == ""))
