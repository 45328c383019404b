"""What a model has seen, to tell when a sample lies outside it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import is_same_phase
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.summary import grain_descriptors
from grainkg_learning.data.inputs import Input
from grainkg_learning.data.loaded import match_phases
from grainkg_learning.data.rows import Rows
from grainkg_learning.features.sets import row_features
from grainkg_learning.models.regression.frozen import squared_distances

_FURTHEST = 25  # gaps; training textures that were all alike leave next to none
MARGIN = 0.1  # of the range seen, on each side

_DESCRIPTORS = ["diameter_area_weighted_um", "twin_boundary_share", "spread_area_weighted_deg"]
_LEAST_MARGIN = {"twin_boundary_share": 0.05, "spread_area_weighted_deg": 1.0}


@dataclass(frozen=True)
class Domain:
    """The `phases` and `dimensions` of the training maps, and the `ranges` of some descriptors. A table has none."""

    phases: list[Phase] = field(default_factory=list)
    dimensions: list[int] = field(default_factory=list)
    ranges: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, phases: Sequence[Phase], microstructures: Iterable[Microstructure]) -> "Domain":
        """Describe the training maps."""
        seen = pd.DataFrame(grain_descriptors(sample) | {"dimensions": sample.dimensions} for sample in microstructures)
        values = seen[_DESCRIPTORS].astype(float).dropna(axis=1, how="all")
        ranges = {str(name): [float(column.min()), float(column.max())] for name, column in values.items()}
        return cls(list(phases), sorted(set(seen["dimensions"].tolist())), ranges)

    def check(self, microstructure: Microstructure) -> None:
        """Refuse a sample that is mostly of a symmetry that the model has never seen."""
        if self.phases and microstructure.size_fractions @ (match_phases(microstructure, self.phases) >= 0) < 0.5:
            phases = listed(f"{phase.name} ({phase.laue})" for phase in microstructure.phases)
            classes = sorted({phase.laue for phase in self.phases})
            raise GrainKGError(f"it is {phases}, and the model knows only {listed(classes)} crystals")

    def departures(self, microstructure: Microstructure) -> Iterator[str]:
        """Say how the sample differs from all the training maps."""
        for phase in microstructure.phases:
            if not any(is_same_phase(phase, known) for known in self.phases):
                yield f"the phase {phase.name} was not in the training data"
        if microstructure.dimensions not in self.dimensions:
            yield f"it is {microstructure.dimensions}D, and the training data were not"
        summary = grain_descriptors(microstructure)
        for name, seen in self.ranges.items():
            yield from _out_of_range(name, summary[name], seen)


@dataclass(frozen=True)
class KnownTextures:
    """The training rows' textures, seen from their loads. `gap` is the furthest that one lay from all others."""

    FAR: ClassVar[str] = "seen from the load, its texture is unlike any in training"

    samples: list[str]
    moments: Array
    gap: float

    @classmethod
    def of(cls, rows: Rows, kept: Array, condition: Array) -> "KnownTextures":
        moments, condition = _low_moments(rows)[kept], condition[kept]
        nearest = [
            np.square(moments[condition != number] - row).sum(axis=1).min(initial=9)
            for row, number in zip(moments, condition, strict=True)
        ]
        return cls(rows.names[rows.sample][kept].tolist(), moments, float(np.sqrt(max(nearest))))

    def distances(self, rows: Rows) -> Array:
        """Return the distances (rows, known) as multiples of the gap."""
        return np.asarray(np.sqrt(squared_distances(_low_moments(rows), self.moments)) / (self.gap + 1e-6))


@dataclass(frozen=True)
class KnownAlloys:
    """The training rows of a table, each input over its range. All but 1% lay within `gap` of another condition."""

    FAR: ClassVar[str] = "taken together, its inputs are unlike any row in training"

    samples: list[str]
    points: Array
    factor: Array
    gap: float

    @classmethod
    def of(cls, rows: Rows, kept: Array, condition: Array) -> "KnownAlloys":
        values, condition = row_features("columns/1", rows).to_numpy()[kept], condition[kept]
        span = np.ptp(values, axis=0)
        factor = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
        points, some = values * factor, np.random.default_rng(0).permutation(len(values))[:1000]
        of_others = condition[some, None] != condition
        nearest = squared_distances(points[some], points).min(axis=1, where=of_others, initial=9)
        gap = max(float(np.sqrt(np.quantile(nearest, 0.99))), MARGIN)
        return cls(rows.names[rows.sample][kept].tolist(), points, factor, gap)

    def coordinates(self, rows: Rows) -> Array:
        """Place the rows in a space whose unit is the gap."""
        return np.asarray(row_features("columns/1", rows).to_numpy() * self.factor / self.gap)

    def distances(self, rows: Rows) -> Array:
        """Return the distances (rows, known) as multiples of the gap."""
        return np.asarray(np.sqrt(squared_distances(self.coordinates(rows), self.points / self.gap)))


def widening(known: KnownTextures | KnownAlloys, rows: Rows) -> Array:
    """Return each row's factor on its interval. Beyond the gap, a texture's variance grows as its distance does."""
    if isinstance(known, KnownAlloys):
        return np.ones(len(rows))
    return np.asarray(np.sqrt(known.distances(rows).min(axis=1).clip(1, _FURTHEST)))


def input_departures(inputs: Sequence[Input], row: Mapping[str, Any]) -> Iterator[str]:
    """Say which of a row's inputs are missing, or beyond what training had."""
    if blank := [spec.name for spec in inputs if pd.isna(row[spec.name]) and not spec.has_blanks]:
        yield f"no sheet gives its {listed(blank, 5)}, so the usual values of training were assumed"
    for spec in (spec for spec in inputs if pd.notna(row[spec.name])):
        if spec.numeric:
            yield from _out_of_range(spec.name, row[spec.name], spec.levels)
        elif row[spec.name] not in spec.levels:
            yield f"{spec.name} is {row[spec.name]}, against {listed(spec.levels, 5)} in training"


def _low_moments(rows: Rows) -> Array:
    table = row_features("texture/1", rows)
    low = [name for name in table.columns if re.fullmatch(r"phase\d+_(share|\w+_moment_(._0|0_.|2_2))", name)]
    return np.asarray(table[low].to_numpy(float))


def _out_of_range(name: str, value: float | None, seen: Sequence[float]) -> Iterator[str]:
    margin = max(MARGIN * (seen[-1] - seen[0]), _LEAST_MARGIN.get(name, 1e-9))
    lowest = seen[0] - margin
    if name.startswith(("diameter", "grain_size_um")):  # strength climbs steeply as grains shrink
        lowest = max(lowest, 0.75 * seen[0])
    if value is not None and not lowest <= value <= seen[-1] + margin:
        yield f"{name} is {_short(value)}, against {_short(seen[0])} to {_short(seen[-1])} in training"


def _short(value: float) -> str:
    """Write three significant digits, with no exponent."""
    return np.format_float_positional(float(f"{value:.3g}"), trim="-")
