"""Sheets that write an alloy or a treatment only on the first row of its group."""

from collections.abc import Mapping

import pandas as pd

from grainkg_kg.sheet.tables.roles import Role, is_file_heading, is_replicate
from grainkg_kg.sheet.vocabulary.loads import load_kind


def fill_down(cells: pd.DataFrame, roles: Mapping[str, Role]) -> tuple[pd.DataFrame, list[str]]:
    """Fill the blanks that mean "as above", and return the cells and the columns that had such blanks.

    A blank means "as above" only if most entries of its kind are followed by one, and never across the start of
    a wider group: alloy, composition, condition, processing, and then the test, or the specimen and file.
    """

    def having(role: Role) -> list[str]:
        return [name for name in roles if roles[name] == role]

    blocks = [having(role) for role in ("alloy", "composition", "condition", "processing")]
    tests, samples = having("test"), sorted(having("sample"), key=is_file_heading)
    counters = [name for name in having("label") if is_replicate(name)]
    results = cells[having("measured")]
    cells, changed = cells.copy(), []
    starts = inherits = pd.Series(False, cells.index)
    for block in filter(None, [*blocks, *([name] for name in (*tests, *samples))]):
        given = cells[block].ne("").any(axis=1)
        followed = ~given.shift(-1, fill_value=True)
        if given.iloc[0] and 2 * (given & followed).sum() > given.iloc[:-1].sum():
            group = (given | starts).cumsum()
            blank = ~given & given.groupby(group).transform("first")
            if roles[block[0]] == "processing" and not having("condition"):
                # A blank may also mean "not annealed", unless the row is plainly of the same material as the one above.
                test = cells[tests + counters]
                another_test = test.ne("").any(axis=1) & ~test.assign(**{" group": group}).duplicated()
                same = (results.eq("") | results.eq(results.groupby(group).transform("first"))).all(axis=1)
                blank &= (inherits | same | another_test) if having("measured") else inherits
            if block[0] in tests:
                # A result of another kind, such as an Erichsen value under a yield, may have no direction.
                first = results.ne("").groupby(group).transform("first")
                blank &= results.ne("").any(axis=1) & (results.eq("") | first).all(axis=1)
                # And a blank temperature under a hot test may be the room's.
                blank &= bool(counters or load_kind(cells[block[0]]) or group.value_counts().min() > 2)
            cells[block] = cells[block].mask(blank, cells[block].groupby(group).transform("first"), axis=0)
            inherits = inherits | blank
            if blank.any():
                changed += block
        if block[0] in tests:
            continue
        stated = cells[block][cells[block].ne("").any(axis=1)]
        starts = starts | stated.ne(stated.shift()).any(axis=1).reindex(cells.index, fill_value=False)
    return cells, changed
