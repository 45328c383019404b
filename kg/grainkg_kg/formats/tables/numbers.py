"""Numbers as people type them: decimal commas, thousands marks and other minus signs."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from grainkg_kg.errors import GrainKGError

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_AMBIGUOUS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is a thousand or so to some, and about one to others
_POINT = rf"[-+]?(?:\d*|\d{{1,3}}(?:,\d{{3}})+)\.\d+{_EXPONENT}|[-+]?\d{{1,3}}(?:,\d{{3}}){{2,}}"
_COMMA = rf"[-+]?(?:\d*|\d{{1,3}}(?:\.\d{{3}})+),\d+{_EXPONENT}|[-+]?\d{{1,3}}(?:\.\d{{3}}){{2,}}"
_AFTER = r"\s*(?:(?:±|\+/?-).*|[^\s\d/]{0,7})"  # a scatter or a unit
_LEADING_NUMBER = re.compile(r"^([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?)?(.*)$", re.DOTALL)


def with_decimal_points(cells: pd.DataFrame, columns: Iterable[str], elsewhere: Collection[str] = ()) -> pd.DataFrame:
    """Return the table with the number that starts each cell of `columns` written as Python writes it.

    A number that reads both ways follows the rest of its column, or else the other columns and the decimal marks that
    the file has `elsewhere`.
    """
    parts = _split_columns(cells, columns)
    in_file = _marks_in_file(parts) | set(elsewhere)
    cells = cells.copy()
    for name, (number, rest) in parts.items():
        rewritten = _rewrite(name, number, _decimal_marks(number) or in_file)
        cells[name] = (rewritten + rest).where(number != "", cells[name])
    return cells


def decimal_marks_in(cells: pd.DataFrame, columns: Iterable[str]) -> set[str]:
    """Return the decimal marks, "." or ",", that these columns use beyond doubt."""
    return _marks_in_file(_split_columns(cells, columns))


def _rewrite(name: str, number: pd.Series, marks: set[str]) -> pd.Series:
    ambiguous = number.str.fullmatch(_AMBIGUOUS)
    dotted, others = ambiguous & number.str.contains(".", regex=False), number[~ambiguous & (number != "")]
    beside_hundreds = len(others) > 0 and bool(others.str.fullmatch(r"[-+]?\d{3,}").all())  # as 1.050 is beside 980
    dot_is_thousands = beside_hundreds and marks == {","}
    dot_is_unsure = marks != {"."} and not dot_is_thousands and (beside_hundreds or "," in marks)
    unsure = (ambiguous & ~dotted & (len(marks) != 1)) | (dotted & dot_is_unsure)
    if unsure.any():
        raise GrainKGError(
            f"line {unsure.idxmax()}, column {name!r}: {number[unsure].iloc[0]} could have a decimal mark or a "
            "thousands mark. Write the column without thousands marks, and with decimal points"
        )
    comma = (number.str.fullmatch(_COMMA) & (~ambiguous | (marks == {","}))) | (dotted & dot_is_thousands)
    grouped = ~comma & (number.str.fullmatch(_POINT) | ambiguous)
    number = number.mask(comma, number.str.replace(".", "").str.replace(",", "."))
    return number.mask(grouped, number.str.replace(",", ""))


def _split_columns(cells: pd.DataFrame, columns: Iterable[str]) -> dict[str, tuple[pd.Series, pd.Series]]:
    """Split each column that may need rewriting into the numbers that start its cells and the text after them."""
    return {name: _split(cells[name]) for name in columns if cells[name].str.contains(r"[,.−–'’\s]").any()}


def _marks_in_file(parts: dict[str, tuple[pd.Series, pd.Series]]) -> set[str]:
    # A note or a DOI that starts with digits says nothing about how the file writes numbers.
    return set().union(*(_decimal_marks(number[rest.str.fullmatch(_AFTER)]) for number, rest in parts.values()))


def _split(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    column = column.str.replace(r"^[−–]", "-", regex=True)
    spaced = column.str.fullmatch("[-+]?\\d{1,3}(?:[ '’\u00a0\u202f]\\d{3})+(?:[.,]\\d+)?")
    column = column.mask(spaced, column.str.replace("[ '’\u00a0\u202f]", "", regex=True))
    if column.str.fullmatch(r"[-+\d.,eE]*").all():  # the usual case, which needs no slow extraction
        return column, column.str.slice(0, 0)
    parts = column.str.extract(_LEADING_NUMBER).fillna("")
    return parts[0], parts[1]


def _decimal_marks(number: pd.Series) -> set[str]:
    sure = number[~number.str.fullmatch(_AMBIGUOUS)]
    return {mark for mark, pattern in ((".", _POINT), (",", _COMMA)) if sure.str.fullmatch(pattern).any()}
