"""The numbers in a sheet's cells."""

import pandas as pd

from kg.readers.headings import parse_heading, unit_named

_VALUE = r"^([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*(?:(?:±|\+/?-)\s*[\d.,]+)?\s*([^\d\s.,].{0,7})?$"


def numbers_of(heading: str, cells: pd.Series) -> pd.Series | None:
    """The column as numbers, with NaN for cells that hold none, or None if it is mostly text.

    `215 ± 4` is 215. A unit may follow a number if it is the heading's, or the only one in the column.
    """
    found = cells.str.extract(_VALUE)
    units = found[1].dropna().map(unit_named)
    own = parse_heading(heading).unit or (units.iloc[0] if units.nunique() == 1 else "")
    numbers = found[0].astype(float).mask(units.ne(own).reindex(cells.index, fill_value=False))
    return numbers if 2 * numbers.count() >= cells.ne("").sum() else None
