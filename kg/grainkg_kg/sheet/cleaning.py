"""The cells of a table as people type them, made plain."""

import re
import unicodedata

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.cells import BLANKS, UNKNOWN
from grainkg_kg.formats.tables.numbers import with_decimal_points
from grainkg_kg.notices import notify
from grainkg_kg.sheet.columns import Columns
from grainkg_kg.sheet.elements import element_columns, element_of
from grainkg_kg.sheet.properties import known_property
from grainkg_kg.sheet.roles import has_file_names, is_replicate, named_role
from grainkg_kg.sheet.values import NOT_KNOWN, RANGE, VALUE

_MOST_CHARACTERS = 200_000_000
_PLAIN = {0xFEFF: None, 0x200B: None} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MOST_REPLICATES = 12
_DITTOS = ('"', "''", "〃", "”", "“", "„", "ditto", "do.", '-"-')
_POWER_OF_TEN = r"^(?:(\d+(?:[.,]\d+)?) ?[×x·*] ?|(?=10[\^⁻]))10\^?([-−⁻][\d⁰¹²³⁴⁵⁶⁷⁸⁹]{1,2})"
_RAISED = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")
_LIST = r"\d+(?:[.,]\d+)?(?:(?:\s*[;/]\s*|,\s+)\d+(?:[.,]\d+)?){1,11}"
_SUMMARY = (
    r"(?i)(?:(?:grand |sub)?totals?|sum|mean|average|avg\.?|sd|std\.?(?: ?dev\.?)?|stdev|st(?:andard|"
    r"d\.?) deviation|cov|cv|sem|m(?:ax|in)(?:imum)?\.?|median|mittelwert|mean ?± ?sd)(?: ?\(%\))?:?"
)


def cleaned(cells: pd.DataFrame, subject: str) -> pd.DataFrame:
    """Give the cells with decimal points and with "" for a blank, without the rows that sum up others."""
    plain = {name: unicodedata.normalize("NFC", name).translate(_PLAIN).strip() for name in cells.columns}
    cells = cells.rename(columns=plain) if len(set(plain.values())) == len(plain) else cells
    written = _one_value_a_cell(cells.apply(_plain).apply(_without_dittos))
    cells = written.apply(_with_blanks)
    filled = cells.ne("").any(axis=1)  # not so a row of dashes
    cells = _without_summaries(cells[filled], subject)
    cells = with_decimal_points(
        cells, [name for name in cells.columns if not (named_role(name) or has_file_names(cells[name]))]
    )
    cells = _without_unnamed_means(cells, subject)
    for name in filter(is_replicate, cells.columns):
        cells[name] = cells[name].str.replace(r"^(\d{1,3})\.0$", r"\1", regex=True)
    for name in (name for name in cells.columns if element_of(name)):
        cells[name] = cells[name].str.replace(r"(?<=\d),(?=\d+\s*\D*$)", ".", regex=True)  # the end of a range
    for name in element_columns(cells):
        cells[name] = cells[name].mask(written[name].str.lower().isin(UNKNOWN)[cells.index], NOT_KNOWN)
    return cells


def _plain(column: pd.Series) -> pd.Series:
    """Without invisible characters, and with full-width ones as ASCII. A file's name keeps its own."""
    if named_role(str(column.name)) == "sample" or not column.str.contains(r"[^ -~]|10\^").any():
        return column
    column = column.str.normalize("NFC").str.translate(_PLAIN).str.strip()
    return column.str.replace(_POWER_OF_TEN, lambda power: f"{power[1] or 1}e{power[2].translate(_RAISED)}", regex=True)


def _without_dittos(column: pd.Series) -> pd.Series:
    dittos = column.isin(_DITTOS)
    return column.mask(dittos | (column == "")).ffill().fillna("").where(dittos, column) if dittos.any() else column


def _one_value_a_cell(cells: pd.DataFrame) -> pd.DataFrame:
    """Give a column to each replicate of a result whose cells list several, as "6.5, 6.7, 6.5" does."""
    for name in filter(known_property, cells.columns):
        if cells[name].str.fullmatch(_LIST).any():
            values = cells[name].str.split(r"\s*[;/]\s*|,\s+", regex=True, expand=True).fillna("")
            stem = re.split(r"\s*[(\[]", name)[0]
            unit = name.removeprefix(stem).strip()
            values.columns = pd.Index([f"{stem} test {place + 1} {unit}".strip() for place in range(values.shape[1])])
            place = list(cells.columns).index(name)
            cells = pd.concat([cells.iloc[:, :place], values.astype("str"), cells.iloc[:, place + 1 :]], axis=1)
    return cells


