"""What a title, a worksheet's name or a file's name says of all the rows under it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.vocabulary.formulas import names_composition
from grainkg_kg.sheet.vocabulary.names import contains, tokenise
from grainkg_kg.sheet.vocabulary.treatments import parse_treatment
from grainkg_kg.sheet.vocabulary.values import ROOM_TEMPERATURE_C
from grainkg_kg.sheet.vocabulary.words import (
    ALLOY,
    CONDITION,
    DIRECTION,
    MODE,
    STRAIN_RATE,
    TEST_TEMPERATURE,
    TREATMENT,
)

_DIRECTION = re.compile(r"(?<![A-Za-z\d.])([RTN]D|\d{1,2} ?(?:°(?! ?[CF])|deg\b(?!\.? ?C)))(?![A-Za-z\d])")
_RATE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?(?:[eE]-?\d{1,2})?|10\^?[-−]\d) ?(?:1?/s|s\^?[-−⁻][1¹])(?![a-z])")
_MODES = {"tension": r"\btensi(on|le)", "compression": r"\bcompress"}
_PROCESSING = re.compile(r"(?i)anneal|age[di]|ageing|treat|roll|extru|homogeni|temper(?!at)|solution")


class KnownNames(NamedTuple):
    """The names that the workbook's tables use."""

    alloys: Collection[str]
    conditions: Collection[str]
    treatment_temperatures_C: Collection[float]

    @classmethod
    def of(cls, tables: Sequence[Columns]) -> "KnownNames":
        alloys = {name for table in tables for name in table.first("alloy").unique()}
        conditions = {name for table in tables for name in table.first("condition").unique()}
        temperatures = {
            value for table in tables for value in table.inputs("processing").filter(regex="_C$").to_numpy().flat
        }
        return cls(alloys - {""}, conditions - {""}, temperatures)


def cells_from_title(text: str, table: Columns, known: KnownNames, is_file_name: bool) -> dict[str, str]:
    """Give a cell for each thing that the text states and the table has no column for."""
    text, inputs = text[:300].replace("_", " "), set(map(table.input_name, table.roles))
    stated = {}
    if table.columns("measured"):
        modes = [mode for mode, words in _MODES.items() if re.search(words, text, re.IGNORECASE)]
        directions, rates = set(_DIRECTION.findall(text)), _RATE.findall(text)
        if len(modes) == 1 and "mode" not in inputs:
            stated[MODE] = modes[0]
        if len(directions) == 1 and "direction" not in inputs:
            stated[DIRECTION] = directions.pop()
        if len(rates) == 1 and not any(name.startswith("strain_rate") for name in inputs):
            stated[STRAIN_RATE] = format(float(re.sub(r"10\^?[-−]", "1e-", rates[0])), "g")
    # A map or a named condition is of one material already, whatever its file is called.
    names_material = bool(table.columns("condition") or (is_file_name and table.columns("sample")))
    temperature, time, _ = parse_treatment(_RATE.sub("", text))
    if temperature is None and re.search(r"\bRT\b|(?i:room temp)", text):
        temperature = ROOM_TEMPERATURE_C
    if temperature is not None:
        says_treatment = time is not None or _PROCESSING.search(text)
        treated = says_treatment or temperature in known.treatment_temperatures_C
        if treated and not (names_material or table.columns("processing")):
            stated[TREATMENT] = f"{temperature:g} °C" + (f" {time:.10g} h" if time is not None else "")
        elif table.columns("measured") and not (says_treatment or "test_temperature_C" in inputs):
            stated[TEST_TEMPERATURE] = f"{temperature:g}"
    if not names_material and (condition := _find_name(text, known.conditions)):
        return {name: cell for name, cell in stated.items() if name != TREATMENT} | {CONDITION: condition}
    if not (names_material or table.columns("alloy", "composition")):
        alloys = list(filter(names_composition, re.split(r"[\s,;:()]+", text)))
        if alloy := _find_name(text, known.alloys) or _find_name(text, alloys):
            stated[ALLOY] = alloy
    return stated


def _find_name(text: str, names: Collection[str]) -> str | None:
    """Find the one name that the text holds. A name as short as "A" or "1" must be all of it."""
    tokens = tokenise(text)
    matches = {
        tokenise(name): name
        for name in names
        if tokens == tokenise(name) or (len(name) > 2 and contains(tokens, tokenise(name)))
    }
    longest = [
        name for part, name in matches.items() if not any(part != other and contains(other, part) for other in matches)
    ]
    return longest[0] if len(longest) == 1 else None
