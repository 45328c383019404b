"""The columns of a table: their roles, values and units, and the inputs that they give a model."""

import re
from collections.abc import Mapping

import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.tables.composition import read_composition
from grainkg_kg.sheet.tables.roles import Role, guess_roles, has_file_names, is_file_heading
from grainkg_kg.sheet.vocabulary.elements import parse_element_heading
from grainkg_kg.sheet.vocabulary.loads import combine_loads, load_kind, parse_direction, parse_mode
from grainkg_kg.sheet.vocabulary.properties import known_property
from grainkg_kg.sheet.vocabulary.units import convert_units, standard_unit
from grainkg_kg.sheet.vocabulary.values import NOT_KNOWN, Numbers, parse_amounts, parse_numbers
from grainkg_kg.sheet.vocabulary.words import input_heading, is_code, solid_phase

_INPUT_ROLES: tuple[Role, ...] = ("processing", "microstructure", "test")


class Columns:
    """A table of text cells, with each column's role, values and unit worked out.

    `values` has the columns as numbers, in `units`, or as text. `composition` has a column for each element, in
    `composition_unit`. `atomic_fractions` is None if the base element is not given, and NaN in a row with no
    composition. `nominal` marks the rows whose composition is only what an ASTM name implies.
    """

    def __init__(self, cells: pd.DataFrame, overrides: Mapping[str, Role]) -> None:
        self.cells = cells
        self.numbers = numbers = {name: parse_numbers(name, cells[name]) for name in cells.columns}
        self.roles = guess_roles(cells, numbers, overrides)
        parsed = {name: self._read(name, numbers[name]) for name in self.roles}
        self.values = pd.DataFrame({name: column.values for name, column in parsed.items()}, cells.index)
        self.units = {name: column.unit for name, column in parsed.items()}
        names_unit = next((parse_heading(name).unit for name in self.columns("alloy")), "")
        self.composition, self.composition_unit, self.atomic_fractions, self.written_unit, self.nominal = (
            read_composition(cells[self.columns("composition")], self.first("alloy"), names_unit)
        )
        self._input_names: dict[str, str] = {}
        for place, name in enumerate(self.roles, 1):
            choices = (self._preferred_input_name(name), key := parse_heading(name).key, f"{key}_{place}")
            taken = () if self.roles[name] == "composition" else self._input_names.values()
            self._input_names[name] = next(choice for choice in choices if choice not in taken)
        self.file_columns = [
            name for name in self.columns("sample") if is_file_heading(name) or has_file_names(cells[name])
        ]
        tests = {self._input_names[name]: name for name in self.columns("test")}
        self.load_columns = [tests[name] for name in ("direction", "mode") if name in tests and "direction" in tests]

    def columns(self, *roles: Role) -> list[str]:
        """List the headings of the columns that have any of these roles."""
        return [name for name, role in self.roles.items() if role in roles]

    def find(self, wanted: str) -> str:
        """Return the heading that `wanted` refers to. If there is none, the error lists the sheet's headings."""
        if (column := self.match_column(wanted)) is None:
            raise GrainKGError(f"the sheet has no column {wanted!r}. It has: {listed(self.roles, 40)}")
        return column

    def match_column(self, wanted: str) -> str | None:
        """Return the heading that `wanted` refers to, in any letter case, spelling of its unit or synonym, or None."""
        if wanted in self.roles:
            return wanted
        heading = parse_heading(wanted)
        for matches in (
            [name for name in self.roles if parse_heading(name).key.casefold() == heading.key.casefold()],
            [name for name in self.roles if not heading.unit and parse_heading(name).quantity == heading.quantity],
            [name for name in self.roles if self._input_names[name] == wanted],
            [name for name in self.columns("measured") if self._is_synonym(name, wanted)],
        ):
            if len(matches) == 1:
                return matches[0]
        return None

    def first(self, role: Role) -> pd.Series:
        """Return each row's first text in the columns of this role, or ""."""
        return self.coalesce(*(self.values[name].fillna("") for name in self.columns(role)))

    def coalesce(self, *columns: pd.Series) -> pd.Series:
        """Return each row's first text in these series, or "" if all are blank."""
        texts = pd.Series("", self.cells.index, dtype="str")
        for column in columns:
            texts = texts.mask(texts == "", column)
        return texts

    def has_input(self, name: str) -> bool:
        """Tell whether any column has this input name."""
        return name in self._input_names.values()

    def input_name(self, column: str) -> str:
        """Return a column's name in `inputs` and in the graph, such as `anneal_temperature_C`."""
        return self._input_names[column]

    def standardised(self, column: str) -> pd.Series:
        """Return the values of a processing, microstructure or test column, in the unit that its input name has."""
        values, unit = self.values[column], self.units[column]
        if (name := self._input_names[column]) in ("direction", "mode"):
            texts, parse = self.cells[column], parse_direction if name == "direction" else parse_mode
            return texts.map({text: parse(text) or text or None for text in texts.unique()})
        return convert_units(values, unit, standard_unit(unit)) if values.dtype == float else values

    def inputs(self, *roles: Role) -> pd.DataFrame:
        """Return the columns of these roles, under names and in units that do not depend on the sheet's spelling.

        They are floats with NaN, or lower-case text with None. Only the roles composition, processing, microstructure
        and test give columns.
        """
        result: dict[str, pd.Series] = {}
        for role in roles:
            if role == "composition":
                known = self.composition.any(axis=1) | (self.atomic_fractions is None)
                result |= {symbol: self.composition[symbol].where(known) for symbol in self.composition.columns}
            for column in self.columns(role) if role in _INPUT_ROLES else []:
                name, values = self._input_names[column], self.standardised(column)
                if values.dtype != float or name in ("direction", "mode"):
                    texts = values.fillna("").astype("str").str.replace(r"\s+", " ", regex=True)
                    texts = texts if name == "direction" else texts.str.casefold()
                    values = pd.Series([text or None for text in texts.tolist()], texts.index, dtype=object)
                result[name] = values
        return pd.DataFrame(result, self.cells.index)

    def loads(self) -> pd.Series:
        """Return each row's load as `parse_load` accepts it, or None if its direction is blank or unknown."""
        blank = pd.Series("", self.cells.index, dtype="str")
        direction, mode, *_ = (*(self.cells[name] for name in self.load_columns), blank, blank)
        return combine_loads(direction, mode)

    def _is_synonym(self, column: str, wanted: str) -> bool:
        meaning, unit = known_property(wanted), parse_heading(wanted).unit
        return bool(meaning) and meaning == known_property(column) and unit in ("", self.units[column] or unit)

    def _read(self, name: str, numbers: Numbers | None) -> Numbers:
        role, text, unit = self.roles[name], self.cells[name], parse_heading(name).unit
        if role == "composition" and parse_element_heading(name):
            numbers = parse_amounts(name, text) or Numbers(pd.to_numeric(text, errors="coerce").astype(float), unit)
            return Numbers(numbers.values.fillna(0.0).mask(text == NOT_KNOWN), numbers.unit)
        if role == "measured":
            return numbers or Numbers(pd.to_numeric(text, errors="coerce").astype(float), unit)
        if numbers and solid_phase(name):
            return Numbers(numbers.values, "")
        if numbers:
            all_numeric = numbers.values.count() == text.ne("").sum()
            is_amount = role == "microstructure" or (role == "processing" and bool(numbers.unit or not is_code(name)))
            if (
                is_amount
                or (role in ("test", "label") and all_numeric)
                or (role == "test" and numbers.unit not in ("", "deg"))
            ):
                return numbers
        if role == "processing":
            text = text.str.replace(r"^(\d+)\.0+$", r"\1", regex=True)  # the code 2 may have been saved as 2.0
        return Numbers(_unify_spelling(text).replace("", None), "")

    def _preferred_input_name(self, name: str) -> str:
        role, heading = self.roles[name], parse_heading(name)
        if role == "composition" and (element := parse_element_heading(name)):
            return element[0]
        if role not in _INPUT_ROLES:
            return heading.key
        if role == "test":
            if re.search("dir|angle|axis|orientation", heading.quantity):
                return "direction"
            if self.values[name].dtype != float and (kind := load_kind(self.cells[name])):
                return kind
        return input_heading(name, self.units[name], role).key


def _unify_spelling(text: pd.Series) -> pd.Series:
    """Respell texts that differ only in letter case or spacing as the first of them."""
    return text.groupby(text.str.casefold().str.replace(r"\s+", " ", regex=True)).transform("first")
