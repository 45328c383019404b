"""What the paper set is made from: the conditions to show, their grains, and the models in use."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from grainkg.model import Model
from grainkg.report.snapshot import Snapshot
from grainkg.workflows.sample_tables import sample_table
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.pooling import pool, pooled_descriptors
from grainkg_kg.grains.textures import name_of_phase
from grainkg_kg.plotting.paper.layout import Style, condition_styles
from grainkg_kg.sheet.vocabulary.names import name_key
from grainkg_kg.study.conditions import DIAMETER, Conditions

MOST_CONDITIONS = 12

_MOST_PHASES, _FEWEST_GRAINS = 4, 10


class Plate(NamedTuple):
    """A figure, the table that it was drawn from, and its caption."""

    figure: Figure
    table: pd.DataFrame
    caption: str


class PhaseGrains(NamedTuple):
    """One phase's grains in each condition, with what the files call it and the `suffix` of its figures' names."""

    phase: Phase
    name: str
    suffix: str
    grains: dict[str, Microstructure]


Plates = Iterator[tuple[str, Callable[[], Plate]]]


class PaperData:
    """A study's conditions or those `named`, a `subset` of their grains, and its models in use or one `version`."""

    def __init__(
        self, snapshot: Snapshot, named: Sequence[str] = (), subset: str | None = None, version: int | None = None
    ) -> None:
        self.snapshot, self.subset, self.simulated = snapshot, subset, snapshot.simulated
        self._named, self._version = named, version
        self.conditions = Conditions(snapshot.folder, snapshot.records, snapshot.sheet, subset)
        self._described: dict[tuple[str, Phase | None], dict[str, Any]] = {}

    @cached_property
    def maps_of(self) -> dict[str, list[str]]:
        """The pooled samples of each condition that has any. With no conditions, each sample stands for itself."""
        fields = self.conditions.fields
        mapped = {name: fields.pooled(name) for name in self.conditions.names if name in fields.counted}
        return mapped or {name: [name] for name in self.snapshot.records if name not in fields.left_out}

    @cached_property
    def everyone(self) -> list[str]:
        """The conditions that were named, or else all."""
        known = list(dict.fromkeys([*self.conditions.names, *self.maps_of]))
        spellings = {name_key(name, is_sample=False): name for name in known} | {name: name for name in known}
        chosen = [spellings.get(name) or spellings.get(name_key(name, is_sample=False)) for name in self._named]
        if unknown := [name for name, match in zip(self._named, chosen, strict=True) if not match]:
            raise GrainKGError(f"the study has no condition {listed(unknown)}. It has: {listed(known, 40)}")
        if len(chosen) > MOST_CONDITIONS:
            raise GrainKGError(f"a figure sets up to {MOST_CONDITIONS} conditions side by side, not {len(chosen)}")
        return list(dict.fromkeys(filter(None, chosen))) or known

    @cached_property
    def shown(self) -> list[str]:
        """The conditions that stand side by side. Of too many, they are some from the finest to the coarsest."""
        if len(self.everyone) <= MOST_CONDITIONS:
            return self.everyone

        def size(condition: str) -> float:
            summaries = [self.snapshot.records[name].summary for name in self.maps_of.get(condition, [])]
            in_sheet = self.conditions.properties.get(condition, {}).get("grain_size_um")
            known = [summary[DIAMETER] or 0 for summary in summaries] or [
                in_sheet if isinstance(in_sheet, float) else 0
            ]
            return float(np.mean(known))

        ordered = sorted([name for name in self.everyone if name in self.maps_of] or self.everyone, key=size)
        places = np.linspace(0, len(ordered) - 1, min(MOST_CONDITIONS, len(ordered)))
        return [ordered[round(place)] for place in places]

    @cached_property
    def fields(self) -> dict[str, dict[str, Microstructure]]:
        """The grains of each sample of each condition that is shown, without their maps."""
        loaded = {name: self.conditions.load_all(self.maps_of.get(name, [])) for name in self.shown}
        if self.subset and self.maps_of and not any(loaded.values()):
            raise GrainKGError(f"no grain is in the subset {self.subset!r}")
        return {name: fields for name, fields in loaded.items() if fields}

    @cached_property
    def pooled(self) -> dict[str, Microstructure]:
        """Each condition's grains in one table."""
        return {name: pool(list(fields.values())) for name, fields in self.fields.items()}

    @cached_property
    def styles(self) -> dict[str, Style]:
        """The line of each condition, which is the same in every figure."""
        return condition_styles({name: self.conditions.alloy.get(name) for name in self.shown})

    @cached_property
    def models(self) -> list[Model]:
        """The chosen model, or else those in use, the current one first."""
        if self._version is not None:
            return [self.snapshot.versions.get(self._version)]
        return self.snapshot.versions.in_use()

    def descriptors(self, condition: str, phase: Phase | None = None) -> dict[str, Any]:
        """Return the pooled descriptors of a condition, with the texture of this phase or the main one."""
        phase = phase or self.conditions.main_phase
        if phase == self.conditions.main_phase and condition in self.conditions.pooled:
            return self.conditions.pooled[condition]
        if (condition, phase) not in self._described:
            self._described[condition, phase] = pooled_descriptors(list(self.fields[condition].values()), phase)
        return self._described[condition, phase]

    def by_phase(self) -> Iterator[PhaseGrains]:
        """Yield the study's chief phases, each with its grains in the conditions that have enough for a texture."""
        for number, phase in enumerate(self.conditions.phases[:_MOST_PHASES]):
            names = {condition: name_of_phase(grains, phase) for condition, grains in self.pooled.items()}
            parts = {
                condition: grains.subset(grains.grain_columns["grain"][grains.grain_columns["phase"] == name])
                for condition, grains in self.pooled.items()
                if (name := names[condition])
            }
            enough = {name: part for name, part in parts.items() if len(part.grain_columns["grain"]) >= _FEWEST_GRAINS}
            if parts := enough or parts:
                suffix = "_" + re.sub(r"\W+", "_", phase.name).strip("_") + f"_{number + 1}" if number else ""
                yield PhaseGrains(phase, " and ".join(dict.fromkeys(str(names[name]) for name in parts)), suffix, parts)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables of conditions, tests and samples, and the scores and strengths of the models."""
        tables = self.conditions.tables()
        if self.snapshot.records:
            tables["samples"] = sample_table(self.snapshot.folder, with_conditions=True).reset_index()
        for name in ("scores", "strengths"):
            parts = [getattr(model, name).assign(version=model.version, stale=model.stale) for model in self.models]
            if parts := [part for part in parts if len(part)]:
                tables[name] = pd.concat(parts, ignore_index=True)
        return tables

    def scope(self, drawn: Iterable[str] | None = None) -> str:
        """Say what a figure leaves out, to end its caption. A figure of grains names the conditions `drawn`."""
        words = ""
        if len(self.shown) < len(self.everyone):
            words += (
                f" These are {len(self.shown)} of the {len(self.everyone):,} conditions, spread over their grain sizes."
            )
        if drawn is None:
            return words
        if self.subset:
            words += f" Only the grains in the subset “{self.subset}” count."
        present = set(drawn)
        if lacking := [name for name in self.shown if name in self.maps_of and name not in present]:
            words += f" These have too few such grains, or none, and are not shown: {listed(lacking)}."
        if self.conditions.fields.counted and (rowless := self.snapshot.status["samples_without_row"]):
            words += f" These maps are in no condition: {listed(rowless)}."
        return words
