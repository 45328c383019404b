"""A study at one moment, as the tables that the dashboard and the report show. None of it needs Neo4j."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from grainkg.model import Model
from grainkg.study import Study
from grainkg_kg._runtime.files import digest
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting.labels import labelled, number
from grainkg_kg.plotting.section import has_positions
from grainkg_kg.sheet.roles import Role
from grainkg_kg.sheet.units import shown
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.folder import SETTINGS_FILE, StudyFolder
from grainkg_kg.study.models import CARD, model_folders
from grainkg_kg.study.notices import study_notices
from grainkg_kg.study.redoing import outdated
from grainkg_kg.study.settings import change_setting
from grainkg_kg.study.sheet_intake import refresh_sheets

_DIAMETER = "diameter_area_weighted_um"
_DESCRIPTORS = ["grains", _DIAMETER, "texture_max_mrd_10deg", "twin_boundary_share", "step_um"]
_POOLED = ["basal_tilt_mean_deg", "recrystallised_share"]


def stamp(study: Study) -> str:
    """It changes whenever the study does, and is quick to take."""
    marks = []
    for pattern in ("*.toml", "*.json", "samples/[!.]*", "sheets/[!.]*", "models/[!.]*", f"models/[!.]*/{CARD}"):
        for path in study.path.glob(pattern):
            with suppress(FileNotFoundError):
                marks.append((str(path), (own := path.stat()).st_mtime_ns, own.st_ino))
    return digest(sorted(marks))


class Overview:
    def __init__(self, study: Study) -> None:
        self.study, self._folder, self.stamp = study, StudyFolder(study.path), stamp(study)
        self.settings, self.records = self._folder.settings, self._folder.records()
        self.sheet = self._folder.sheet(list(self.records))
        self.simulated, self.measured = self.settings.simulated, self.sheet.columns("measured")

    @cached_property
    def status(self) -> dict[str, Any]:
        return self.study.status()

    @cached_property
    def outdated(self) -> list[str]:
        return outdated(self.records, self.settings, self.sheet)

    @cached_property
    def samples(self) -> pd.DataFrame:
        rows = [
            {"sample": name} | {key: own.summary.get(key) for key in _DESCRIPTORS} for name, own in self.records.items()
        ]
        table = pd.DataFrame(rows, columns=["sample", *_DESCRIPTORS]).astype(dict.fromkeys(_DESCRIPTORS[1:], float))
        table.insert(1, "condition", table["sample"].map(self.sheet.condition.groupby(self.sheet.sample).first()))
        return table

    @cached_property
    def conditions(self) -> dict[str, list[str]]:
        """The samples of each condition that has any. A sample with no row is a condition of its own."""
        names = self.samples["condition"].astype(object).fillna(self.samples["sample"])
        return {str(name): list(own) for name, own in self.samples["sample"].groupby(names, sort=False)}

    @cached_property
    def warnings(self) -> dict[str, list[str]]:
        """Of each sample."""
        found: dict[str, list[str]] = {name: [] for name in self.records}
        for group in study_notices(self._folder, self.records, self.sheet):
            for notice in () if group.accepted else group.notices:
                found.get(notice.subject, []).append(str(notice))
        return found

    @cached_property
    def results(self) -> Conditions:
        return Conditions(self._folder, self.records, self.sheet)

    @cached_property
    def condition_table(self) -> pd.DataFrame:
        """The chief descriptors of each condition's pooled maps."""
        table = pd.DataFrame(self.results.rows()).reindex(
            columns=["condition", "samples", *_DESCRIPTORS[:-1], *_POOLED]
        )
        return table.dropna(axis="columns", how="all")

    @cached_property
    def result_table(self) -> pd.DataFrame:
        table = self.results.results_table().reindex(
            columns=["condition", "property", "direction", "test", "mean", "sd", "n", "excluded"]
        )
        return table.dropna(axis="columns", how="all")

    @cached_property
    def columns(self) -> pd.DataFrame:
        cells = self.sheet.cells
        rows = [
            (name, role, shown(self.sheet.units[name]), len(given), ", ".join(given.unique()[:4]))
            for name, role in self.sheet.roles.items()
            for given in [cells[name][cells[name] != ""]]
        ]
        return pd.DataFrame(rows, columns=["column", "role", "unit", "filled_rows", "first_values"])

    @cached_property
    def models(self) -> dict[int, Model]:
        """Newest first."""
        return {version: Model(path, self._folder) for version, path in reversed(model_folders(self._folder).items())}

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each version and target, newest first."""
        table = self.study.models.table().drop(columns="simulated").sort_values("version", ascending=False)
        table["trained_at"] = table["trained_at"].str[:16].str.replace("T", " ") + " UTC"
        return table.assign(up_to_date=table["up_to_date"].map({True: "yes", False: "no"}))

    @cached_property
    def current(self) -> int | None:
        """The version that predicts by default."""
        return self.study.model().version if self.models else None

    @cached_property
    def model_names(self) -> list[str]:
        """What can be trained on this study."""
        from grainkg_learning.models.regression.searches import table_models
        from grainkg_learning.trainer import MODELS

        return list(dict.fromkeys([*([*MODELS, "table"] if self.records else ["auto"]), *table_models()]))

    @cached_property
    def strengths_first(self) -> list[str]:
        return sorted(self.measured, key=lambda name: self.sheet.units[name] != "MPa")

    @cached_property
    def adjustable(self) -> list[str]:
        """The amounts and settings that vary, and that are chosen before an alloy is made."""
        inputs = self.sheet.inputs("composition", "processing").select_dtypes(float)
        return [str(name) for name, own in inputs.items() if own.nunique() > 1]

    @cached_property
    def properties(self) -> dict[str, list[str]]:
        """The chief properties of the graph's nodes and relationships."""
        described = self.sheet.columns("processing", "microstructure", "label")
        found = {
            "Condition": ["name", "samples", *_DESCRIPTORS[:-1], *map(self.sheet.input_name, described)],
            "Measurement": [
                "property",
                "value",
                "unit",
                "direction",
                "mode",
                "test",
                "replicate",
                "excluded",
                "comment",
            ],
            "Result": ["property", "direction", "test", "mean", "sd", "n"],
            "HallPetch": ["alloy", "property", "direction", "test", "sigma0", "k"],
            "CONTAINS": [self.sheet.composition_unit or "wt_pct"],
            "PREDICTED": ["target", "value", "low", "high", "measured"],
        }
        for name, record in list(self.records.items())[:1]:
            m = self.grains(name)
            faces = ["share", *(own for own in m.boundary_columns if not own.startswith("grain_"))]
            found = {"Grain": ["sample", *m.grain_columns], "STRONGLY_CONNECTS, WEAKLY_CONNECTS": faces} | found
            found["Sample"] = ["name", *(key for key, value in record.summary.items() if value is not None)]
        return found

    def described(self, sample: str) -> pd.DataFrame:
        """One sample's row of `samples` as text, turned on its side."""
        row = self.samples.set_index("sample").loc[[sample]].dropna(axis="columns").to_dict("records")[0]
        return pd.DataFrame([(labelled(str(key)), number(value, 3)) for key, value in row.items()])

    def grains(self, sample: str) -> Microstructure:
        """Without its map."""
        return self._folder.load(sample)

    def name_of(self, sample: str) -> str:
        return self._folder.name_of(sample)

    def spread_of_conditions(self, count: int) -> list[str]:
        """Conditions at even steps from the finest grains to the coarsest."""
        size = self.samples.set_index("sample")[_DIAMETER].fillna(0).to_dict()
        ordered = sorted(self.conditions, key=lambda name: fmean(size[own] for own in self.conditions[name]))
        return [ordered[round(n)] for n in np.linspace(0, len(ordered) - 1, min(count, len(ordered)))]

    def grains_of(self, conditions: Sequence[str]) -> dict[str, list[Microstructure]]:
        return {name: [self.grains(own) for own in self.conditions[name]] for name in conditions}

    def first_maps(self, conditions: Sequence[str]) -> dict[str, Microstructure]:
        """The first sample of each condition, if it can be drawn, under the names of both."""
        first = {
            ", ".join(dict.fromkeys([name, self.conditions[name][0]])): self.conditions[name][0] for name in conditions
        }
        return {title: m for title, name in first.items() if has_positions(m := self.study.microstructure(name))}

    def hall_petch(self, column: str) -> pd.DataFrame:
        """A row for each condition and test that has a value of `column` and a grain size."""
        points = self.results.points[self.results.points["property"] == column]
        test = (points["direction"] + ", " + (points["test"] if points["test"].nunique() > 1 else "")).str.strip(", ")
        return points.assign(test=test, value=points["mean"])[
            ["condition", "test", "alloy", "diameter_um", "value", "sd"]
        ]

    def set_role(self, column: str, role: Role) -> None:
        """Correct a column's role, unless the sheet cannot be read with it."""
        with self._folder.locked():
            roles, names = {**self._folder.settings.columns, column: role}, list(self.records)
            self._folder.sheet(names, roles).frames(names, self.settings.frame)
            change_setting(self._folder.path / SETTINGS_FILE, "columns", roles)
            refresh_sheets(self._folder)


def neighbours(m: Microstructure, grain: int) -> pd.DataFrame:
    """A grain's neighbours, by their share of its perimeter."""
    links, count = m.connections(), len(m.boundaries)
    own = (m.grain_columns["grain"][links.source] == grain).nonzero()[0]
    grains, faces = m.grains.iloc[links.target[own]], m.boundaries.iloc[own % max(count, 1)]
    columns = {
        "grain": grains["grain"].to_numpy(),
        "diameter_um": grains["diameter_um"].to_numpy(),
        "share_pct": 100 * links.share[own],
        "misorientation_deg": faces["misorientation_deg"].to_numpy(),
        "boundary": (faces["twin"] + " twin").fillna(faces["kind"].str.replace("_", " ")).to_numpy(),
        "m′": faces["slip_transfer"].to_numpy(),
    }
    return pd.DataFrame(columns).sort_values("share_pct", ascending=False, ignore_index=True)
