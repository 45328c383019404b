"""What a model has seen, to tell when a sample lies outside it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.likeness import is_same, known_phases
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.summary import summarise
from grainkg_learning.features.phases import phase_slots
from grainkg_learning.inputs import Input
from grainkg_learning.regression.frozen import squared_distances
from grainkg_learning.rows import Rows

_DESCRIPTORS = ("diameter_area_weighted_um", "twin_boundary_share", "spread_area_weighted_deg")
_LEAST_MARGIN = {"twin_boundary_share": 0.05, "spread_area_weighted_deg": 1.0}
_MARGIN = 0.1  # of the range seen, on each side


@dataclass(frozen=True)
class Domain:
    phases: list[Phase]
    dimensions: list[int]
    ranges: dict[str, list[float]]

    @classmethod
    def of(cls, microstructures: Iterable[Microstructure]) -> "Domain":
        seen = [(own.phases, own.dimensions, summarise(own)) for own in microstructures]
        summaries = [summary for _, _, summary in seen]
        values = {name: [own[name] for own in summaries if own[name] is not None] for name in _DESCRIPTORS}
        ranges = {name: [min(own), max(own)] for name, own in values.items() if own}
        return cls(known_phases(own[0] for own in seen), sorted({own[1] for own in seen}), ranges)

    def check(self, microstructure: Microstructure) -> None:
        """Refuse a sample that is mostly of a symmetry that the model has never seen."""
        if microstructure.size_fractions @ (phase_slots(microstructure, self.phases) >= 0) < 0.5:
            own = listed(f"{phase.name} ({phase.laue})" for phase in microstructure.phases)
            classes = sorted({phase.laue for phase in self.phases})
            raise GrainKGError(f"it is {own}, and the model knows only {listed(classes)} crystals")

    def departures(self, microstructure: Microstructure) -> list[str]:
        """How the sample differs from all the training data."""
        reasons = [
            f"the phase {phase.name} was not in the training data"
            for phase in microstructure.phases
            if not any(is_same(phase, known) for known in self.phases)
        ]
        if microstructure.dimensions not in self.dimensions:
            reasons.append(f"it is {microstructure.dimensions}D, and the training data were not")
        summary = summarise(microstructure)
        return reasons + [text for name, seen in self.ranges.items() for text in _beyond(name, summary[name], seen)]


@dataclass(frozen=True)
class KnownTextures:
    """The training rows' textures, seen from their loads. `gap` is the furthest that one lay from all others."""

    samples: list[str]
    moments: Array
    gap: float

    @classmethod
    def of(cls, rows: Rows, fitted: Array, samples: Array, condition: Array) -> "KnownTextures":
        first = np.flatnonzero(fitted)[np.unique(rows.case[fitted], return_index=True)[1]]
        moments, own = _moments(rows)[first], condition[first]
        nearest = [
            np.square(moments[own != number] - row).sum(axis=1).min(initial=9)
            for row, number in zip(moments, own, strict=True)
        ]
        return cls(samples[first].tolist(), moments, float(np.sqrt(max(nearest))))

    def distances(self, rows: Rows) -> Array:
        """(rows, known), in gaps."""
        return np.asarray(np.sqrt(squared_distances(_moments(rows), self.moments)) / (self.gap + 1e-6))

    def departures(self, rows: Rows) -> list[list[str]]:
        far = self.distances(rows).min(axis=1) > 1 + _MARGIN
        return [["seen from the load, its texture is unlike any in training"] * bool(own) for own in far]


@dataclass(frozen=True)
class KnownAlloys:
    """The training rows of a table, each input over its range. All but 1% lay within `gap` of another condition."""

    samples: list[str]
    points: Array
    factor: Array
    gap: float

    @classmethod
    def of(cls, rows: Rows, fitted: Array, condition: Array) -> "KnownAlloys":
        values, own = rows.descriptors("columns").to_numpy()[fitted], condition[fitted]
        span = np.ptp(values, axis=0)
        points = values * (factor := np.divide(1, span, out=np.zeros_like(span), where=span > 0))
        some = np.random.default_rng(0).permutation(len(points))[:1000]
        nearest = squared_distances(points[some], points).min(axis=1, where=own[some, None] != own, initial=9)
        gap = max(float(np.sqrt(np.quantile(nearest, 0.99))), _MARGIN)
        return cls(rows.names[rows.sample][fitted].tolist(), points, factor, gap)

    def placed(self, rows: Rows) -> Array:
        """In gaps."""
        return np.asarray(rows.descriptors("columns").to_numpy() * self.factor / self.gap)

    def distances(self, rows: Rows) -> Array:
        """(rows, known), in gaps."""
        return np.asarray(np.sqrt(squared_distances(self.placed(rows), self.points / self.gap)))

    def departures(self, rows: Rows) -> list[list[str]]:
        far = self.distances(rows).min(axis=1) > 1 + _MARGIN
        return [["taken together, its inputs are unlike any row in training"] * bool(own) for own in far]


def input_departures(inputs: Sequence[Input], row: Mapping[Any, Any]) -> list[str]:
    reasons = []
    if blank := [own.name for own in inputs if pd.isna(row[own.name]) and not own.has_blanks]:
        reasons.append(f"no --sheet gives its {listed(blank, 5)}, so the usual values of training were assumed")
    for own in (own for own in inputs if not pd.isna(row[own.name])):
        if own.numeric:
            reasons += _beyond(own.name, row[own.name], own.levels)
        elif row[own.name] not in own.levels:
            reasons.append(f"{own.name} is {row[own.name]}, against {listed(own.levels, 5)} in training")
    return reasons


def _moments(rows: Rows) -> Array:
    table = rows.descriptors("moments")
    low = [name for name in table.columns if re.fullmatch(r"phase\d+_(share|\w+_moment_(._0|0_.|2_2))", name)]
    return np.asarray(table[low].to_numpy(float))


def _beyond(name: str, value: float | None, seen: Sequence[float]) -> list[str]:
    margin = max(_MARGIN * (seen[-1] - seen[0]), _LEAST_MARGIN.get(name, 1e-9))
    lowest = (
        max(seen[0] - margin, 0.75 * seen[0]) if name.startswith(("diameter", "grain_size_um")) else seen[0] - margin
    )
    if value is None or lowest <= value <= seen[-1] + margin:
        return []
    return [f"{name} is {value:.3g}, against {seen[0]:.3g} to {seen[-1]:.3g} in training"]
