"""What each column of a sheet is for. Only a column that is positively known becomes an input."""

import re
from collections.abc import Mapping
from typing import Literal

import pandas as pd

from kg.readers.headings import parse_heading
from kg.sheet.elements import element_columns, element_of
from kg.sheet.formulas import parse_formula
from kg.sheet.loads import load_kind
from kg.sheet.units import standard
from kg.sheet.values import Numbers
from kg.sheet.words import GRAIN_SIZE, GRAIN_SIZE_SCATTER, TEXTURE, is_code, solid_phase, words_of

Role = Literal[
    "sample", "condition", "alloy", "frame", "composition", "processing", "microstructure", "test", "measured", "label"
]

_NAMED: dict[Role, str] = {
    "sample": r"(sample|file|map|(ebsd|map|scan)_(file|map))_?(name|id|no|number)?",
    "condition": r"condition_?(name|id)?",
    "alloy": r"(alloy|material)_?(name)?",
    "frame": r"(map|euler)_axes",
}
_FORMULA = r"(alloy_|chemical_|nominal_)?(formula|composition)"
_LABEL = (
    r"fold|split|id|doi|ref|references?|source|year|date|notes?|comments?|remarks?|operator|batch|replicate|repeat"
    r"|column|iteration|seed|^(no|nr|number|index|row|run|sum|total|coded?|name|specimen(_\w+)?)$"
)
_ACQUISITION = (
    r"(?<!laser_)scan|scanning|acquisition|exposure|dwell|indexing|ebsd|sem|beam|voltage|magnification|binning|tilt"
    r"|working_distance|hit_rate|section|plane|ipf|polish\w*|etch\w*|mapping|^step(_size)?$"
)
_OUTCOME = (
    r"sd|std|stdev|dev|deviation|error|err|scatter|uncertainty|[tc]?ys|uts|yield|stress|(?<!texture_)strength|hardness"
    r"|hv|elongation|ductility|modulus|erichsen|toughness|rupture|failure|fracture|life|peak|onset|corrosion"
    r"|sensitivity|transition|melting|ignition|start|finish|loss"
)
_MICROSTRUCTURE = (
    rf"(ebsd_|initial_)?({GRAIN_SIZE})|{TEXTURE}|texture_index|(grain_)?aspect_ratio|dislocation_density|porosity"
    r"|(basal_)?schmid_factor|kam|s?das|(twin|phase|second_phase|recrystallisation|precipitate|particle|[lh]agb)s?"
    r"(_volume|_area)?_(fraction|size|diameter|spacing)|volume_fraction"
)
_STRUCTURE = r"microstructure|phases?|(crystal_)?structure|([bf]cc|hcp)(_\w+)?"
_TESTING = r"(test|tensile|tension|compression|load|loading|sample|specimen)"
_TEST = (
    rf"({_TESTING}_)*(direction|angle|axis|strain_rate|(magnetic_|applied_)?field)(_(to|from)_([re]d|rolling\w*))?"
    rf"|({_TESTING}_)+(temperature|t|type|mode|speed)|(temperature|t|type|mode)_{_TESTING}|deformation_temperature"
)
_WAY = rf"({_TESTING}_)*(orientation|dir|mode|type|sense)|test|loading|\w+_direction"
_STEPS = {
    *("anneal", "ageing", "rolling", "extrusion", "homogenisation", "solution", "quench", "process", "treatment"),
    *("temper", "tempering", "holding", "cooling", "heating", "casting", "forging", "sintering", "ecap", "route"),
    *("passes", "pass", "reduction", "work", "furnace", "laser", "austenitising", "austenitizing", "ht"),
}
_SETTINGS = {
    *("temperature", "time", "t", "rate", "speed", "ratio", "pressure", "power", "scan", "heat", "cold", "hot", "warm"),
    *("number", "no", "per", "total", "thickness", "final", "pre", "first", "second", "step", "ram", "die", "billet"),
    *("recrystallisation", "type", "method", "code", "coded", "class", "state"),
}


def named_role(heading: str) -> Role | None:
    """The role of a column that says which sample, condition or alloy a row is, or how its map lies."""
    quantity = parse_heading(heading).quantity
    return next((role for role, pattern in _NAMED.items() if re.fullmatch(pattern, quantity)), None)


def is_file(heading: str) -> bool:
    """Whether a sample column names the map itself, rather than the specimen that it was taken from."""
    return bool(re.search("file|map", heading, re.IGNORECASE))


