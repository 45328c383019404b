"""The words of a heading in one spelling, and the name that a column has as a model's input."""

import re
from functools import lru_cache

from grainkg_kg.formats.tables.headings import Heading, parse_heading
from grainkg_kg.sheet.vocabulary.elements import ELEMENTS
from grainkg_kg.sheet.vocabulary.units import standard_unit

LEVEL = " › "  # between the parts of a heading that takes several rows
# These head the columns that are made from titles and from headers of several rows.
ALLOY, CONDITION, TREATMENT, REPLICATE = "Alloy", "Condition", "Treatment", "Replicate"
DIRECTION, MODE, TEST_TEMPERATURE, STRAIN_RATE = "Direction", "Mode", "Test temperature (°C)", "Strain rate (/s)"

_SPELLINGS = {
    "anneal": r"ann|anneal\w*",
    "ageing": r"age?ing|aged?",
    "rolling": r"roll\w*",
    "extrusion": r"extru\w+",
    "homogenisation": r"homo|homogeni\w+",
    "recrystallisation": r"recrystall?i[sz]\w+|d?rx",
    "solution": r"solution\w*",
    "quench": r"quench\w*",
    "process": r"process\w*",
    "holding": r"hold|soak\w*",
    "test": r"test(ing|ed)",
    "temperature": r"temps?|temperatures",
    "time": r"duration|times",
    "": r"of|the|at|in|for|average|avg|ave|mean",
}
_CATEGORY = {"process", "route", "treatment", "heat", "temper", "method", "type", "code", "coded", "class", "state"}
_PHASE = re.compile(rf"((?:(?:{'|'.join(ELEMENTS)})\d*){{1,6}}) ?\(s\d?\)", re.IGNORECASE)

GRAIN_SIZE = r"(grain|gs)(_size|_diameter)?(_d)?|grainsize"
_SCATTER = r"(sd|std|stdev|std_dev|standard_deviation)"
GRAIN_SIZE_SCATTER = rf"{_SCATTER}_(of_)?({GRAIN_SIZE})|({GRAIN_SIZE})_{_SCATTER}"
TEXTURE = r"(max_|maximum_)?(basal_|0002_|0001_)?(texture|pole|pole_figure|basal)(_intensity|_strength)?(_max)?"


def heading_words(heading: str) -> list[str]:
    """Split a heading into words, each in its standard spelling, without its unit and words such as "of"."""
    quantity = parse_heading(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", heading)).quantity
    words = re.sub(r"(?<=[a-z]{4})(?=\d)", "_", quantity).split("_")
    return list(filter(None, map(_standard_spelling, words))) or words


@lru_cache(maxsize=4096)
def _standard_spelling(word: str) -> str:
    return next((spelling for spelling, pattern in _SPELLINGS.items() if re.fullmatch(pattern, word)), word)


def is_code(heading: str) -> bool:
    """Tell whether numbers under this heading stand for kinds of processing, not for amounts."""
    words = heading_words(heading)
    return not parse_heading(heading).unit and (set(words) <= _CATEGORY or words[-1] in _CATEGORY - {"heat"})


def solid_phase(heading: str) -> str | None:
    """Return the phase whose amount a heading such as `Mg2Si(s)` gives, as thermodynamic programs write it."""
    return match[1].lower() if (match := _PHASE.fullmatch(heading)) else None


def input_heading(heading: str, unit: str, role: str) -> Heading:
    """Name a column as a model's input, alike for any spelling of its heading and any convertible unit."""
    if phase := solid_phase(heading):
        return Heading(f"phase_{phase}", "")
    words, unit = heading_words(heading), "pct" if unit.startswith("%") else standard_unit(unit)
    quantity = "_".join(words)
    if role == "microstructure":
        if re.fullmatch(f"{GRAIN_SIZE}|d", quantity):
            return Heading("grain_size", unit)
        if re.fullmatch(GRAIN_SIZE_SCATTER, quantity):
            return Heading("grain_size_sd", unit)
        if unit in ("", "mrd") and re.fullmatch(f"{TEXTURE}|intensity", quantity):
            return Heading("texture_intensity", "mrd")
        return Heading(quantity, unit)
    kind = {"C": "temperature", "h": "time"}.get(unit) or next(
        (word for word in words if word in ("temperature", "time")), ""
    )
    if kind:
        step = [word for word in words if word not in ("t", kind)]
        step = [word for word in step if word not in ("holding", "process", "treatment")] or step
        quantity = "_".join(["test", kind] if role == "test" else [*step, kind])
    return Heading(quantity, unit)
