"""Sheets that write an alloy or a treatment only on the first row of its group."""

from collections.abc import Mapping

import pandas as pd

from kg.sheet.roles import Role, is_file


def filled_down(cells: pd.DataFrame, roles: Mapping[str, Role]) -> tuple[pd.DataFrame, list[str]]:
    """The cells with those blanks filled, and the columns that had them.

    A blank means "as above" only if most entries of its kind are followed by one, and never across the start of
    a wider group: alloy, composition, condition, processing, specimen and file, in that order.
    """

    def having(role: Role) -> list[str]:
        return [name for name in roles if roles[name] == role]

    blocks = [having(role) for role in ("alloy", "composition", "condition", "processing")]
    blocks += [[name] for name in sorted(having("sample"), key=is_file)]
    cells, changed = cells.copy(), []
    starts = inherits = pd.Series(False, cells.index)
    for block in filter(None, blocks):
        given = cells[block].ne("").any(axis=1)
        followed = ~given.shift(-1, fill_value=True)
        if given.iloc[0] and 2 * (given & followed).sum() > given.iloc[:-1].sum():
            group = (given | starts).cumsum()
            blank = ~given & given.groupby(group).transform("first")
            if roles[block[0]] == "processing" and not having("condition"):
                # A blank may also mean "not annealed", unless the row is visibly a sister of the one above.
                results = cells[having("measured")]
                same = (results.eq("") | results.eq(results.groupby(group).transform("first"))).all(axis=1)
                blank &= (inherits | same) if having("measured") else inherits
            cells[block] = cells[block].mask(blank, cells[block].groupby(group).transform("first"), axis=0)
            inherits = inherits | blank
            changed += block if blank.any() else []
        stated = cells[block][cells[block].ne("").any(axis=1)]
        starts = starts | stated.ne(stated.shift()).any(axis=1).reindex(cells.index, fill_value=False)
    return cells, changed
