"""The results for each condition: its pooled microstructure, the mean of each test, and the Hall-Petch lines."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from grainkg_kg._runtime.files import digest, write_text
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.pooling import descriptors_of_one, pooled_descriptors
from grainkg_kg.sheet.descriptions import condition_properties, given_cells
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.study.fields import Fields
from grainkg_kg.study.folder import POOLED_FOLDER, StudyFolder
from grainkg_kg.study.hall_petch import hall_petch_fit, is_strength
from grainkg_kg.study.records import Record
from grainkg_kg.study.results import flat

DIAMETER = "diameter_area_weighted_um"
LINE = ["alloy", "property", "direction", "test"]  # the conditions on one line agree in these


class Conditions:
    """Each view is worked out when it is first asked for. All are keyed by the condition's name."""

    def __init__(self, folder: StudyFolder, records: Mapping[str, Record], sheet: Sheet) -> None:
        self._folder, self._records, self.sheet = folder, records, sheet
        self.names: list[str] = sheet.condition.unique().tolist()
        self.fields = Fields(records, sheet)
        self.alloy = sheet.alloy.replace("", None).groupby(sheet.condition).first().dropna().to_dict()

    @classmethod
    def of(cls, folder: StudyFolder) -> "Conditions":
        records = folder.records()
        return cls(folder, records, folder.sheet(list(records)))

    @cached_property
    def properties(self) -> dict[str, dict[str, Any]]:
        return condition_properties(self.sheet)

    @cached_property
    def pooled(self) -> dict[str, dict[str, Any]]:
        """The descriptors of each condition that has maps."""
        maps = {condition: self.fields.pooled(condition) for condition in self.fields.counted}
        with suppress(OSError):
            for stale in set((self._folder.path / POOLED_FOLDER).glob("*.json")) - set(
                map(self._kept_at, maps.values())
            ):
                stale.unlink()
        return {condition: self._pool(names) for condition, names in maps.items()}

    @cached_property
    def results(self) -> dict[str, list[dict[str, Any]]]:
        """The mean, standard deviation and number of replicates of each test, with its settings."""
        table, results = self.sheet.measurements.results, defaultdict(list)
        settings = given_cells(self.sheet.measurements.settings.loc[table["row"]])
        blank = dict.fromkeys(table.columns.drop(["row", "condition"]))
        for given, row in zip(settings, given_cells(table.drop(columns="row").replace("", None)), strict=True):
            results[row.pop("condition")].append(
                blank | {name: value for name, value in given.items() if name not in blank} | row
            )
        return results

    @cached_property
    def points(self) -> pd.DataFrame:
        """The results of the conditions that have a grain size: that of their maps, or else the sheet's."""
        sizes = {}
        for name in self.names:
            pooled, typed = self.pooled.get(name, {}), self.properties.get(name, {}).get("grain_size_um")
            low, high = pooled.get(f"{DIAMETER}_ci95") or (None, None)
            error = (high - low) / 2 / stdtrit(min(len(self.fields.pooled(name)), 10) - 1, 0.975) if high else None
            sizes[name] = pooled.get(DIAMETER) or (typed if isinstance(typed, float) else None), error
        about = pd.DataFrame.from_dict(sizes, orient="index", columns=["diameter_um", "diameter_error_um"], dtype=float)
        results = self.sheet.measurements.results
        table = results.join(about.reindex(results["condition"]).set_axis(results.index))
        table["alloy"] = table["condition"].map(self.alloy).astype("str").fillna("")
        return table[(table["diameter_um"] > 0) & (table["n"] > 0)]

    @cached_property
    def lines(self) -> list[dict[str, Any]]:
        """A Hall-Petch fit for each alloy, strength and test. `members` are the conditions that it goes through."""
        units = self.sheet.units
        points = self.points[
            self.points["property"].isin(
                [name for name in self.sheet.columns("measured") if is_strength(name, units[name])]
            )
        ]
        # Two melts of one name are one alloy. Rows with no name are one only if the study names no alloy at all.
        points = points[(points["alloy"] != "") | (not self.alloy)]
        return [
            {name: key or None for name, key in zip(LINE, keys, strict=True)}
            | {"unit": rows["unit"].iloc[0] or None, **fit, "members": rows["condition"].tolist()}
            for keys, rows in points[points.duplicated(LINE, keep=False)].groupby(LINE, sort=False)
            if (fit := hall_petch_fit(rows))
        ]

    def rows(self) -> list[dict[str, Any]]:
        """Give all that is known of each condition, as JSON values."""
        lines = defaultdict(list)
        for line in self.lines:
            for name in line["members"]:
                lines[name].append({key: value for key, value in line.items() if key not in ("alloy", "members")})
        rows = []
        for name in self.names:
            maps = self.fields.counted.get(name, [])
            row = {"condition": name, "alloy": self.alloy.get(name), "samples": len(maps)}
            row |= {key: value for key, value in self.properties.get(name, {}).items() if key not in row}
            row |= self.pooled.get(name, {}) | {"maps": maps, "disagreeing": self.fields.disagreeing(name)}
            rows.append(row | {"measurements": self.results.get(name, []), "hall_petch": lines[name]})
        return rows

    def tables(self) -> dict[str, pd.DataFrame]:
        """Give each view that has rows as a flat table, in which an interval is two columns."""
        nested = ("measurements", "hall_petch", "disagreeing")
        tables = {
            "conditions": pd.DataFrame(
                flat({key: value for key, value in row.items() if key not in nested}) for row in self.rows()
            ),
            "results": self.results_table(),
            "measurements": self.measurements_table().drop(columns=["strain", "stress_MPa"], errors="ignore"),
            "hall_petch": pd.DataFrame(map(flat, self.lines)),
        }
        return {name: table for name, table in tables.items() if len(table)}

    def results_table(self) -> pd.DataFrame:
        rows = [{"condition": name} | result for name in self.names for result in self.results.get(name, [])]
        return pd.DataFrame(rows)

    def measurements_table(self) -> pd.DataFrame:
        sheet, table = self.sheet, self.sheet.measurements.table
        about = sheet.origins[["source", "line"]].assign(comment=sheet.comment)
        for axis, name in enumerate(("strain", "stress_MPa")) if table["from_curve"].any() else ():
            about[name] = [curve and curve[axis] for curve in sheet.origins["curve"]]
        columns = ["condition", "property", "direction", "test", "number", "value", "unit", "excluded", *about]
        return table.join(about, "row")[columns].rename(columns={"number": "replicate"}).reset_index(drop=True)

    def _kept_at(self, names: list[str]) -> Path:
        return self._folder.path / POOLED_FOLDER / f"{digest([self._records[name].fingerprint for name in names])}.json"

    def _pool(self, names: list[str]) -> dict[str, Any]:
        """Pooling reads every grain, so its result is kept for as long as these very samples are."""
        if len(names) == 1:
            return descriptors_of_one(self._records[names[0]].summary)
        path = self._kept_at(names)
        with suppress(OSError, ValueError):
            return dict(json.loads(path.read_text(encoding="utf-8")))
        descriptors = pooled_descriptors([self._folder.load(name) for name in names])
        with suppress(OSError, GrainKGError):  # a study that cannot be written to can still be read
            write_text(path, json.dumps(descriptors))
        return descriptors
