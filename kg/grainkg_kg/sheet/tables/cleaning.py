"""Cleaning the cells of a table as people type them, and checking its numbers."""

import re
import unicodedata

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.cells import BLANKS, UNKNOWN
from grainkg_kg.formats.tables.numbers import with_decimal_points
from grainkg_kg.notices import notify
from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.tables.roles import has_file_names, is_replicate, naming_role
from grainkg_kg.sheet.vocabulary.elements import element_columns, parse_element_heading
from grainkg_kg.sheet.vocabulary.properties import known_property
from grainkg_kg.sheet.vocabulary.values import NOT_KNOWN, NUMBER_PATTERN, RANGE

_MAX_CHARACTERS = 200_000_000
_TO_ASCII = {0xFEFF: None, 0x200B: None} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MAX_REPLICATES = 12
_DITTO_MARKS = ('"', "''", "〃", "”", "“", "„", "ditto", "do.", '-"-')
_POWER_OF_TEN = r"^(?:(\d+(?:[.,]\d+)?) ?[×x·*] ?|(?=10[\^⁻]))10\^?([-−⁻][\d⁰¹²³⁴⁵⁶⁷⁸⁹]{1,2})"
_SUPERSCRIPTS = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")
_LIST = r"\d+(?:[.,]\d+)?(?:(?:\s*[;/]\s*|,\s+)\d+(?:[.,]\d+)?){1,11}"
_SUMMARY = (
    r"(?i)(?:(?:grand |sub)?totals?|sum|mean|average|avg\.?|sd|std\.?(?: ?dev\.?)?|stdev|st(?:andard|"
    r"d\.?) deviation|cov|cv|sem|m(?:ax|in)(?:imum)?\.?|median|mittelwert|mean ?± ?sd)(?: ?\(%\))?:?"
)


def clean_cells(cells: pd.DataFrame, subject: str) -> pd.DataFrame:
    """Give the cells with decimal points and with "" for a blank, without the rows that sum up others."""
    plain = {name: unicodedata.normalize("NFC", name).translate(_TO_ASCII).strip() for name in cells.columns}
    cells = cells.rename(columns=plain) if len(set(plain.values())) == len(plain) else cells
    written = _split_listed_replicates(cells.apply(_normalise_characters).apply(_fill_ditto_marks))
    cells = written.apply(_normalise_blanks)
    filled = cells.ne("").any(axis=1)  # not so a row of dashes
    cells = _drop_summary_rows(cells[filled], subject)
    cells = with_decimal_points(
        cells, [name for name in cells.columns if not (naming_role(name) or has_file_names(cells[name]))]
    )
    cells = _drop_unlabelled_means(cells, subject)
    for name in filter(is_replicate, cells.columns):
        cells[name] = cells[name].str.replace(r"^(\d{1,3})\.0$", r"\1", regex=True)
    for name in (name for name in cells.columns if parse_element_heading(name)):
        cells[name] = cells[name].str.replace(r"(?<=\d),(?=\d+\s*\D*$)", ".", regex=True)  # the end of a range
    for name in element_columns(cells):
        cells[name] = cells[name].mask(written[name].str.lower().isin(UNKNOWN)[cells.index], NOT_KNOWN)
    return cells


def _normalise_characters(column: pd.Series) -> pd.Series:
    """Drop invisible characters, and write full-width ones and powers of ten in ASCII. File names stay as is."""
    if naming_role(str(column.name)) == "sample" or not column.str.contains(r"[^ -~]|10\^").any():
        return column
    column = column.str.normalize("NFC").str.translate(_TO_ASCII).str.strip()
    return column.str.replace(
        _POWER_OF_TEN, lambda power: f"{power[1] or 1}e{power[2].translate(_SUPERSCRIPTS)}", regex=True
    )


def _fill_ditto_marks(column: pd.Series) -> pd.Series:
    """Replace each ditto mark, such as 〃, with the last value above it."""
    is_mark = column.isin(_DITTO_MARKS)
    return column.mask(is_mark | (column == "")).ffill().fillna("").where(is_mark, column) if is_mark.any() else column


def _split_listed_replicates(cells: pd.DataFrame) -> pd.DataFrame:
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


def _normalise_blanks(column: pd.Series) -> pd.Series:
    """Make "" of each spelling of a blank. Among names `NA` stays, since it may be natural ageing."""
    lower = column.str.lower()
    blank = lower.isin(BLANKS)
    if (lower == "na").any():
        others = column[~blank].unique().tolist()
        if naming_role(str(column.name)) or 2 * sum(not NUMBER_PATTERN.fullmatch(text) for text in others) > len(
            others
        ):
            blank &= lower != "na"
    return column.mask(blank, "")


