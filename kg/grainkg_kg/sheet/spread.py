"""Results that are spread over columns, such as `IE 1`, `IE 2`, or a yield over RD, 45° and TD, as a row for each."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import pandas as pd

from grainkg_kg.errors import listed
from grainkg_kg.formats.tables.headings import is_unit, parse_heading, with_unit
from grainkg_kg.notices import notify
from grainkg_kg.sheet.designations import nominal_composition
from grainkg_kg.sheet.formulas import parse_formula
from grainkg_kg.sheet.loads import mode_named
from grainkg_kg.sheet.roles import is_file, named_role, recognised_role
from grainkg_kg.sheet.treatments import parse_treatment
from grainkg_kg.sheet.values import numbers_of

LEVEL = " › "  # between the parts of a heading that takes several rows
DIRECTION, MODE, REPLICATE = "Direction", "Mode", "Replicate"
TEST_TEMPERATURE, TREATMENT, ALLOY = "Test temperature (°C)", "Treatment", "Alloy"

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
_REPLICATES_AGREE = 0.25  # of their mean, for columns that nothing else shows to be replicates


class Spread(NamedTuple):
    """The `heading` of the result that a column holds, and the cells that its place in the header stands for."""

    heading: str
    settings: dict[str, str]


def is_qualifier(text: str, alloys: bool = True) -> bool:
    """Whether a cell of a header says which test its column holds, and not what was measured."""
    kind = _kind_of(text)
    return bool(re.fullmatch(r"\d{1,2}", text) or _STATISTIC.fullmatch(text) or (kind and (alloys or kind != ALLOY)))


def spread_columns(cells: pd.DataFrame, title: str, subject: str) -> tuple[pd.DataFrame, dict[str, Spread]]:
    """Find the columns that share a result. The table comes back without the means and scatters of replicates.

    `title` names the result of columns that are headed only by a direction or a number.
    """
    parsed = {name: _parsed(name, title) for name in cells.columns}
    families: dict[str, list[str]] = defaultdict(list)
    for name, (spread, number) in parsed.items():
        if spread.settings or number:
            families[parse_heading(spread.heading).key].append(name)
    found: dict[str, Spread] = {}
    for names in families.values():
        heading, numbers = parsed[names[0]][0].heading, {parsed[name][1] for name in names} - {""}
        kind = _kind_of_numbers(numbers, any(DIRECTION in parsed[name][0].settings for name in names), len(names))
        if numbers and _COUNTS_OTHER_THINGS.search(heading):
            continue
        if (numbers and not kind) or not (len(names) > 1 or LEVEL in names[0]):
            continue
        settings = [
            parsed[name][0].settings | ({str(kind): parsed[name][1]} if parsed[name][1] else {}) for name in names
        ]
        if _can_spread(heading, cells[names], replicates=all(set(given) == {REPLICATE} for given in settings)):
            found |= {name: Spread(heading, given) for name, given in zip(names, settings, strict=True)}
    if summaries := _summaries(list(cells.columns), found):
        notify(subject, f"these columns sum up the replicates beside them, and are left out: {listed(summaries)}")
    cells = cells.drop(columns=summaries)
    plain = {name: _plain_heading(name) for name in cells.columns if name not in found and LEVEL in name}
    unique = {name: new for name, new in plain.items() if new not in cells and list(plain.values()).count(new) == 1}
    return cells.rename(columns=unique), {name: spread for name, spread in found.items() if name in cells}


def gathered(cells: pd.DataFrame, spread: Mapping[str, Spread], results: Collection[str]) -> pd.DataFrame:
    """Give each test a row. The other `results` were measured once, so they stay in a row of their own."""
    tests: dict[tuple[tuple[str, str], ...], dict[str, str]] = {
        (): {name: name for name in results if name not in spread}
    }
    for name, (heading, settings) in spread.items():
        tests.setdefault(tuple(settings.items()), {})[name] = heading
    common = cells.drop(columns=[name for names in tests.values() for name in names])
    empty = cells.drop(columns=common.columns).eq("").all(axis=1)
    parts = []
    for given, names in tests.items():
        values = cells[list(names)].rename(columns=names)
        rows = values.ne("").any(axis=1) | (empty & (not given))
        is_maps = any(named_role(heading) for heading in names.values())
        parts.append(
            common.assign(**({} if is_maps else dict(given)), **{name: values[name] for name in values.columns})[rows]
        )
    table = pd.concat(parts).fillna("").astype("str").sort_index(kind="stable")
    headings = list(dict.fromkeys(spread[name].heading if name in spread else name for name in cells.columns))
    added, first = [name for name in table if name not in headings], headings.index(next(iter(spread.values())).heading)
    return table[headings[:first] + added + headings[first:]]


def pivoted(cells: pd.DataFrame) -> pd.DataFrame:
    """Give each property or element a column, in a table that has a row for each value."""

    def column(pattern: str) -> str | None:
        return next((name for name in cells.columns if re.fullmatch(pattern, parse_heading(name).quantity)), None)

    what, unit = column("property|quantity|parameter|measurement|element"), column("units?")
    value = column("value|result|amount|content|(wt|at|mass)(_pct)?")
    if not (what and value) or cells[what].nunique() > 200 or cells[what].eq("").any():
        return cells
    usual = value if is_unit(value) else "".join(re.findall(r"[(\[](.*)[)\]]$", value))
    units = cells[unit].tolist() if unit else [usual] * len(cells)
    names = pd.Series([with_unit(name, given) for name, given in zip(cells[what], units, strict=True)], cells.index)
    common = cells.drop(columns=[name for name in (what, value, unit) if name])
    keys = [common[name] for name in common]
    turn = names.groupby([names, *keys]).cumcount()  # the second yield goes with the second elongation
    row = turn.groupby([turn, *keys], sort=False).ngroup()
    columns = {name: row.map(cells[value][names == name].set_axis(row[names == name])) for name in names.unique()}
    return common.assign(**columns).fillna("").astype("str")[~row.duplicated()]


def _kind_of(part: str) -> str | None:
    """Name the column that a whole cell of the header is a value of."""
    if kind := next((kind for kind, words in _WORDS.items() if re.fullmatch(words, part)), None):
        return kind
    if len(part) > 1 and mode_named(part):
        return MODE
    if len(part) < 60 and None not in (treatment := parse_treatment(part))[:2] and not treatment.rest:
        return TREATMENT
    is_alloy = nominal_composition(part) or ("-" in part and parse_formula(part))
    return ALLOY if is_alloy and not parse_heading(part).unit else None


def _parsed(heading: str, title: str) -> tuple[Spread, str]:
    """Take a heading apart. A bare number that ends it comes back too: only its sisters show what it means."""
    if len(heading) > 200:
        return Spread(heading, {}), ""
    unit = ""
    if (last := re.search(r"\s*[(\[]([^()\[\]]+)[)\]]$", heading)) and not re.fullmatch(
        f"{_AXIS}|{_ANGLE}|RT|\\d+", last[1]
    ):
        heading, unit = heading[: last.start()], last[1]
    settings, words = {}, []
    for part in heading.split(LEVEL):
        if kind := _kind_of(part):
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
    settings = {kind: _value(kind, value) for kind, value in settings.items()}
    return Spread(with_unit(text or title, unit), settings), number[1] if number else ""


def _value(kind: str, text: str) -> str:
    if kind == REPLICATE:
        return re.sub(r"\D", "", text)
    if kind == TEST_TEMPERATURE and text != "RT":
        return f"{parse_treatment(text).temperature_C:g}"
    return text.split("(")[0].strip() if kind == DIRECTION else text


def _kind_of_numbers(numbers: set[str], beside_directions: bool, columns: int) -> str | None:
    values = sorted(map(int, numbers))
    if values == list(range(1, len(values) + 1)) and (len(values) > 1 or columns == 1):
        return REPLICATE
    angles = all(value % 15 == 0 and value <= 90 for value in values)
    return DIRECTION if angles and (beside_directions or {45, 90} & set(values)) else None


def _can_spread(heading: str, cells: pd.DataFrame, replicates: bool) -> bool:
    """`Anneal 1` and `Anneal 2` are two steps, not replicates. Results and lists of maps can be spread."""
    if named_role(heading) == "sample" and is_file(heading):
        return replicates
    stacked = pd.concat([column for _, column in cells.items()], ignore_index=True)
    if (numbers := numbers_of(heading, stacked)) is None:
        return False
    role = recognised_role(heading, stacked, numbers)
    if role or not replicates:
        return role in (None, "measured")
    values = pd.DataFrame(numbers.values.to_numpy().reshape(len(cells.columns), -1))
    return bool(((values.max() - values.min()) / values.mean().abs()).median() <= _REPLICATES_AGREE)


def _summaries(headings: list[str], spread: Mapping[str, Spread]) -> list[str]:
    """Find the columns such as `Mean` and `IE SD` that belong to a result with replicates."""
    replicated = {parse_heading(heading).quantity for heading, settings in spread.values() if REPLICATE in settings}
    summaries, follows = [], False
    for name in headings:
        is_replicate = name in spread and REPLICATE in spread[name].settings
        if not is_replicate and _STATISTIC.search(name):
            rest = _parsed(_STATISTIC.sub("", name).strip(), "")[0].heading.replace(LEVEL.strip(), "")
            if parse_heading(rest).quantity in replicated or (follows and re.fullmatch(r"\s*(\(.*\))?", rest)):
                summaries.append(name)
        follows = is_replicate or name in summaries
    return summaries


def _plain_heading(heading: str) -> str:
    parts = [part for part in heading.split(LEVEL) if not re.fullmatch(_MEAN, part, re.IGNORECASE)]
    text = " ".join(parts)
    unit = re.search(r"\s*[(\[]([^()\[\]]+)[)\]]", text)
    return with_unit(text.replace(unit[0], "", 1), unit[1]) if unit else text
