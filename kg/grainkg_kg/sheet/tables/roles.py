"""Return the role of each column, from its heading and cells. `inferred_roles` settles those that these leave open."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

import pandas as pd

from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.formats.folders import TEXT_TABLES
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.vocabulary.elements import element_columns, parse_element_heading
from grainkg_kg.sheet.vocabulary.formulas import parse_formula
from grainkg_kg.sheet.vocabulary.loads import load_kind
from grainkg_kg.sheet.vocabulary.properties import known_property
from grainkg_kg.sheet.vocabulary.treatments import holds_treatments
from grainkg_kg.sheet.vocabulary.units import standard_unit
from grainkg_kg.sheet.vocabulary.values import Numbers
from grainkg_kg.sheet.vocabulary.words import (
    GRAIN_SIZE,
    GRAIN_SIZE_SCATTER,
    TEXTURE,
    heading_words,
    is_code,
    solid_phase,
)

Role = Literal[
    "sample", "condition", "alloy", "frame", "composition", "processing", "microstructure", "test", "measured", "label"
]

_NAMING_ROLES: dict[Role, str] = {
    "sample": r"(sample|file|map|(ebsd|map|scan|data)_(file|map)|ebsd_scan)s?_?(name|id|no|number)?|scan_name",
    "condition": r"conditions?_?(name|id|code)?",
    "alloy": r"(alloy|material)s?_?(name)?",
    "frame": r"(map|euler)_axes",
}
_ALLOY_CODE = r"(alloy|material|steel)_(code|id|no|number|designation|grade|type)|grade|steel"
_FORMULA = r"(alloy_|chemical_|nominal_)?(formula|composition)"
_LABEL = (
    r"fold|split|id|doi|ref|references?|source|year|date|notes?|comments?|remarks?|operator|batch|replicate|repeat"
    r"|observations?|tester|(test|tested|measured|done|checked)_by|machine|lot|exclude\w*|omit\w*|outlier|reject\w*|valid|status"
    r"|column|iteration|seed|^(no|nr|number|index|row|run|sum|total|coded?|name|specimen(_\w+)?)$"
)
_ACQUISITION = (
    r"(?<!laser_)scan|scanning|acquisition|exposure|dwell|indexing|ebsd|sem|beam|voltage|magnification|binning|tilt"
    r"|working_distance|hit_rate|section|plane|ipf|polish\w*|etch\w*|mapping|^step(_size)?$"
)
_OUTCOME = (
    r"sd|std|stdev|dev|deviation|error|err|scatter|uncertainty|[tc]?ys|uts|yield|stress|(?<!texture_)strength|hardness"
    r"|hv|(punch|max|maximum|peak)_(force|load)|elongation|ductility|modulus|erichsen|toughness|rupture|failure|fracture|life|peak|onset|corrosion"
    r"|sensitivity|transition|melting|ignition|start|finish|loss|(?<!dislocation_)(?<!current_)(?<!energy_)density"
    r"|solidus|liquidus|conductivity|resistivity|exponent|poisson|magnetostriction|locali[sz]ation|^[nr](_value)?$"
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
_REPLICATE = (
    r"(specimen|replicate|repeat|rep|trial|sample|indent(ation)?|reading)(_(no|nr|number|id|name))?"
    r"|test_(no|nr|number|id)|run"
)
_MAP_ENDINGS = tuple(ending for ending in FORMATS if ending not in TEXT_TABLES)
_MAYBE_LOAD = rf"({_TESTING}_)*(orientation|dir|mode|type|sense)|test|loading|\w+_direction"
_STEPS = {
    *("anneal", "ageing", "rolling", "extrusion", "homogenisation", "solution", "quench", "process", "treatment"),
    *("temper", "tempering", "holding", "cooling", "heating", "casting", "forging", "sintering", "ecap", "route"),
    *("passes", "pass", "reduction", "work", "furnace", "laser", "austenitising", "austenitizing", "ht"),
    *("normalising", "normalizing"),
}
_SETTINGS = {
    *("temperature", "time", "t", "rate", "speed", "ratio", "pressure", "power", "scan", "heat", "cold", "hot", "warm"),
    *("number", "no", "per", "total", "thickness", "final", "pre", "first", "second", "step", "ram", "die", "billet"),
    *("recrystallisation", "type", "method", "code", "coded", "class", "state"),
}


def naming_role(heading: str) -> Role | None:
    """Return the role of a column that says which sample, condition or alloy a row is, or how its map lies."""
    quantity = parse_heading(heading).quantity
    return next((role for role, pattern in _NAMING_ROLES.items() if re.fullmatch(pattern, quantity)), None)


def is_file_heading(heading: str) -> bool:
    """Tell whether a sample column names the map itself, rather than the specimen that it was taken from."""
    return bool(re.search("file|map|scan|ebsd", heading, re.IGNORECASE))


def has_file_names(cells: pd.Series) -> bool:
    """Tell whether most of the cells end as a map's file does."""
    given = [text.lower() for text in cells.unique().tolist() if text]
    return 2 * sum(text.endswith(_MAP_ENDINGS) for text in given) > len(given)


