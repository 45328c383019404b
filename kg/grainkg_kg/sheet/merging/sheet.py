"""The merged sheet: its rows joined to samples and grouped into conditions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import pandas as pd

from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.formats.discovery.sources import sample_key
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import Notice
from grainkg_kg.sheet.merging.conditions import RowFacts, name_conditions
from grainkg_kg.sheet.merging.measurements import Measurements
from grainkg_kg.sheet.tables.columns import Columns
from grainkg_kg.sheet.tables.composition import alloy_names
from grainkg_kg.sheet.tables.grouping import fill_if_unique, number_duplicates, row_keys
from grainkg_kg.sheet.tables.roles import Role, is_comment, is_replicate
from grainkg_kg.sheet.vocabulary.elements import parse_element_heading
from grainkg_kg.sheet.vocabulary.formulas import TRACE_WT_PCT
from grainkg_kg.sheet.vocabulary.names import name_key
from grainkg_kg.sheet.vocabulary.units import display_unit, standard_unit


class Sheet(Columns):
    """All the rows of a study's tables, joined to samples and grouped into conditions.

    Each series has a value for each row, with "" for nothing. `sample` is the name of the row's map in the study, and
    `given_name` is what the row calls it. `specimen` and `condition` are never blank. `states_condition` marks the rows
    that the sheet itself groups. `origins` has each row's `source`, `table`, `line`, `excluded` and raw `curve`.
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
        self.given_name, self.sample = self.first("sample"), self._match_samples(list(samples))
        formulas = [self.cells[name] for name in self.columns("composition") if not parse_element_heading(name)]
        self.alloy = self.coalesce(self.first("alloy"), *formulas)
        if (unnamed := self.alloy == "").any():
            self.alloy = self.alloy.mask(unnamed, alloy_names(self.composition[unnamed]))
        self.comment = self.coalesce(*(self.cells[name] for name in self.columns("label") if is_comment(name)))
        self._name_rows()
        self.notices = [*notices, *self._composition_notices()]

    def unmatched(self, samples: Iterable[str]) -> tuple[list[str], list[str]]:
        """List the names of rows that have no sample, and of samples that have no row."""
        files = self.coalesce(*(self.cells[name] for name in self.file_columns))
        # The specimens of a table of tests are no missing maps, if their condition has its maps from elsewhere.
        mapped = self.sample != ""
        expected = (files != "") | mapped.groupby(self.origins["table"]).transform("any")
        if not self.file_columns:
            expected |= ~mapped.groupby(self.condition).transform("any")
        rows = self.coalesce(files, self.given_name)[~mapped & (self.given_name != "") & expected].unique().tolist()
        return rows, sorted(set(samples) - set(self.sample)) if self.roles else []

    def frames(self, samples: Iterable[str], usual: Frame) -> dict[str, Frame]:
        """Return each sample's frame: the `usual` one, changed by its rows' `map_axes` and `euler_axes`."""
        stated: dict[str, dict[str, str]] = {name: {} for name in samples}
        for column in self.columns("frame"):
            setting = parse_heading(column).quantity
            for name, row, text in zip(self.sample, self.given_name, self.cells[column], strict=True):
                if text:
                    with errors_about(f"the row of {row!r}, column {column!r}"):
                        axes = getattr(Frame(**{setting: text}), setting)
                    if stated.get(name, {}).setdefault(setting, axes) != axes:
                        raise GrainKGError(f"the sheet gives the sample {name!r} two different {setting}")
        return {name: usual.model_copy(update=axes_given) for name, axes_given in stated.items()}

    @cached_property
    def measurements(self) -> Measurements:
        """The measured values, and the means of their replicates."""
        missing_map = self.given_name.where(self.cells[self.file_columns].ne("").any(axis=1), "")
        about = {
            "condition": self.condition,
            "map": self.sample.mask(self.sample == "", missing_map),
            "replicate": self.replicate,
            "excluded": self.excluded,
            "from_curve": self.origins["curve"].notna(),
        }
        return Measurements(self, pd.DataFrame(about), self.origins["source"])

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

    def _match_samples(self, samples: list[str]) -> pd.Series:
        """Return the sample that each row names: exactly, or else in another spelling that fits only one."""
        exact = {sample_key(name): name for name in samples}
        exact |= {sample_key(name + end): name for name in samples for end in FORMATS}
        keys = pd.Series([name_key(name, is_sample=True) for name in samples], dtype="str")
        loose = {
            key: name for key, name, twice in zip(keys, samples, keys.duplicated(keep=False), strict=True) if not twice
        }
        matched: list[pd.Series] = []
        for name in sorted(self.columns("sample"), key=lambda name: name not in self.file_columns):
            cells = self.cells[name]
            matches = {
                text: exact.get(sample_key(text)) or loose.get(name_key(text, is_sample=True), "")
                for text in cells.unique().tolist()
            }
            # Beside a list of the maps, specimen 3 is not the map 3.ctf.
            is_count = cells.str.isdecimal() & bool(matched) & (name not in self.file_columns)
            matched.append(cells.map(matches).astype("str").mask(is_count, ""))
        return self.coalesce(*matched)

    def _name_rows(self) -> None:
        """Name each row's specimen and condition."""
        stated, stated_alloy = self.first("condition"), self.first("alloy")
        treatment, treatment_names = row_keys(self.inputs("processing")), self._treatment_names()
        files = self.coalesce(*(self.values[name].fillna("") for name in self.file_columns))
        names = {name: self.values[name].fillna("") for name in self.columns("sample") if name not in self.file_columns}
        specimen_names = self.coalesce(*names.values())
        is_material = (self.alloy != "") | (treatment != "") | (stated != "")
        # A specimen that is no map, and that no other table names, only numbers a replicate of its material.
        ordinals = self.coalesce(*(cells for name, cells in names.items() if "specimen" in name.lower()))
        in_one_table = self.origins["table"].groupby(ordinals).transform("nunique") == 1
        ordinals = ordinals.where((self.sample == "") & (files == "") & is_material & in_one_table, "")
        numbers = [self.cells[name] for name in self.columns("label") if is_replicate(name)]
        self.replicate = self.coalesce(*numbers, ordinals)
        specimen_names = specimen_names.mask(ordinals != "", "")
        identity = self.coalesce(self.sample, files, specimen_names)

        # Each test may have its own grain size. Those that are not numbered as replicates are then of other materials.
        material = row_keys(self.inputs("composition")) + treatment + self.alloy + "\n" + stated
        microstructure = row_keys(self.inputs("microstructure")).where(
            (identity == "") & (self.replicate == "") & (self.has_result | (not self.has_result.any())), ""
        )
        microstructure = fill_if_unique(microstructure, material)
        material_names = self._material_names(
            material + microstructure, stated_alloy, self.coalesce(stated, treatment_names)
        )
        self.specimen = self.coalesce(self.sample, self.given_name, material_names)
        # Maps with the very same results are of one material. Other rows that say nothing of theirs may be of any.
        results = row_keys(self.values[self.columns("measured")])
        results = results.where((material.str.strip() != "") | (self.sample + files != ""), "")
        rows = RowFacts(
            subject=self.coalesce(identity, material_names),
            specimen=specimen_names,
            condition=stated,
            alloy=self.alloy,
            alloy_is_named=stated_alloy != "",
            composition=self.composition,
            treatment=treatment + microstructure.where(stated != "", ""),
            results=results,
        )
        condition, is_stated, self.states_condition = name_conditions(rows, treatment_names)

        # Tests need no map's name: they and the maps of the same alloy and treatment are one condition.
        unnamed = (identity == "") & ~is_stated
        is_map = (self.sample != "") | (files != "")
        only_maps, only_tests = (
            kind.groupby(material_names).transform("any")
            for kind in (is_map & ~self.has_result, ~is_map & self.has_result)
        )
        samples = self.coalesce(specimen_names, identity).groupby(condition).transform("nunique")
        has_unnamed = unnamed.groupby(material_names).transform("any")
        needs_name = has_unnamed | (only_maps & only_tests) | ((treatment != "") & (samples > 1))
        by_material = is_material & ~is_stated & needs_name
        name = material_names.where(by_material & ~unnamed).groupby(condition).transform("first")
        name = name.mask(unnamed, material_names)
        self.condition = number_duplicates(name.fillna(condition).astype("str"), name.notna())

    def _treatment_names(self) -> pd.Series:
        """Put each row's treatment into words, such as "300 °C 1 h"."""
        names = self.coalesce()
        for column in self.columns("processing"):
            values, unit = self.values[column].dropna(), display_unit(self.units[column])
            words = {value: value if isinstance(value, str) else f"{value:g} {unit}" for value in values.unique()}
            if standard_unit(self.units[column]) not in ("wt_pct", "at_pct"):
                names = (names + " " + self.values[column].map(words).astype("str").fillna("")).str.strip()
        return names

    def _material_names(self, material: pd.Series, stated_alloy: pd.Series, treatment: pd.Series) -> pd.Series:
        """Name each row's material, alike for its replicates and its tests in other directions."""
        alone = (stated_alloy != "") & (material.groupby(stated_alloy).transform("nunique") == 1)
        names = (self.alloy + " " + treatment.mask(alone, "")).str.strip()
        rows = "row " + pd.Series(self.cells.index + 1).astype("str")
        counted = rows.groupby(material).transform("first").where(self.replicate != "", rows)
        return number_duplicates(self.coalesce(names, counted), material)

    def _composition_notices(self) -> Iterable[Notice]:
        for row, alloy in self.alloy[self.nominal].drop_duplicates().items():
            amounts = self.composition.loc[[row]]
            cause = "No analysis is given, so the composition is the nominal one of the ASTM name"
            if amounts.eq(TRACE_WT_PCT).any(axis=None):
                cause += f", with {TRACE_WT_PCT} wt% for a digit 0"
            remedy = "To give the analysis, add a table of alloys and their elements"
            yield Notice(alloy, cause, remedy, alloy_names(amounts).item())
        known = self.composition.any(axis=1)
        if known.any():
            for alloy in filter(None, self.alloy[~known].unique().tolist()):
                yield Notice(alloy, "its composition is not known", "Add it to a table of alloys and their elements")
