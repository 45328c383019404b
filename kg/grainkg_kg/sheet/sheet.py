"""A sheet with its columns understood, its rows joined to samples and grouped into conditions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import pandas as pd

from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.errors import GrainKGError, naming
from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import Notice
from grainkg_kg.sheet.columns import Columns
from grainkg_kg.sheet.composition import alloy_names
from grainkg_kg.sheet.conditions import Rows, as_text, conditions, numbered, or_only
from grainkg_kg.sheet.designations import TRACE_WT_PCT
from grainkg_kg.sheet.elements import element_of
from grainkg_kg.sheet.measurements import Measurements
from grainkg_kg.sheet.names import name_key
from grainkg_kg.sheet.roles import Role, is_comment, is_replicate
from grainkg_kg.sheet.units import shown, standard


class Sheet(Columns):
    """Rows joined to samples and grouped into conditions. Its series run over the rows, with "" for nothing.

    `sample` is the name of the row's map in the study, and `named` is what the row calls it. `specimen` and
    `condition` are never blank. `origins` has each row's `source`, `table` and `line`, whether it is `excluded`, and
    its raw `curve`.
    """

    def __init__(
        self,
        cells: pd.DataFrame,
        samples: Iterable[str],
        overrides: Mapping[str, Role],
        origins: pd.DataFrame | None = None,
        notices: Sequence[Notice] = (),
    ) -> None:
        super().__init__(cells.reset_index(drop=True), overrides)
        typed = {"source": "", "table": 0, "line": self.cells.index + 1, "excluded": False, "curve": None}
        self.origins = pd.DataFrame(typed, self.cells.index) if origins is None else origins.set_axis(self.cells.index)
        self.excluded = self.origins["excluded"].astype(bool)
        self.has_result = self.values[self.columns("measured")].notna().any(axis=1)
        self.named, self.sample = self.first("sample"), self._joined(list(samples))
        formulas = [self.cells[name] for name in self.columns("composition") if not element_of(name)]
        self.alloy = self._first_given(self.first("alloy"), *formulas)
        if (unnamed := self.alloy == "").any():
            self.alloy = self.alloy.mask(unnamed, alloy_names(self.composition[unnamed]))
        self.comment = self._first_given(*(self.cells[name] for name in self.columns("label") if is_comment(name)))
        self._group()
        self.notices = [*notices, *self._composition_notices()]

    def unmatched(self, samples: Iterable[str]) -> tuple[list[str], list[str]]:
        """The names of rows that have no sample, and of samples that have no row."""
        files = self._first_given(*(self.cells[name] for name in self.file_columns))
        # The specimens of a table of tests are no missing maps, if their condition has its maps from elsewhere.
        mapped = self.sample != ""
        expected = (
            (files != "")
            | mapped.groupby(self.origins["table"]).transform("any")
            | (not mapped.any() and not self.file_columns)
        )
        expected |= ~mapped.groupby(self.condition).transform("any") & (not self.file_columns)
        rows = self._first_given(files, self.named)[~mapped & (self.named != "") & expected].unique().tolist()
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

    @cached_property
    def measurements(self) -> Measurements:
        return Measurements(self)

    @cached_property
    def condition_of(self) -> dict[str, str]:
        """The condition of each map that has a row."""
        mapped = self.sample != ""
        return dict(zip(self.sample[mapped].tolist(), self.condition[mapped].tolist(), strict=True))

    @cached_property
    def excluded_maps(self) -> set[str]:
        """The maps whose every row is marked to be excluded."""
        marked = self.excluded.groupby(self.sample).all()
        return set(marked.index[marked]) - {""}

    def _joined(self, samples: list[str]) -> pd.Series:
        exact = {sample_key(name): name for name in samples}
        exact |= {sample_key(name + end): name for name in samples for end in FORMATS}
        keys = pd.Series([name_key(name, is_sample=True) for name in samples], dtype="str")
        loose = {key: name for key, name, twice in zip(keys, samples, keys.duplicated(False), strict=True) if not twice}
        found: list[pd.Series] = []
        for name in sorted(self.columns("sample"), key=lambda name: name not in self.file_columns):
            cells = self.cells[name]
            matches = {
                text: exact.get(sample_key(text)) or loose.get(name_key(text, True), "")
                for text in cells.unique().tolist()
            }
            # Beside a list of the maps, specimen 3 is not the map 3.ctf.
            is_count = cells.str.isdecimal() & bool(found) & (name not in self.file_columns)
            found.append(cells.map(matches).astype("str").mask(is_count, ""))
        return self._first_given(*found)

    def _group(self) -> None:
        """Name each row's specimen and condition."""
        stated, stated_alloy = self.first("condition"), self.first("alloy")
        treatment, treatment_names = as_text(self.inputs("processing")), self._treatment_names()
        files = self._first_given(*(self.values[name].fillna("") for name in self.file_columns))
        names = {name: self.values[name].fillna("") for name in self.columns("sample") if name not in self.file_columns}
        called = self._first_given(*names.values())
        is_material = (self.alloy != "") | (treatment != "") | (stated != "")
        # A specimen that is no map, and that no other table speaks of, only numbers a replicate of its material.
        counts = self._first_given(*(cells for name, cells in names.items() if "specimen" in name.lower()))
        alone = self.origins["table"].groupby(counts).transform("nunique") == 1
        counts = counts.where((self.sample == "") & (files == "") & is_material & alone, "")
        numbers = [self.cells[name] for name in self.columns("label") if is_replicate(name)]
        self.replicate = self._first_given(*numbers, counts)
        called = called.mask(counts != "", "")
        identity = self._first_given(self.sample, files, called)

        # Each test may have its own grain size. Those that are not numbered as replicates are then of other materials.
        material = as_text(self.inputs("composition")) + treatment + self.alloy + "\n" + stated
        sized = as_text(self.inputs("microstructure")).where(
            (identity == "") & (self.replicate == "") & (self.has_result | (not self.has_result.any())), ""
        )
        sized = or_only(sized, material)
        described = self._described(material + sized, stated_alloy, self._first_given(stated, treatment_names))
        self.specimen = self._first_given(self.sample, self.named, described)
        # Maps with the very same results are of one material. Other rows that say nothing of theirs may be of any.
        results = as_text(self.values[self.columns("measured")])
        results = results.where((material.str.strip() != "") | (self.sample + files != ""), "")
        rows = Rows(
            self._first_given(identity, described),
            called,
            stated,
            self.alloy,
            stated_alloy != "",
            self.composition,
            treatment + sized.where(stated != "", ""),
            results,
        )
        condition, is_stated, self.states_condition = conditions(rows, treatment_names)

        # Tests need no map's name: they and the maps of the same alloy and treatment are one condition.
        loose = (identity == "") & ~is_stated
        is_map = (self.sample != "") | (files != "")
        only_maps, only_tests = (
            kind.groupby(described).transform("any") for kind in (is_map & ~self.has_result, ~is_map & self.has_result)
        )
        several = (treatment != "") & (self._first_given(called, identity).groupby(condition).transform("nunique") > 1)
        by_material = (
            is_material & ~is_stated & (loose.groupby(described).transform("any") | (only_maps & only_tests) | several)
        )
        name = described.where(by_material & ~loose).groupby(condition).transform("first").mask(loose, described)
        self.condition = numbered(name.fillna(condition).astype("str"), name.notna())

    def _treatment_names(self) -> pd.Series:
        """Such as "300 °C 1 h"."""
        names = self._first_given()
        for column in self.columns("processing"):
            values, unit = self.values[column].dropna(), shown(self.units[column])
            words = {own: own if isinstance(own, str) else f"{own:g} {unit}" for own in values.unique()}
            if standard(self.units[column]) not in ("wt_pct", "at_pct"):
                names = (names + " " + self.values[column].map(words).astype("str").fillna("")).str.strip()
        return names

    def _described(self, material: pd.Series, stated_alloy: pd.Series, treatment: pd.Series) -> pd.Series:
        """A name for each material, which its replicates and its tests in other directions share."""
        alone = (stated_alloy != "") & (material.groupby(stated_alloy).transform("nunique") == 1)
        names = (self.alloy + " " + treatment.mask(alone, "")).str.strip()
        rows = "row " + pd.Series(self.cells.index + 1).astype("str")
        counted = rows.groupby(material).transform("first").where(self.replicate != "", rows)
        return numbered(self._first_given(names, counted), material)

    def _composition_notices(self) -> Iterable[Notice]:
        for row, alloy in self.alloy[self.nominal].drop_duplicates().items():
            amounts = self.composition.loc[[row]]
            cause = "No analysis is given, so the composition is the nominal one of the ASTM name"
            cause += f", with {TRACE_WT_PCT} wt% for a digit 0" if amounts.eq(TRACE_WT_PCT).any(axis=None) else ""
            yield Notice(
                alloy,
                cause,
                "To give the analysis, add a table of alloys and their elements",
                alloy_names(amounts).item(),
            )
        known = self.composition.any(axis=1)
        for alloy in self.alloy[~known].unique().tolist() if known.any() else []:
            if alloy:
                yield Notice(alloy, "its composition is not known", "Add it to a table of alloys and their elements")

    def _first_given(self, *columns: pd.Series) -> pd.Series:
        result = pd.Series("", self.cells.index, dtype="str")
        for column in columns:
            result = result.mask(result == "", column)
        return result
