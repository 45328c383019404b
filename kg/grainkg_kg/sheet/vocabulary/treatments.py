"""A treatment that is written in one cell, such as `350°C/1h`."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from grainkg_kg.formats.tables.headings import parse_heading, parse_unit
from grainkg_kg.sheet.vocabulary.units import in_standard_unit

_NUMBER = r"(?<![A-Za-z\d.,])((?:(?<![^\s(])-)?\d{1,6}(?:[.,]\d{1,6})?)"
_TEMPERATURE = re.compile(rf"{_NUMBER} ?([°ºo˚] ?C|deg\.? ?C|° ?F|C|K)(?![a-z])(?![A-Z][A-Za-z])")
_TIME = re.compile(
    r"(?<![\d.,])(?<![A-BD-JL-Za-wyz])(\d{1,6}(?:[.,]\d{1,6})?) ?(hours?|hrs?|h|minutes?|mins?|secs?|s|days?)(?![a-z])",
    re.IGNORECASE,
)
_FILLER = re.compile(r"(?i)\b(?:for|at|x|anneal(?:ed|ing)?)\b|[^\w.%]+|_|(?<!\d)\.|\.(?!\d)")


class Treatment(NamedTuple):
    """One step of heating, and the `rest` of what the cell says. A cell with several steps is all `rest`."""

    temperature_C: float | None
    time_h: float | None
    rest: str

    @property
    def has_temperature_and_time(self) -> bool:
        return self.temperature_C is not None and self.time_h is not None


@lru_cache(maxsize=65536)
def parse_treatment(text: str) -> Treatment:
    """Read the temperature in °C and the time in hours from a cell."""
    plain = re.sub(r"(?<=\d)( ?°?)c\b", r"\1C", unicodedata.normalize("NFKC", text.replace("º", "°")).replace("_", " "))
    plain = re.sub(r"(?<=[CK])x(?=\d)", " ", plain)
    temperatures, times = _TEMPERATURE.findall(plain), _TIME.findall(plain)
    if len(temperatures) > 1 or len(times) > 1 or not (temperatures or times):
        return Treatment(None, None, text)
    rest = " ".join(_FILLER.sub(" ", _TEMPERATURE.sub(" ", _TIME.sub(" ", plain))).split())
    return Treatment(_standard_value(temperatures), _standard_value(times), rest)


def _standard_value(matches: list[tuple[str, str]]) -> float | None:
    if not matches:
        return None
    number, unit = matches[0]
    return in_standard_unit(float(number.replace(",", ".")), parse_unit(unit.replace("˚", "°")))


def holds_treatments(cells: pd.Series) -> bool:
    """Tell whether most of the cells are a temperature and a time, and nothing else."""
    parsed = [parse_treatment(text) for text in cells.unique().tolist()[:200] if text]
    return 2 * sum(treatment.has_temperature_and_time and not treatment.rest for treatment in parsed) > len(parsed)


def split_treatment_column(heading: str, cells: pd.Series) -> dict[str, pd.Series]:
    """Split a column into a temperature, a time and a route, such as "as-rolled". Blank parts are left out."""
    parsed = {text: parse_treatment(text) for text in cells.unique().tolist()}
    step = re.sub(r"\s*[(\[].*", "", heading)
    generic = re.fullmatch(r"conditions?.*|(heat_)?treatment|ht|state|process(ing)?", parse_heading(step).quantity)
    step = "Treatment" if generic else re.sub(r"(?i)[ _](conditions?|treatment|parameters)$", "", step)
    columns = {}
    for place, name in enumerate((f"{step} temperature (°C)", f"{step} time (h)", f"{step} route")):
        parts = {text: treatment[place] for text, treatment in parsed.items()}
        texts = {text: f"{part:.10g}" if isinstance(part, float) else part or "" for text, part in parts.items()}
        if any(texts.values()):
            columns[name] = cells.map(texts).astype("str")
    return columns
