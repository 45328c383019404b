"""A sheet's columns understood: their roles, values and units, and the inputs that they give a model."""

import re
from collections.abc import Mapping

import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.composition import composition
from grainkg_kg.sheet.elements import element_of
from grainkg_kg.sheet.loads import direction_named, load_kind, loads, mode_named
from grainkg_kg.sheet.properties import known_property
from grainkg_kg.sheet.roles import Role, guess_roles, has_file_names, is_file
from grainkg_kg.sheet.units import converted, standard
from grainkg_kg.sheet.values import NOT_KNOWN, Numbers, amounts_of, numbers_of
from grainkg_kg.sheet.words import input_heading, is_code, solid_phase

_DESCRIBING: tuple[Role, ...] = ("processing", "microstructure", "test")


class Columns:
    """`values` has the sheet's columns as numbers, in `units`, or as text.

    `composition` has a column for each element, in `composition_unit`. `atomic_fractions` is None if the base
    element is not given, and NaN in a row with no composition.
    """

    def __init__(self, cells: pd.DataFrame, overrides: Mapping[str, Role]) -> None:
        self.cells = cells
        self.numbers = numbers = {name: numbers_of(name, cells[name]) for name in cells.columns}
        self.roles = guess_roles(cells, numbers, overrides)
        read = {name: self._read(name, numbers[name]) for name in self.roles}
        self.values = pd.DataFrame({name: own.values for name, own in read.items()}, cells.index)
        self.units = {name: own.unit for name, own in read.items()}
        names_unit = next((parse_heading(name).unit for name in self.columns("alloy")), "")
        self.composition, self.composition_unit, self.atomic_fractions, self.written_unit, self.nominal = composition(
            cells[self.columns("composition")], self.first("alloy"), names_unit
        )
        self._input_names: dict[str, str] = {}
        for place, name in enumerate(self.roles, 1):
            choices = (self._usual_name(name), key := parse_heading(name).key, f"{key}_{place}")
            taken = () if self.roles[name] == "composition" else self._input_names.values()
            self._input_names[name] = next(own for own in choices if own not in taken)
        self.file_columns = [name for name in self.columns("sample") if is_file(name) or has_file_names(cells[name])]
        ways = {own: name for name, own in self._input_names.items() if self.roles[name] == "test"}
        self.load_columns = [ways[own] for own in ("direction", "mode") if own in ways and "direction" in ways]

    def columns(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def find(self, wanted: str) -> str:
        """The column meant by `wanted`. If there is none, the error lists those that there are."""
        if (column := self.column_meant(wanted)) is None:
            raise GrainKGError(f"the sheet has no column {wanted!r}. It has: {listed(self.roles, 40)}")
        return column

    def column_meant(self, wanted: str) -> str | None:
        """The column meant by `wanted`, whatever its letter case, the way its unit is written, or its synonym."""
        if wanted in self.roles:
            return wanted
        heading = parse_heading(wanted)
        for alike in (
            [name for name in self.roles if parse_heading(name).key.casefold() == heading.key.casefold()],
            [name for name in self.roles if not heading.unit and parse_heading(name).quantity == heading.quantity],
            [name for name in self.roles if self._input_names[name] == wanted],
            [name for name in self.columns("measured") if self._is_synonym(name, wanted)],
        ):
            if len(alike) == 1:
                return alike[0]
        return None

    def first(self, role: Role) -> pd.Series:
        """For each row, the first text in the columns of this role, or ""."""
        result = pd.Series("", self.cells.index, dtype="str")
        for name in self.columns(role):
            result = result.mask(result == "", self.values[name].fillna(""))
        return result

    def input_name(self, column: str) -> str:
        """The column's name in `inputs` and in the graph. A formula has none of its own: it gives every element."""
        return self._input_names[column]

    def standardised(self, column: str) -> pd.Series:
        """The values of a processing, microstructure or test column, in the unit that its input name has."""
        values, unit = self.values[column], self.units[column]
        if (name := self._input_names[column]) in ("direction", "mode"):
            texts, named = self.cells[column], direction_named if name == "direction" else mode_named
            return texts.map({text: named(text) or text or None for text in texts.unique()})
        return converted(values, unit, standard(unit)) if values.dtype == float else values

    def inputs(self, *roles: Role) -> pd.DataFrame:
        """The columns of these roles, under names and in units that do not depend on how the sheet wrote them.

        Floats with NaN, or lower-case text with None. Other roles than the four that describe a test give nothing.
        """
        result: dict[str, pd.Series] = {}
        for role in roles:
            if role == "composition":
                known = self.composition.any(axis=1) | (self.atomic_fractions is None)
                result |= {symbol: self.composition[symbol].where(known) for symbol in self.composition.columns}
            for column in self.columns(role) if role in _DESCRIBING else []:
                name, values = self._input_names[column], self.standardised(column)
                if values.dtype != float or name in ("direction", "mode"):
                    texts = values.fillna("").astype("str").str.replace(r"\s+", " ", regex=True)
                    texts = texts if name == "direction" else texts.str.casefold()
                    values = pd.Series([text or None for text in texts.tolist()], texts.index, dtype=object)
                result[name] = values
        return pd.DataFrame(result, self.cells.index)

    def loads(self) -> pd.Series:
        """For each row a text that `load_named` accepts, or None if its direction is blank or not understood."""
        blank = pd.Series("", self.cells.index, dtype="str")
        direction, mode, *_ = (*(self.cells[name] for name in self.load_columns), blank, blank)
        return loads(direction, mode)

    def _is_synonym(self, column: str, wanted: str) -> bool:
        meaning, unit = known_property(wanted), parse_heading(wanted).unit
        return bool(meaning) and meaning == known_property(column) and unit in ("", self.units[column] or unit)

    def _read(self, name: str, numbers: Numbers | None) -> Numbers:
        role, text, unit = self.roles[name], self.cells[name], parse_heading(name).unit
        if role == "composition" and element_of(name):
            numbers = amounts_of(name, text) or Numbers(pd.to_numeric(text, errors="coerce").astype(float), unit)
            return Numbers(numbers.values.fillna(0.0).mask(text == NOT_KNOWN), numbers.unit)
        if role == "measured":
            return numbers or Numbers(pd.to_numeric(text, errors="coerce").astype(float), unit)
        if numbers and solid_phase(name):
            return Numbers(numbers.values, "")
        if numbers:
            whole = numbers.values.count() == text.ne("").sum()
            amount = role == "microstructure" or (role == "processing" and bool(numbers.unit or not is_code(name)))
            if amount or (role in ("test", "label") and whole) or (role == "test" and numbers.unit not in ("", "deg")):
                return numbers
        if role == "processing":
            text = text.str.replace(r"^(\d+)\.0+$", r"\1", regex=True)  # the code 2 may have been saved as 2.0
        return Numbers(_one_spelling(text).replace("", None), "")

    def _usual_name(self, name: str) -> str:
        role, heading = self.roles[name], parse_heading(name)
        if role == "composition" and (element := element_of(name)):
            return element[0]
        if role not in _DESCRIBING:
            return heading.key
        if role == "test":
            says_way = re.search("dir|angle|axis|orientation", heading.quantity)
            if says_way or (self.values[name].dtype != float and (kind := load_kind(self.cells[name]))):
                return "direction" if says_way else str(kind)
        return input_heading(name, self.units[name], role).key


def _one_spelling(text: pd.Series) -> pd.Series:
    """Text that differs only in letter case or spacing, spelled as it first appears."""
    return text.groupby(text.str.casefold().str.replace(r"\s+", " ", regex=True)).transform("first")
