"""The results for each condition: its pooled microstructure, the mean of each test, and the Hall-Petch lines."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from grainkg_kg._runtime.files import digest, write_text
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import closest_phase_index, distinct_phases
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.pooling import pooled_descriptors, single_field_descriptors
from grainkg_kg.grains.subsets import EmptySubset, subset
from grainkg_kg.grains.versions import ANALYSIS_VERSION
from grainkg_kg.notices import notify
from grainkg_kg.results import split_intervals
from grainkg_kg.sheet.merging.descriptions import condition_properties, non_blank_cells
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.study.fields import ConditionMaps
from grainkg_kg.study.folder import POOLED_FOLDER, StudyFolder
from grainkg_kg.study.hall_petch import hall_petch_fit, is_strength
from grainkg_kg.study.overlays import with_overlays
from grainkg_kg.study.records import Record

DIAMETER = "diameter_area_weighted_um"
LINE_KEYS = ["alloy", "property", "direction", "test"]  # the conditions on one Hall-Petch line agree in these


class Conditions:
    """A study's results, by the name of each condition. Each property is computed when it is first used.

    With a `subset`, such as "recrystallised", only those grains are pooled.
    """

    def __init__(
        self, folder: StudyFolder, records: Mapping[str, Record], sheet: Sheet, subset: str | None = None
    ) -> None:
        self._folder, self._records, self.sheet, self.subset = folder, records, sheet, subset
        self._left_out: set[str] = set()
        self.names: list[str] = sheet.condition.unique().tolist()
        self.fields = ConditionMaps(records, sheet)
        self.alloy = sheet.alloy.replace("", None).groupby(sheet.condition).first().dropna().to_dict()

    @classmethod
    def from_folder(cls, folder: StudyFolder, subset: str | None = None) -> "Conditions":
        """Gather the conditions of all the samples and sheets that the study holds now."""
        records = folder.records()
        return cls(folder, records, folder.sheet(list(records)), subset)

    @cached_property
    def properties(self) -> dict[str, dict[str, Any]]:
        """Return what the sheet says of each condition, such as its processing."""
        return condition_properties(self.sheet)

    @cached_property
    def phases(self) -> list[Phase]:
        """Return the study's phases that have 5% of some sample or more, by their summed share of all samples."""
        parts = [(record.phases, record.summary["phase_shares"]) for record in self._records.values()]
        known, shares = distinct_phases(phases for phases, _ in parts), defaultdict[Phase, float](float)
        same = cache(lambda phase: known[closest_phase_index(phase, known)])
        for phases, of_sample in parts:
            for phase, share in zip(phases, of_sample, strict=True):
                if share >= min(0.05, max(of_sample)):
                    shares[same(phase)] += share
        return sorted(shares, key=lambda phase: -shares[phase])

    @property
    def main_phase(self) -> Phase | None:
        """The phase whose texture is described in every condition that has it, so that they can be compared."""
        return self.phases[0] if self.phases else None

    @cached_property
    def pooled(self) -> dict[str, dict[str, Any]]:
        """Return the descriptors of the pooled grains of each condition that has maps."""
        maps = {condition: self.fields.pooled(condition) for condition in self.fields.counted}
        if self.subset:
            chosen = {condition: self.load_all(names) for condition, names in maps.items()}
            return {
                condition: pooled_descriptors(list(fields.values()), self.main_phase)
                for condition, fields in chosen.items()
                if fields
            }
        in_use = {self._cache_path(names) for names in maps.values()}
        with suppress(OSError):
            for stale in set((self._folder.path / POOLED_FOLDER).glob("*.json")) - in_use:
                stale.unlink()
        return {condition: self._pool(names) for condition, names in maps.items()}

    def load_all(self, samples: list[str]) -> dict[str, Microstructure]:
        """Load these samples by name, without their points. One with no grain in the subset is left out."""
        loaded = {name: self.load(name) for name in samples}
        return {name: field for name, field in loaded.items() if field}

    def load(self, sample: str, with_map: bool = False) -> Microstructure | None:
        """Load the grains of a sample that are in the subset, or return None if it has none."""
        load = self._folder.load_for_figures if with_map else self._folder.load
        whole = with_overlays(self._folder, self._records[sample], load(sample))
        try:
            return subset(whole, self.subset) if self.subset else whole
        except EmptySubset:
            if sample not in self._left_out:
                notify(sample, f"it has no grain in the subset {self.subset!r}, and is left out")
            self._left_out.add(sample)
            return None

    @cached_property
    def results(self) -> dict[str, list[dict[str, Any]]]:
        """Return the mean, standard deviation and number of replicates of each test, with its settings."""
        table, results = self.sheet.measurements.results, defaultdict(list)
        all_settings = non_blank_cells(self.sheet.measurements.settings.loc[table["row"]])
        blank = dict.fromkeys(table.columns.drop(["row", "condition"]))
        for settings, row in zip(
            all_settings, non_blank_cells(table.drop(columns="row").replace("", None)), strict=True
        ):
            condition = row.pop("condition")
            results[condition].append(blank | {key: value for key, value in settings.items() if key not in blank} | row)
        return results

    @cached_property
    def hall_petch_points(self) -> pd.DataFrame:
        """Return the results of the conditions that have a grain size, with that size and its error in µm."""
        by_name = {name: self._grain_size(name) for name in self.names}
        sizes = pd.DataFrame.from_dict(by_name, "index", float, ["diameter_um", "diameter_error_um"])
        results = self.sheet.measurements.results
        table = results.join(sizes.reindex(results["condition"]).set_axis(results.index))
        table["alloy"] = table["condition"].map(self.alloy).astype("str").fillna("")
        return table[(table["diameter_um"] > 0) & (table["n"] > 0)]

    @cached_property
    def hall_petch_lines(self) -> list[dict[str, Any]]:
        """Fit a Hall-Petch line for each alloy, strength and test. `members` are the conditions on it."""
        strengths = [name for name in self.sheet.columns("measured") if is_strength(name, self.sheet.units[name])]
        points = self.hall_petch_points[self.hall_petch_points["property"].isin(strengths)]
        # Two melts of one name are one alloy. Rows with no name are one only if the study names no alloy at all.
        if self.alloy:
            points = points[points["alloy"] != ""]
        lines = []
        for keys, rows in points[points.duplicated(LINE_KEYS, keep=False)].groupby(LINE_KEYS, sort=False):
            if fit := hall_petch_fit(rows):
                line: dict[str, Any] = {name: key or None for name, key in zip(LINE_KEYS, keys, strict=True)}
                lines.append({**line, "unit": rows["unit"].iloc[0] or None, **fit, "members": list(rows["condition"])})
        return lines

    def points_on(self, line: Mapping[str, Any]) -> pd.DataFrame:
        """Return the rows of `hall_petch_points` that one of the lines was fitted to."""
        points = self.hall_petch_points
        return points[(points[LINE_KEYS] == [line[key] or "" for key in LINE_KEYS]).all(axis=1)]

    def rows(self) -> list[dict[str, Any]]:
        """Return all that is known of each condition, as JSON values."""
        lines = defaultdict(list)
        for line in self.hall_petch_lines:
            for name in line["members"]:
                lines[name].append({key: value for key, value in line.items() if key not in ("alloy", "members")})
        rows = []
        for name in self.names:
            maps = self.fields.counted.get(name, [])
            row = {"condition": name, "alloy": self.alloy.get(name), "samples": len(maps)}
            row |= {"subset": self.subset} if self.subset else {}
            row |= {key: value for key, value in self.properties.get(name, {}).items() if key not in row}
            row |= self.pooled.get(name, {}) | {"maps": maps, "disagreeing": self.fields.disagreeing(name)}
            rows.append(row | {"measurements": self.results.get(name, []), "hall_petch": lines[name]})
        return rows

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the conditions, results, measurements and lines as flat tables, leaving out the empty ones."""
        nested = ("measurements", "hall_petch", "disagreeing")
        tables = {
            "conditions": pd.DataFrame(
                split_intervals({key: value for key, value in row.items() if key not in nested}) for row in self.rows()
            ),
            "results": self.results_table(),
            "measurements": self.measurements_table().drop(columns=["strain", "stress_MPa"], errors="ignore"),
            "hall_petch": pd.DataFrame(map(split_intervals, self.hall_petch_lines)),
        }
        return {name: table for name, table in tables.items() if len(table)}

    def results_table(self) -> pd.DataFrame:
        """Return a row for each condition, property and test."""
        rows = [{"condition": name} | result for name in self.names for result in self.results.get(name, [])]
        return pd.DataFrame(rows)

    def measurements_table(self) -> pd.DataFrame:
        """Return a row for each single value, with the sheet and line that it came from."""
        sheet, table = self.sheet, self.sheet.measurements.table
        origins = sheet.origins[["source", "line"]].assign(comment=sheet.comment)
        if table["from_curve"].any():
            origins["strain"] = [curve and curve.strain for curve in sheet.origins["curve"]]
            origins["stress_MPa"] = [curve and curve.stress_MPa for curve in sheet.origins["curve"]]
        columns = ["condition", "property", "direction", "test", "number", "value", "unit", "excluded", *origins]
        return table.join(origins, "row")[columns].rename(columns={"number": "replicate"}).reset_index(drop=True)

    def _grain_size(self, name: str) -> tuple[float | None, float | None]:
        """Return the grain size of a condition's maps, or else the sheet's, and its standard error, in µm."""
        pooled, in_sheet = self.pooled.get(name, {}), self.properties.get(name, {}).get("grain_size_um")
        low, high = pooled.get(f"{DIAMETER}_ci95") or (None, None)
        error = (high - low) / 2 / stdtrit(min(len(self.fields.pooled(name)), 10) - 1, 0.975) if high else None
        return pooled.get(DIAMETER) or (in_sheet if isinstance(in_sheet, float) else None), error

    def _cache_path(self, names: list[str]) -> Path:
        key = digest(ANALYSIS_VERSION, repr(self.main_phase), [self._records[name].fingerprint for name in names])
        return self._folder.path / POOLED_FOLDER / f"{key}.json"

    def _pool(self, names: list[str]) -> dict[str, Any]:
        """Pool these maps' grains. That reads every grain, so the result is cached on disk."""
        if len(names) == 1 and len(self._records[names[0]].header["phases"]) == 1:
            return single_field_descriptors(self._records[names[0]].summary)
        path = self._cache_path(names)
        with suppress(OSError, ValueError):
            return dict(json.loads(path.read_text(encoding="utf-8")))
        descriptors = pooled_descriptors([self._folder.load(name) for name in names], self.main_phase)
        with suppress(OSError, GrainKGError):  # a study that cannot be written to can still be read
            write_text(path, json.dumps(descriptors))
        return descriptors
