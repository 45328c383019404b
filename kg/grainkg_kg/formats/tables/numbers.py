"""Numbers as people type them: decimal commas, thousands marks and other minus signs."""

import re
from collections.abc import Iterable

import pandas as pd

from grainkg_kg.errors import GrainKGError

_TAIL = r"(?:[eE][-+]?\d+)?"
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is a thousand or so to some, and about one to others
_POINT = rf"[-+]?(?:\d*|\d{{1,3}}(?:,\d{{3}})+)\.\d+{_TAIL}|[-+]?\d{{1,3}}(?:,\d{{3}}){{2,}}"
_COMMA = rf"[-+]?(?:\d*|\d{{1,3}}(?:\.\d{{3}})+),\d+{_TAIL}|[-+]?\d{{1,3}}(?:\.\d{{3}}){{2,}}"
_AFTER = r"\s*(?:(?:±|\+/?-).*|[^\s\d/]{0,7})"  # a scatter or a unit
_LEADING_NUMBER = re.compile(r"^([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?)?(.*)$", re.DOTALL)


def with_decimal_points(cells: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """The table with the number that starts each cell of `columns` written as Python writes it.

    A number that reads both ways follows the rest of its column, or else the rest of the file.
    """
    parts = {name: _split(cells[name]) for name in columns if cells[name].str.contains(r"[,.−–'’\s]").any()}
    marks = {name: _decimal_marks(number) for name, (number, _) in parts.items()}
    # A note or a DOI that starts with digits says nothing about how the file writes numbers.
    in_file = set().union(*(_decimal_marks(number[rest.str.fullmatch(_AFTER)]) for number, rest in parts.values()))
    cells = cells.copy()
    for name, (number, rest) in parts.items():
        either, known = number.str.fullmatch(_EITHER), marks[name] or in_file
        dotted, others = either & number.str.contains(".", regex=False), number[~either & (number != "")]
        hundreds = len(others) > 0 and bool(others.str.fullmatch(r"[-+]?\d{3,}").all())  # as 980 is beside 1.050
        thousands = hundreds and known == {","}
        comma = (number.str.fullmatch(_COMMA) & (~either | (known == {","}))) | (dotted & thousands)
        unsure = either & ~dotted & (len(known) != 1)
        unsure |= dotted & (known != {"."} and not thousands and (hundreds or "," in known))
        if unsure.any():
            raise GrainKGError(
                f"line {unsure.idxmax()}, column {name!r}: {number[unsure].iloc[0]} could have a decimal mark or a "
                "thousands mark. Write the column without thousands marks, and with decimal points"
            )
        grouped = ~comma & (number.str.fullmatch(_POINT) | either)
        number = number.mask(comma, number.str.replace(".", "").str.replace(",", "."))
        cells[name] = (number.mask(grouped, number.str.replace(",", "")) + rest).where(number != "", cells[name])
    return cells


def _split(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    column = column.str.replace(r"^[−–]", "-", regex=True)
    spaced = column.str.fullmatch("[-+]?\\d{1,3}(?:[ '’\u00a0\u202f]\\d{3})+(?:[.,]\\d+)?")
    column = column.mask(spaced, column.str.replace("[ '’\u00a0\u202f]", "", regex=True))
    if column.str.fullmatch(r"[-+\d.,eE]*").all():  # the usual case, which needs no slow extraction
        return column, column.str.slice(0, 0)
    found = column.str.extract(_LEADING_NUMBER).fillna("")
    return found[0], found[1]


def _decimal_marks(number: pd.Series) -> set[str]:
    sure = number[~number.str.fullmatch(_EITHER)]
    return {mark for mark, pattern in ((".", _POINT), (",", _COMMA)) if sure.str.fullmatch(pattern).any()}
