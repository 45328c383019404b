"""What a title, a worksheet's name or a file's name says of all the rows under it."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from grainkg_kg.sheet.columns import Columns
from grainkg_kg.sheet.designations import nominal_composition
from grainkg_kg.sheet.formulas import parse_formula
from grainkg_kg.sheet.names import contains, tokens_of
from grainkg_kg.sheet.spread import ALLOY, DIRECTION, MODE, TEST_TEMPERATURE, TREATMENT
from grainkg_kg.sheet.treatments import parse_treatment
from grainkg_kg.sheet.values import ROOM_TEMPERATURE_C

CONDITION, STRAIN_RATE = "Condition", "Strain rate (/s)"

_DIRECTION = re.compile(r"(?<![A-Za-z\d.])([RTN]D|\d{1,2} ?(?:°(?! ?[CF])|deg\b(?!\.? ?C)))(?![A-Za-z\d])")
_RATE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?(?:[eE]-?\d{1,2})?|10\^?[-−]\d) ?(?:1?/s|s\^?[-−⁻][1¹])(?![a-z])")
_MODES = {"tension": r"\btensi(on|le)", "compression": r"\bcompress"}
_PROCESSING = re.compile(r"(?i)anneal|age[di]|ageing|treat|roll|extru|homogeni|temper(?!at)|solution")


class Known(NamedTuple):
    """The names that the workbook's tables use."""

    alloys: Collection[str]
    conditions: Collection[str]
    treatment_temperatures_C: Collection[float]

    @classmethod
    def of(cls, tables: Sequence[Columns]) -> "Known":
        alloys = {name for table in tables for name in table.first("alloy").unique()}
        conditions = {name for table in tables for name in table.first("condition").unique()}
        temperatures = {
            value for table in tables for value in table.inputs("processing").filter(regex="_C$").to_numpy().flat
        }
        return cls(alloys - {""}, conditions - {""}, temperatures)


def stated_in(text: str, table: Columns, known: Known, is_file_name: bool) -> dict[str, str]:
    """Give a cell for each thing that the text states and the table has no column for."""
    text, inputs = text[:300].replace("_", " "), set(map(table.input_name, table.roles))
    found = {}
    if table.columns("measured"):
        modes = [mode for mode, words in _MODES.items() if re.search(words, text, re.IGNORECASE)]
        directions, rates = set(_DIRECTION.findall(text)), _RATE.findall(text)
        if len(modes) == 1 and "mode" not in inputs:
            found[MODE] = modes[0]
        if len(directions) == 1 and "direction" not in inputs:
            found[DIRECTION] = directions.pop()
        if len(rates) == 1 and not any(name.startswith("strain_rate") for name in inputs):
            found[STRAIN_RATE] = format(float(re.sub(r"10\^?[-−]", "1e-", rates[0])), "g")
    # A map or a named condition is of one material already, whatever its file is called.
    named = bool(table.columns("condition") or (is_file_name and table.columns("sample")))
    temperature, time, _ = parse_treatment(_RATE.sub("", text))
    if temperature is None and re.search(r"\bRT\b|(?i:room temp)", text):
        temperature = ROOM_TEMPERATURE_C
    if temperature is not None:
        treated = time is not None or _PROCESSING.search(text) or temperature in known.treatment_temperatures_C
        if treated and not (named or table.columns("processing")):
            found[TREATMENT] = f"{temperature:g} °C" + (f" {time:.10g} h" if time is not None else "")
        elif table.columns("measured") and time is None and not _PROCESSING.search(text):
            found |= {} if "test_temperature_C" in inputs else {TEST_TEMPERATURE: f"{temperature:g}"}
    if not named and (condition := _named(text, known.conditions)):
        return {name: cell for name, cell in found.items() if name != TREATMENT} | {CONDITION: condition}
    if not (named or table.columns("alloy", "composition")):
        words = re.split(r"[\s,;:()]+", text)
        alloys = [word for word in words if nominal_composition(word) or ("-" in word and parse_formula(word))]
        found |= {ALLOY: alloy} if (alloy := _named(text, known.alloys) or _named(text, alloys)) else {}
    return found


def described(cells: Mapping[str, str]) -> str:
    return ", ".join(f"{heading} = {cell}" for heading, cell in cells.items())


def _named(text: str, names: Collection[str]) -> str | None:
    """Find the one name that the text holds. A name as short as "A" or "1" must be all of it."""
    tokens = tokens_of(text)
    found = {
        tokens_of(name): name
        for name in names
        if tokens == tokens_of(name) or (len(name) > 2 and contains(tokens, tokens_of(name)))
    }
    longest = [
        name for part, name in found.items() if not any(part != other and contains(other, part) for other in found)
    ]
    return longest[0] if len(longest) == 1 else None