def _with_blanks(column: pd.Series) -> pd.Series:
    """`NA` is a blank among numbers. Among names it is a name, such as that of natural ageing."""
    lower = column.str.lower()
    blank = lower.isin(BLANKS)
    if (lower == "na").any():
        others = column[~blank].unique().tolist()
        if named_role(str(column.name)) or 2 * sum(not VALUE.fullmatch(text) for text in others) > len(others):
            blank &= lower != "na"
    return column.mask(blank, "")


def _without_summaries(cells: pd.DataFrame, subject: str) -> pd.DataFrame:
    summary = pd.Series(False, cells.index)
    for place, (_, column) in enumerate(cells.items()):
        words = column.isin([text for text in column.unique().tolist() if re.fullmatch(_SUMMARY, text)])
        # Further right it must stand among numbers or names, and not in a column of such words.
        if words.any() and (place == 0 or words.sum() < column.ne("").sum() or 2 * words.sum() <= len(words)):
            summary |= words
    if summary.all() or not summary.any():
        return cells
    notify(subject, f"left out, as they sum up other rows: lines {listed(cells.index[summary])}")
    return cells[~summary]


def _without_unnamed_means(cells: pd.DataFrame, subject: str) -> pd.DataFrame:
    """Leave out a row that has only the mean or the deviation of the fuller rows above it, and no word to say so."""
    filled = cells.ne("").to_numpy()
    sparser = np.flatnonzero((filled[1:] <= filled[:-1]).all(axis=1) & (filled[1:] < filled[:-1]).any(axis=1)) + 1
    if not len(sparser := sparser[~filled[sparser, 0]]):
        return cells
    numbers, found = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float), []
    for row in sparser[~np.isnan(np.where(filled[sparser], numbers[sparser], 0)).any(axis=1)].tolist():
        used = filled[row]
        for start in range(row - 2, max(row - _MOST_REPLICATES, 0) - 1, -1):
            if not ((filled[start] >= used).all() and (filled[start] > used).any()):
                break
            group = numbers[start:row, used]
            if _agrees(cells.iloc[row, used], group.mean(axis=0)):
                found.append(row)
                follows = row + 1 < len(cells) and (filled[row + 1] == used).all()
                found += [row + 1] if follows and _agrees(cells.iloc[row + 1, used], group.std(axis=0, ddof=1)) else []
                break
    if found:
        notify(subject, f"left out, as they sum up other rows: lines {listed(cells.index[found])}")
    return cells.drop(index=cells.index[found])


def _agrees(texts: pd.Series, values: Array) -> bool:
    """Whether these cells are the values, to the digits that they show."""
    digits = np.array([min(len(text.partition(".")[2]), 6) for text in texts])
    return bool((np.abs(pd.to_numeric(texts, errors="coerce").to_numpy(float) - values) <= 0.51 * 10.0**-digits).all())


def check_lengths(table: Columns) -> None:
    """A heading or a cell may become part of a name in every row."""
    most = _MOST_CHARACTERS // len(table.cells)
    for name, role in table.roles.items():
        if role not in ("label", "measured") and max(len(name), table.cells[name].str.len().max()) > most:
            raise GrainKGError(f"column {name[:80]!r} has a text over {most:,} characters, the limit for so many rows")


def check_numbers(table: Columns, subject: str) -> None:
    """Refuse a number whose unit is in doubt, and name the texts that stand where a number should."""
    for name in table.columns("processing", "microstructure", "test", "measured"):
        unread = table.cells[name][table.values[name].isna() & (table.cells[name] != "")]
        for line, text in unread.items():
            if (match := VALUE.fullmatch(text)) and not match[2] and table.units[name]:
                raise GrainKGError(
                    f"line {line}, column {name!r}: {text} has no unit, though other cells have. "
                    "Put its unit in the heading or in the cell"
                )
        if len(unread) and table.roles[name] in ("measured", "microstructure"):
            notify(subject, f"column {name!r}: not a number, so taken as blank: {_cited(unread)}")


def tell_of_composition(table: Columns, subject: str) -> None:
    elements = {name: element for name in table.columns("composition") if (element := element_of(name))}
    if table.written_unit == "at_pct" and all(unit != "at_pct" for _, unit in elements.values()):
        notify(subject, "the elements are taken as at%", "If they are not, write (wt%) in their headings")
    for name in elements:
        cells = table.cells[name]
        if len(ranges := cells[cells.isin([text for text in cells.unique().tolist() if RANGE.fullmatch(text)])]):
            notify(subject, f"column {name!r}: a range is taken at its middle: {_cited(ranges)}")
        if len(lines := cells.index[cells == NOT_KNOWN].unique()):
            notify(
                subject, f"column {name!r}: the amount is not known on lines {listed(lines)}", "If it is none, write 0"
            )


def _cited(cells: pd.Series) -> str:
    return listed(dict.fromkeys(f"{text!r} (line {line})" for line, text in cells.items()), 5)