def guess_roles(
    cells: pd.DataFrame, numbers: Mapping[str, Numbers | None], overrides: Mapping[str, Role]
) -> dict[str, Role]:
    """`numbers` has None for a column of text. An unknown number is `measured`, so it is never an input unasked."""
    respelled = {parse_heading(name): role for name, role in overrides.items() if name not in cells}
    chosen = {name: role for name in cells.columns if (role := overrides.get(name, respelled.get(parse_heading(name))))}
    elements = element_columns(cells)
    roles: dict[str, Role] = {
        name: chosen.get(name) or ("composition" if name in elements else _alone(name, cells[name], numbers[name]))
        for name in cells.columns
    }

    def having(role: Role) -> list[str]:
        return [name for name in roles if roles[name] == role]

    traces = [name for name in elements if parse_heading(name).unit == "ppm"]
    for before, name in zip(["", *roles], list(roles), strict=False):
        quantity, text = "_".join(words_of(name)), cells[name]
        if name in chosen:
            continue
        if name in traces and traces == elements and set(having("composition")) - set(elements):
            roles[name] = "measured"  # impurities beside a formula, where a blank means not analysed
        elif re.fullmatch("specimen(_name|_id)?", quantity) and all(map(is_file, having("sample"))):
            roles[name] = "sample"
        elif quantity == "name" and not having("alloy") and not having("sample"):
            roles[name] = "alloy"
        elif quantity in ("code", "coded") and roles.get(before) == "processing":
            roles[name] = "processing" if text.nunique() <= cells[before].nunique() else "label"
        elif quantity in ("temperature", "t") and roles[name] == "processing" and having("sample"):
            # A sample has one treatment, but may be tested at several temperatures.
            given = cells[having("sample")].ne("").any(axis=1) & (text != "")
            if (text[given].groupby([cells[own] for own in having("sample")]).nunique() > 1).any():
                roles[name] = "test"
    return roles


def _alone(heading: str, cells: pd.Series, numbers: Numbers | None) -> Role:
    if role := named_role(heading):
        return role
    words = words_of(heading)
    quantity, unit = "_".join(words), standard(numbers.unit) if numbers else ""

    def has(pattern: str) -> bool:
        return bool(re.search(rf"(?:^|_)(?:{pattern})(?:_|$)", quantity))

    if re.fullmatch(_FORMULA, quantity):
        return "composition" if any(parse_formula(text) for text in cells.unique()) else "label"
    if has(_LABEL):
        return "label"
    if numbers and re.fullmatch(GRAIN_SIZE_SCATTER, quantity):  # the width of the distribution, not an error of a test
        return "microstructure"
    if numbers and (has(_OUTCOME) or unit == "HV" or (unit == "MPa" and not has("pressure"))):
        return "measured"
    if numbers and _is_microstructure(heading, quantity, numbers):
        return "microstructure"
    if has(_ACQUISITION):
        return "label"
    if re.fullmatch(_TEST, quantity) or (re.fullmatch(_WAY, quantity) and _is_way(quantity, cells, numbers)):
        return "test"
    if has(_OUTCOME) or element_of(heading):
        return "measured" if numbers else "label"
    if (numbers is None or numbers.values.count() < cells.ne("").sum()) and load_kind(cells, by_values_alone=True):
        return "test"
    if numbers is None and re.fullmatch(_STRUCTURE, quantity):
        return "microstructure"
    if _is_processing(heading, set(words), unit, numbers is None):
        return "processing"
    return "measured" if numbers else "label"


def _is_microstructure(heading: str, quantity: str, numbers: Numbers) -> bool:
    if quantity == "texture" and not numbers.unit:  # whole numbers are more likely kinds of texture
        return bool((numbers.values % 1 > 0).any())
    by_unit = numbers.unit == "mrd" or (quantity, numbers.unit) == ("d", "um")
    return by_unit or bool(re.fullmatch(_MICROSTRUCTURE, quantity) or solid_phase(heading))


def _is_way(quantity: str, cells: pd.Series, numbers: Numbers | None) -> bool:
    """Under a heading such as Orientation or Mode, it depends on the values."""
    if numbers and numbers.values.count() == cells.ne("").sum():
        angles = numbers.unit == "deg" or (numbers.values.dropna() % 7.5 == 0).all()
        return bool(angles and re.search("orientation|dir", quantity))
    return load_kind(cells) is not None


def _is_processing(heading: str, words: set[str], unit: str, is_text: bool) -> bool:
    known = all(word in _STEPS | _SETTINGS or word.isdigit() for word in words)
    if words & _STEPS and (is_text or unit in ("C", "h") or is_code(heading)):
        return True
    if words & (_STEPS | {"temperature", "time"}):
        return known
    return words == {"t"} and unit in ("C", "h")
