"""What a model has seen, to tell when a sample lies outside it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kg.errors import GrainKGError, listed
from kg.grains.microstructure import Microstructure
from kg.grains.summary import summarise
from learning.inputs import Input

_DESCRIPTORS = ("diameter_area_weighted_um", "twin_boundary_share")
_MARGIN = 0.1  # of the range seen, on each side


@dataclass(frozen=True)
class Domain:
    phases: list[list[Any]]  # name, Laue class and c/a
    dimensions: list[int]
    ranges: dict[str, list[float]]

    @classmethod
    def of(cls, microstructures: Iterable[Microstructure]) -> "Domain":
        seen = list(microstructures)
        summaries = [summarise(own) for own in seen]
        values = {name: [own[name] for own in summaries if own[name] is not None] for name in _DESCRIPTORS}
        return cls(
            [list(own) for own in dict.fromkeys((p.name, p.laue, p.c_over_a) for own in seen for p in own.phases)],
            sorted({own.dimensions for own in seen}),
            {name: [min(own), max(own)] for name, own in values.items() if own},
        )

    def departures(self, microstructure: Microstructure) -> list[str]:
        """How the sample differs from all the training data. One that is mostly of another symmetry is refused."""
        reasons, fractions = [], microstructure.size_fractions
        classes = {laue for _, laue, _ in self.phases}
        known = [number for number, phase in enumerate(microstructure.phases) if phase.laue in classes]
        if sum(fractions[microstructure.phase_numbers == number].sum() for number in known) < 0.5:
            own = listed(f"{phase.name} ({phase.laue})" for phase in microstructure.phases)
            raise GrainKGError(f"it is {own}, and the model knows only {listed(sorted(classes))} crystals")
        for phase in microstructure.phases:
            if not any(
                laue == phase.laue
                and abs((ratio or 0) - (phase.c_over_a or 0)) * bool(ratio and phase.c_over_a) < 0.015
                for _, laue, ratio in self.phases
            ):
                reasons.append(f"the phase {phase.name} was not in the training data")
        if microstructure.dimensions not in self.dimensions:
            reasons.append(f"it is {microstructure.dimensions}D, and the training data were not")
        summary = summarise(microstructure)
        return reasons + [text for name, seen in self.ranges.items() for text in _beyond(name, summary[name], seen)]


def input_departures(inputs: Sequence[Input], row: Mapping[Any, Any]) -> list[str]:
    return [text for own in inputs if own.numeric for text in _beyond(own.name, row[own.name], own.levels)]


def _beyond(name: str, value: float | None, seen: Sequence[float]) -> list[str]:
    margin = _MARGIN * (seen[-1] - seen[0]) + 1e-9
    if value is None or seen[0] - margin <= value <= seen[-1] + margin:
        return []
    return [f"{name} is {value:.3g}, against {seen[0]:.3g} to {seen[-1]:.3g} in training"]
