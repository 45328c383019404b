"""The parameters of a named query, checked against the study. A wrong name would give an empty or a false table."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any

import grainkg_cypher as cypher
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import notify
from grainkg_kg.sheet.merging.descriptions import condition_properties
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.vocabulary.elements import parse_element_heading
from grainkg_kg.sheet.vocabulary.names import name_key
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.overlays import read_overlays

_PROPERTY_IS_OPTIONAL = ("weak_textures", "gaps")  # these still run if the study lacks their default property
_WHOLE_NUMBERS = ("limit", "top", "grain")


def resolve_query(folder: StudyFolder, text: str, parameters: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the Cypher and parameters of a query or the name of one, with names as the study spells them."""
    if "study" in parameters:
        raise GrainKGError("$study is always this study's id, and cannot be set")
    if not re.fullmatch(r"[\w-]*", text.strip()):  # it is Cypher, not a name
        return text, dict(parameters)
    name, library = text.strip().lower().replace("-", "_"), cypher.named_queries()
    if name not in library:
        raise GrainKGError(f"there is no query named {text.strip()!r}. There are: {listed(library, 50)}")
    named = library[name]
    if unknown := set(parameters) - set(named.defaults):
        raise GrainKGError(f"{name} has no parameter {listed(unknown)}. It takes: {listed(named.defaults) or 'none'}")
    if "simulated_" in named.text and not any(
        "simulated_load" in read_overlays(folder, record).properties for record in folder.records().values()
    ):
        raise GrainKGError(f"{name} asks of simulated grains, and the study has none. Simulate it first")
    values, names = named.defaults | dict(parameters), StudyNames(folder)
    finders: dict[str, Callable[[str], str]] = {
        "property": names.property,
        "element": names.element,
        "sample": names.sample,
        "family": names.family,
        "by": names.setting,
    }
    for key, default in named.defaults.items():
        if key in finders:
            try:
                values[key] = finders[key](str(values[key]).strip())
            except GrainKGError as error:
                if name not in _PROPERTY_IS_OPTIONAL or values[key] != default:
                    raise GrainKGError(f"{name}, parameter {key}: {error}") from error
                notify(name, str(error), "Name one as the parameter `property`")
            continue
        number_type = int if key in _WHOLE_NUMBERS else int | float
        if isinstance(values[key], bool) or not isinstance(values[key], number_type):
            raise GrainKGError(f"{name}, parameter {key}: it takes a number such as {default}, not {values[key]!r}")
    if "grain" in values:
        names.check_grain(values["sample"], values["grain"])
    return named.text, values


class StudyNames:
    """Each method returns the study's spelling of a name, or refuses it with a list of those that there are."""

    def __init__(self, folder: StudyFolder) -> None:
        self._folder, self._records = folder, folder.records()

    @cached_property
    def _sheet(self) -> Sheet:
        return self._folder.sheet(list(self._records))

    def choices(self) -> dict[str, list[str]]:
        """Return the names that the study has for each parameter."""
        return {
            "property": self._sheet.columns("measured"),
            "element": self._elements(),
            "sample": list(self._records),
            "condition": self._sheet.condition.unique().tolist(),
            "alloy": list(filter(None, self._sheet.alloy.unique())),
            "family": self._families(),
            "by": self._settings(),
        }

    def property(self, wanted: str) -> str:
        """Match a property as `train` matches its target."""
        measured = self._sheet.columns("measured")
        return _one_of(self._sheet.match_column(wanted), measured, wanted, "measured property")

    def element(self, wanted: str) -> str:
        element = parse_element_heading(wanted)
        return _one_of(element[0] if element else None, self._elements(), wanted, "element")

    def sample(self, wanted: str) -> str:
        if not wanted or wanted in self._records:
            return wanted
        key = name_key(wanted, is_sample=True)
        alike = [name for name in self._records if name_key(name, is_sample=True) == key]
        return _one_of(alike[0] if len(alike) == 1 else None, self._records, wanted, "sample")

    def family(self, wanted: str) -> str:
        return _one_of(parse_heading(wanted).quantity, self._families(), wanted, "slip family")

    def setting(self, wanted: str) -> str:
        column = self._sheet.match_column(wanted)
        name = self._sheet.input_name(column) if column else wanted
        return _one_of(name, self._settings(), wanted, "property of conditions")

    def _elements(self) -> list[str]:
        amounts = self._sheet.composition
        return [symbol for symbol in amounts.columns if amounts[symbol].ne(0).any()]

    def _families(self) -> list[str]:
        keys = dict.fromkeys(key for record in self._records.values() for key in record.summary)
        return [match[1] for key in keys if (match := re.fullmatch(r"schmid_(.*)_area_weighted", key))]

    def _settings(self) -> list[str]:
        known = dict.fromkeys(name for properties in condition_properties(self._sheet).values() for name in properties)
        return [*known, "name"]

    def check_grain(self, sample: str, grain: int) -> None:
        for name in [sample] if sample else list(self._records)[:1]:
            if grain not in (numbers := self._folder.load(name).grain_columns["grain"]):
                raise GrainKGError(f"{name} has no grain {grain}. Its grains are {numbers.min()} to {numbers.max()}")


def _one_of(match: str | None, known: Collection[str], wanted: str, kind: str) -> str:
    if match is None or match not in known:
        raise GrainKGError(f"the study has no {kind} {wanted!r}. It has: {listed(known, 40) or 'none'}")
    return match
