"""A sheet with its columns understood, its rows joined to samples and grouped into conditions."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from kg.errors import GrainKGError, naming
from kg.grains.frame import Frame
from kg.readers.headings import parse_heading
from kg.readers.maps import FORMATS
from kg.readers.sources import sample_key
from kg.sheet.columns import Columns
from kg.sheet.composition import alloy_names
from kg.sheet.conditions import Rows, as_text, conditions, numbered
from kg.sheet.elements import element_of
from kg.sheet.reading import read_sheet
from kg.sheet.roles import Role, is_file
from kg.sheet.units import shown

__all__ = ["Joined", "Sheet", "read_sheet", "row_keys"]


def row_keys(cells: pd.Series) -> pd.Series:
    """What is left of a sample's name without its folder, extension, letter case and choice of separator."""
    extension = "|".join(re.escape(end) for end in FORMATS)
    names = cells.map(sample_key).astype("str").str.replace(rf"^(?:.*[/\\])?(.*)(?:{extension})$", r"\1", regex=True)
    return names.str.replace(r"[\s_-]+", "_", regex=True)


class Joined(Columns):
    """Rows joined to samples. Its series run over the rows, with "" for nothing.

    `sample` is the name of the row's sample in the study, and `named` is what the row calls it. `identity` is the
    surest name that the row has: a file's is surer than a specimen's, which several maps may share.
    """

    def __init__(self, cells: pd.DataFrame, samples: Iterable[str], overrides: Mapping[str, Role]) -> None:
        super().__init__(cells.reset_index(drop=True), overrides)
        self.named, self.sample = self.first("sample"), self._joined(list(samples))
        files = [self.values[name].fillna("") for name in self.columns("sample") if is_file(name)]
        self.identity = _first_given(self.sample, *files, self.named)

    def _joined(self, samples: list[str]) -> pd.Series:
        exact = {sample_key(name): name for name in samples}
        exact |= {sample_key(name + end): name for name in samples for end in FORMATS}
        keys = row_keys(pd.Series(samples, dtype="str"))
        loose = {key: name for key, name, twice in zip(keys, samples, keys.duplicated(False), strict=True) if not twice}
        joined = pd.Series("", self.cells.index, dtype="str")
        for name in sorted(self.columns("sample"), key=lambda name: not is_file(name)):
            for matches in (self.cells[name].map(sample_key).map(exact), row_keys(self.cells[name]).map(loose)):
                joined = joined.mask(joined == "", matches.astype("str").fillna(""))
        return joined


class Sheet(Joined):
    """Rows grouped into conditions. `specimen` and `condition` are never blank."""

    def __init__(self, cells: pd.DataFrame, samples: Iterable[str], overrides: Mapping[str, Role]) -> None:
        super().__init__(cells, samples, overrides)
        formulas = [self.cells[name] for name in self.columns("composition") if not element_of(name)]
        stated_alloy = self.first("alloy")
        self.alloy = _first_given(stated_alloy, *formulas, alloy_names(self.composition))
        stated, treatment = self.first("condition"), self._treatment_names()
        names = [self.values[name].fillna("") for name in self.columns("sample") if not is_file(name)]
        described = self._described(stated_alloy, stated, treatment)
        self.specimen = _first_given(self.sample, self.named, described)
        rows = Rows(
            _first_given(self.identity, described),
            _first_given(*names, pd.Series("", self.cells.index, dtype="str")),
            stated,
            self.alloy,
            stated_alloy != "",
            self.composition,
            as_text(self.inputs("processing")),
            as_text(self.values[self.columns("measured")]),
        )
        self.condition, self.states_condition = conditions(rows, treatment)
        # With no sample to go by, each material that the sheet tells apart is a condition.
        loose = (self.identity == "") & ~self.states_condition
        self.condition = numbered(self.condition.mask(loose, described), loose)

    def unmatched(self, samples: Iterable[str]) -> tuple[list[str], list[str]]:
        """The names of rows that have no sample, and of samples that have no row."""
        rows = self.named[(self.sample == "") & (self.named != "")].unique().tolist()
        return rows, sorted(set(samples) - set(self.sample)) if self.roles else []

    def frames(self, samples: Iterable[str], usual: Frame) -> dict[str, Frame]:
        """Each sample's frame: the usual one, but for what its rows say in the columns `map_axes` and `euler_axes`."""
        stated: dict[str, dict[str, str]] = {name: {} for name in samples}
        for column in self.columns("frame"):
            setting = parse_heading(column).quantity
            for name, row, text in zip(self.sample, self.named, self.cells[column], strict=True):
                if text:
                    with naming(f"the row of {row!r}, column {column!r}"):
                        axes = getattr(Frame(**{setting: text}), setting)
                    if stated.get(name, {}).setdefault(setting, axes) != axes:
                        raise GrainKGError(f"the sheet gives the sample {name!r} two different {setting}")
        return {name: usual.model_copy(update=own) for name, own in stated.items()}

    def _treatment_names(self) -> pd.Series:
        """Such as "300 °C 1 h"."""
        names = pd.Series("", self.cells.index, dtype="str")
        for column in self.columns("processing"):
            values, unit = self.values[column].dropna(), shown(self.units[column])
            words = {own: own if isinstance(own, str) else f"{own:g} {unit}" for own in values.unique()}
            names = (names + " " + self.values[column].map(words).astype("str").fillna("")).str.strip()
        return names

    def _described(self, stated_alloy: pd.Series, condition: pd.Series, treatment: pd.Series) -> pd.Series:
        """A name for each material, which its replicates and its tests in other directions share."""
        material = as_text(self.inputs("composition", "processing", "microstructure")) + self.alloy + "\n" + condition
        alone = (stated_alloy != "") & (material.groupby(stated_alloy).transform("nunique") == 1)
        names = (self.alloy + " " + _first_given(condition, treatment).mask(alone, "")).str.strip()
        rows = "row " + pd.Series(self.cells.index + 1).astype("str")
        return numbered(_first_given(names, rows), material)


def _first_given(first: pd.Series, *others: pd.Series) -> pd.Series:
    for other in others:
        first = first.mask(first == "", other)
    return first