def is_comment(heading: str) -> bool:
    """Tell whether a heading is that of free comments."""
    return bool(re.search(r"(?i)comment|\bnotes?\b|remark|observation|bemerkung|备注", heading))


def is_replicate(heading: str) -> bool:
    """Tell whether a column tells the specimens of one test apart."""
    return bool(re.fullmatch(_REPLICATE, parse_heading(heading).quantity))


def chosen_roles(headings: Iterable[str], overrides: Mapping[str, Role]) -> dict[str, Role]:
    """Return the roles that the user has given these columns, however their headings were spelled."""
    headings = list(headings)
    respelled = {parse_heading(name): role for name, role in overrides.items() if name not in headings}
    return {name: role for name in headings if (role := overrides.get(name, respelled.get(parse_heading(name))))}


def guess_roles(
    cells: pd.DataFrame, numbers: Mapping[str, Numbers | None], overrides: Mapping[str, Role]
) -> dict[str, Role]:
    """Give each column a role. One that is not recognised is `measured` if it has `numbers`, or else a `label`."""
    if len(chosen := chosen_roles(cells.columns, overrides)) == len(cells.columns):
        return chosen
    elements = element_columns(cells)
    roles: dict[str, Role] = {}
    for name in cells.columns:
        if name in chosen:
            roles[name] = chosen[name]
        elif name in elements:
            roles[name] = "composition"
        else:
            fallback: Role = "measured" if numbers[name] else "label"
            roles[name] = recognised_role(name, cells[name], numbers[name]) or fallback

    def having(role: Role) -> list[str]:
        return [name for name in roles if roles[name] == role]

    traces = [name for name in elements if parse_heading(name).unit == "ppm"]
    for before, name in zip(["", *roles], list(roles), strict=False):
        quantity, text = "_".join(heading_words(name)), cells[name]
        if name in chosen:
            continue
        if name in traces and traces == elements and set(having("composition")) - set(elements):
            roles[name] = "measured"  # impurities beside a formula, where a blank means not analysed
        elif re.fullmatch("specimen(_name|_id)?", quantity) and all(map(is_file_heading, having("sample"))):
            roles[name] = "sample"
        elif (re.fullmatch(_ALLOY_CODE, quantity) and not having("alloy")) or (
            quantity == "name" and not having("alloy") and not having("sample")
        ):
            roles[name] = "alloy"
        elif quantity in ("code", "coded") and roles.get(before) == "processing":
            roles[name] = "processing" if text.nunique() <= cells[before].nunique() else "label"
    return roles


def recognised_role(heading: str, cells: pd.Series, numbers: Numbers | None) -> Role | None:
    """Return the role that a column's heading and cells show by themselves, if they show any."""
    if role := naming_role(heading):
        return role
    if numbers is None and has_file_names(cells):
        return "sample"
    words = heading_words(heading)
    quantity, unit = "_".join(words), standard_unit(numbers.unit) if numbers else ""

    def mentions(pattern: str) -> bool:
        return bool(re.search(rf"(?:^|_)(?:{pattern})(?:_|$)", quantity))

    if re.fullmatch(_FORMULA, quantity):
        return "composition" if any(parse_formula(text) for text in cells.unique()) else "label"
    if numbers and known_property(heading):
        return "measured"
    if mentions(_LABEL) or is_comment(heading) or is_replicate(heading) or re.fullmatch(_ALLOY_CODE, quantity):
        return "label"
    if numbers and re.fullmatch(GRAIN_SIZE_SCATTER, quantity):  # the width of the distribution, not an error of a test
        return "microstructure"
    if numbers and (mentions(_OUTCOME) or unit == "HV" or (unit == "MPa" and not mentions("pressure"))):
        return "measured"
    if numbers and _is_microstructure(heading, quantity, numbers):
        return "microstructure"
    if mentions(_ACQUISITION):
        return "label"
    if re.fullmatch(_TEST, quantity) or (
        re.fullmatch(_MAYBE_LOAD, quantity) and _holds_loads(quantity, cells, numbers)
    ):
        return "test"
    if mentions(_OUTCOME) or parse_element_heading(heading):
        return "measured" if numbers else "label"
    if (numbers is None or numbers.values.count() < cells.ne("").sum()) and load_kind(cells, by_values_alone=True):
        return "test"
    if numbers is None and re.fullmatch(_STRUCTURE, quantity):
        return "microstructure"
    if _is_processing(heading, set(words), unit, numbers is None) or holds_treatments(cells):
        return "processing"
    return None


def _is_microstructure(heading: str, quantity: str, numbers: Numbers) -> bool:
    if quantity == "texture" and not numbers.unit:  # whole numbers are more likely kinds of texture
        return bool((numbers.values % 1 > 0).any())
    by_unit = numbers.unit == "mrd" or (quantity, numbers.unit) == ("d", "um")
    return by_unit or bool(re.fullmatch(_MICROSTRUCTURE, quantity) or solid_phase(heading))


def _holds_loads(quantity: str, cells: pd.Series, numbers: Numbers | None) -> bool:
    """Tell whether the values under a heading such as Orientation or Mode are directions or modes of a test."""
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