def _drop_summary_rows(cells: pd.DataFrame, subject: str) -> pd.DataFrame:
    """Leave out the rows that a word such as "Mean" or "Total" marks as summing up others."""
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


def _drop_unlabelled_means(cells: pd.DataFrame, subject: str) -> pd.DataFrame:
    """Leave out a row that has only the mean or the deviation of the fuller rows above it, and no word to say so."""
    filled = cells.ne("").to_numpy()
    sparser = np.flatnonzero((filled[1:] <= filled[:-1]).all(axis=1) & (filled[1:] < filled[:-1]).any(axis=1)) + 1
    sparser = sparser[~filled[sparser, 0]]
    if not len(sparser):
        return cells
    numbers, summaries = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float), []
    for row in sparser[~np.isnan(np.where(filled[sparser], numbers[sparser], 0)).any(axis=1)].tolist():
        used = filled[row]
        for start in range(row - 2, max(row - _MAX_REPLICATES, 0) - 1, -1):
            if not ((filled[start] >= used).all() and (filled[start] > used).any()):
                break
            group = numbers[start:row, used]
            if _equal_as_shown(cells.iloc[row, used], group.mean(axis=0)):
                summaries.append(row)
                follows = row + 1 < len(cells) and (filled[row + 1] == used).all()
                if follows and _equal_as_shown(cells.iloc[row + 1, used], group.std(axis=0, ddof=1)):
                    summaries.append(row + 1)
                break
    if summaries:
        notify(subject, f"left out, as they sum up other rows: lines {listed(cells.index[summaries])}")
    return cells.drop(index=cells.index[summaries])


def _equal_as_shown(texts: pd.Series, values: Array) -> bool:
    """Tell whether these cells are the values, to the digits that they show."""
    digits = np.array([min(len(text.partition(".")[2]), 6) for text in texts])
    return bool((np.abs(pd.to_numeric(texts, errors="coerce").to_numpy(float) - values) <= 0.51 * 10.0**-digits).all())


def check_lengths(table: Columns) -> None:
    """Refuse very long texts, since a heading or a cell may become part of a name in every row."""
    limit = _MAX_CHARACTERS // len(table.cells)
    for name, role in table.roles.items():
        if role not in ("label", "measured") and max(len(name), table.cells[name].str.len().max()) > limit:
            raise GrainKGError(f"column {name[:80]!r} has a text over {limit:,} characters, the limit for so many rows")


def check_numbers(table: Columns, subject: str) -> None:
    """Refuse a number whose unit is in doubt, and name the texts that stand where a number should."""
    for name in table.columns("processing", "microstructure", "test", "measured"):
        unreadable = table.cells[name][table.values[name].isna() & (table.cells[name] != "")]
        for line, text in unreadable.items():
            if (match := NUMBER_PATTERN.fullmatch(text)) and not match[2] and table.units[name]:
                raise GrainKGError(
                    f"line {line}, column {name!r}: {text} has no unit, though other cells have. "
                    "Put its unit in the heading or in the cell"
                )
        if len(unreadable) and table.roles[name] in ("measured", "microstructure"):
            notify(subject, f"column {name!r}: not a number, so taken as blank: {_cite_cells(unreadable)}")


def report_composition(table: Columns, subject: str) -> None:
    """Give a notice of each assumption that was made in reading the element columns."""
    elements = {name: element for name in table.columns("composition") if (element := parse_element_heading(name))}
    if table.written_unit == "at_pct" and all(unit != "at_pct" for _, unit in elements.values()):
        notify(subject, "the elements are taken as at%", "If they are not, write (wt%) in their headings")
    for name in elements:
        cells = table.cells[name]
        if len(ranges := cells[cells.isin([text for text in cells.unique().tolist() if RANGE.fullmatch(text)])]):
            notify(subject, f"column {name!r}: a range is taken at its middle: {_cite_cells(ranges)}")
        if len(lines := cells.index[cells == NOT_KNOWN].unique()):
            notify(
                subject, f"column {name!r}: the amount is not known on lines {listed(lines)}", "If it is none, write 0"
            )


def _cite_cells(cells: pd.Series) -> str:
    return listed(dict.fromkeys(f"{text!r} (line {line})" for line, text in cells.items()), 5)
