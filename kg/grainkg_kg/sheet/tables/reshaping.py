"""Reshaping a table to a row for each test: from wide (`IE 1`, `IE 2`, or RD, 45°, TD) or from a row a value."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import pandas as pd

from grainkg_kg.errors import listed
from grainkg_kg.formats.tables.headings import is_unit, parse_heading, with_unit
from grainkg_kg.notices import notify
from grainkg_kg.sheet.tables.roles import is_file_heading, naming_role, recognised_role
from grainkg_kg.sheet.vocabulary.formulas import names_composition
from grainkg_kg.sheet.vocabulary.loads import parse_mode
from grainkg_kg.sheet.vocabulary.treatments import parse_treatment
from grainkg_kg.sheet.vocabulary.values import parse_numbers
from grainkg_kg.sheet.vocabulary.words import ALLOY, DIRECTION, LEVEL, MODE, REPLICATE, TEST_TEMPERATURE, TREATMENT

_ANGLE = r"\d{1,2}(?:[.,]5)? ?(?:[°º]|deg\b)(?! ?[CF])(?:[ -]?(?:to |from )?RD)?"
_AXIS = r"(?i:[RT]D|longitudinal|transverse)|[NED]D"
_WORDS = {
    DIRECTION: rf"(?:{_AXIS})(?: ?\({_ANGLE}\))?|{_ANGLE}(?: ?\((?:{_AXIS})\))?",
    TEST_TEMPERATURE: r"RT|-?\d{1,4} ?(?:[°º] ?C|℃|C|K)",
    REPLICATE: r"(?i:(?:test|rep|replicate|repeat|specimen|sample|run|trial|no\.?|#) ?#?)\d{1,2}",
}
_TOKENS = {kind: re.compile(rf"(?<![A-Za-z\d.])(?:at )?({words})(?![A-Za-z\d])") for kind, words in _WORDS.items()}
_NUMBER = re.compile(r"(?<![\d.,])(\d{1,2})$")
_MEAN = r"mean|average|avg\.?|ave\.?"
_STATISTIC = re.compile(
    rf"(?i)(?<![a-z])(?:{_MEAN}|sd|std\.?(?: ?dev\.?)?|stdev|standard deviation|error|±|\+/-)(?![a-z])"
)
_COUNTS_OTHER_THINGS = re.compile(r"(?i)(^|[_ ])(day|week|month|year|cycle|pass|step|stage|layer|rp|σ|ε|sigma)($| \()")
_MAX_REPLICATE_RANGE = 0.25  # of their mean, for columns that nothing else shows to be replicates


class WideColumn(NamedTuple):
    """One of several columns that share the result `heading`, with the `settings` that its header states."""

    heading: str
    settings: dict[str, str]


def is_setting_heading(text: str, alloys: bool = True) -> bool:
    """Tell whether a cell of a header says which test its column holds, and not what was measured."""
    kind = _setting_kind(text)
    return bool(re.fullmatch(r"\d{1,2}", text) or _STATISTIC.fullmatch(text) or (kind and (alloys or kind != ALLOY)))


def find_wide_columns(cells: pd.DataFrame, title: str, subject: str) -> tuple[pd.DataFrame, dict[str, WideColumn]]:
    """Find the columns that share a result. The table comes back without the means and scatters of replicates.

    `title` names the result of columns that are headed only by a direction or a number.
    """
    parsed = {name: _parse_wide_heading(name, title) for name in cells.columns}
    families: dict[str, list[str]] = defaultdict(list)
    for name, (column, number) in parsed.items():
        if column.settings or number:
            families[parse_heading(column.heading).key].append(name)
    wide: dict[str, WideColumn] = {}
    for names in families.values():
        heading, numbers = parsed[names[0]][0].heading, {parsed[name][1] for name in names} - {""}
        kind = _kind_of_numbers(numbers, any(DIRECTION in parsed[name][0].settings for name in names), len(names))
        if numbers and _COUNTS_OTHER_THINGS.search(heading):
            continue
        if (numbers and not kind) or not (len(names) > 1 or LEVEL in names[0]):
            continue
        settings = []
        for name in names:
            column, number = parsed[name]
            settings.append(column.settings | ({str(kind): number} if number else {}))
        if _share_one_result(
            heading, cells[names], replicates=all(set(test_cells) == {REPLICATE} for test_cells in settings)
        ):
            wide |= {name: WideColumn(heading, test_cells) for name, test_cells in zip(names, settings, strict=True)}
    if summaries := _summary_columns(list(cells.columns), wide):
        notify(subject, f"these columns sum up the replicates beside them, and are left out: {listed(summaries)}")
    cells = cells.drop(columns=summaries)
    plain = {name: _flatten_heading(name) for name in cells.columns if name not in wide and LEVEL in name}
    unique = {name: new for name, new in plain.items() if new not in cells and list(plain.values()).count(new) == 1}
    return cells.rename(columns=unique), {name: column for name, column in wide.items() if name in cells}


def melt_results(cells: pd.DataFrame, wide: Mapping[str, WideColumn], results: Collection[str]) -> pd.DataFrame:
    """Give each test a row. The other `results` were measured once, so they stay in a row of their own."""
    tests: dict[tuple[tuple[str, str], ...], dict[str, str]] = {
        (): {name: name for name in results if name not in wide}
    }
    for name, (heading, settings) in wide.items():
        tests.setdefault(tuple(settings.items()), {})[name] = heading
    common = cells.drop(columns=[name for names in tests.values() for name in names])
    empty = cells.drop(columns=common.columns).eq("").all(axis=1)
    parts = []
    for test_cells, names in tests.items():
        values = cells[list(names)].rename(columns=names)
        rows = values.ne("").any(axis=1)
        if not test_cells:
            rows |= empty  # a row with no result at all is kept once
        lists_maps = any(naming_role(heading) for heading in names.values())
        part = common if lists_maps else common.assign(**dict(test_cells))
        parts.append(part.assign(**{name: values[name] for name in values.columns})[rows])
    table = pd.concat(parts).fillna("").astype("str").sort_index(kind="stable")
    headings = list(dict.fromkeys(wide[name].heading if name in wide else name for name in cells.columns))
    added, first = [name for name in table if name not in headings], headings.index(next(iter(wide.values())).heading)
    return table[headings[:first] + added + headings[first:]]


def pivot_properties(cells: pd.DataFrame) -> pd.DataFrame:
    """Give each property or element a column, in a table that has a row for each value."""

    def find_column(pattern: str) -> str | None:
        return next((name for name in cells.columns if re.fullmatch(pattern, parse_heading(name).quantity)), None)

    quantity, unit = find_column("property|quantity|parameter|measurement|element"), find_column("units?")
    value = find_column("value|result|amount|content|(wt|at|mass)(_pct)?")
    if not (quantity and value) or cells[quantity].nunique() > 200 or cells[quantity].eq("").any():
        return cells
    heading_unit = value if is_unit(value) else "".join(re.findall(r"[(\[](.*)[)\]]$", value))
    units = cells[unit].tolist() if unit else [heading_unit] * len(cells)
    names = pd.Series(
        [with_unit(name, cell_unit) for name, cell_unit in zip(cells[quantity], units, strict=True)], cells.index
    )
    common = cells.drop(columns=[name for name in (quantity, value, unit) if name])
    keys = [common[name] for name in common]
    occurrence = names.groupby([names, *keys]).cumcount()  # the second yield goes with the second elongation
    row = occurrence.groupby([occurrence, *keys], sort=False).ngroup()
    columns = {name: row.map(cells[value][names == name].set_axis(row[names == name])) for name in names.unique()}
    return common.assign(**columns).fillna("").astype("str")[~row.duplicated()]


def _setting_kind(part: str) -> str | None:
    """Name the column that a whole cell of the header is a value of."""
    if kind := next((kind for kind, words in _WORDS.items() if re.fullmatch(words, part)), None):
        return kind
    if len(part) > 1 and parse_mode(part):
        return MODE
    if len(part) < 60 and (treatment := parse_treatment(part)).has_temperature_and_time and not treatment.rest:
        return TREATMENT
    return ALLOY if names_composition(part) and not parse_heading(part).unit else None


def _parse_wide_heading(heading: str, title: str) -> tuple[WideColumn, str]:
    """Split a heading into its result and settings, and any final number, which `_kind_of_numbers` explains."""
    if len(heading) > 200:
        return WideColumn(heading, {}), ""
    unit = ""
    last = re.search(r"\s*[(\[]([^()\[\]]+)[)\]]$", heading)
    if last and not re.fullmatch(rf"{_AXIS}|{_ANGLE}|RT|\d+", last[1]):
        heading, unit = heading[: last.start()], last[1]
    settings, words = {}, []
    for part in heading.split(LEVEL):
        if kind := _setting_kind(part):
            settings[kind] = part
        elif not (LEVEL in heading and re.fullmatch(_MEAN, part, re.IGNORECASE)):
            words.append(part)
    text = " ".join(words)
    for kind, token in _TOKENS.items():
        if kind not in settings and (match := token.search(text)):
            settings[kind], text = match[1], text[: match.start()] + text[match.end() :]
    text = re.sub(r"\(\s*\)|\[\s*\]", "", re.sub(r"[(\[](\d{1,2})[)\]]$", r" \1", text)).replace("__", "_")
    if inner := re.search(r"\s*[(\[]([^()\[\]]+)[)\]]", text):
        text, unit = text.replace(inner[0], "", 1), unit or inner[1]
    elif (ending := re.search(r"[_ ]([A-Za-z]+)$", text)) and is_unit(ending[1]) and not unit:
        text, unit = text[: ending.start()], ending[1]
    number = _NUMBER.search(text := text.strip())
    text = " ".join(text[: number.start() if number else None].strip(" _-,#").split())
    settings = {kind: _setting_cell(kind, value) for kind, value in settings.items()}
    return WideColumn(with_unit(text or title, unit), settings), number[1] if number else ""


def _setting_cell(kind: str, text: str) -> str:
    if kind == REPLICATE:
        return re.sub(r"\D", "", text)
    if kind == TEST_TEMPERATURE and text != "RT":
        return f"{parse_treatment(text).temperature_C:g}"
    return text.split("(")[0].strip() if kind == DIRECTION else text


def _kind_of_numbers(numbers: set[str], beside_directions: bool, columns: int) -> str | None:
    """Tell whether the numbers that end a family of headings count replicates or are angles."""
    values = sorted(map(int, numbers))
    if values == list(range(1, len(values) + 1)) and (len(values) > 1 or columns == 1):
        return REPLICATE
    angles = all(value % 15 == 0 and value <= 90 for value in values)
    return DIRECTION if angles and (beside_directions or {45, 90} & set(values)) else None


def _share_one_result(heading: str, cells: pd.DataFrame, replicates: bool) -> bool:
    """Tell whether columns hold one result, or list maps. `Anneal 1` and `Anneal 2` are two steps instead."""
    if naming_role(heading) == "sample" and is_file_heading(heading):
        return replicates
    stacked = pd.concat([column for _, column in cells.items()], ignore_index=True)
    if (numbers := parse_numbers(heading, stacked)) is None:
        return False
    role = recognised_role(heading, stacked, numbers)
    if role or not replicates:
        return role in (None, "measured")
    values = pd.DataFrame(numbers.values.to_numpy().reshape(len(cells.columns), -1))
    return bool(((values.max() - values.min()) / values.mean().abs()).median() <= _MAX_REPLICATE_RANGE)


def _summary_columns(headings: list[str], wide: Mapping[str, WideColumn]) -> list[str]:
    """Find the columns such as `Mean` and `IE SD` that belong to a result with replicates."""
    replicated = {parse_heading(heading).quantity for heading, settings in wide.values() if REPLICATE in settings}
    summaries, follows = [], False
    for name in headings:
        is_replicate = name in wide and REPLICATE in wide[name].settings
        if not is_replicate and _STATISTIC.search(name):
            rest = _parse_wide_heading(_STATISTIC.sub("", name).strip(), "")[0].heading.replace(LEVEL.strip(), "")
            if parse_heading(rest).quantity in replicated or (follows and re.fullmatch(r"\s*(\(.*\))?", rest)):
                summaries.append(name)
        follows = is_replicate or name in summaries
    return summaries


def _flatten_heading(heading: str) -> str:
    parts = [part for part in heading.split(LEVEL) if not re.fullmatch(_MEAN, part, re.IGNORECASE)]
    text = " ".join(parts)
    unit = re.search(r"\s*[(\[]([^()\[\]]+)[)\]]", text)
    return with_unit(text.replace(unit[0], "", 1), unit[1]) if unit else text
