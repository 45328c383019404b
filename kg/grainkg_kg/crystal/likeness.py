"""Which phases are the same. Files name one material in many ways, so the lattice decides."""

from collections.abc import Iterable, Sequence

import numpy as np

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure

_SAME_LATTICE = 0.03


def known_phases(of_samples: Iterable[tuple[Phase, ...]]) -> list[Phase]:
    known: list[Phase] = []
    for phases in dict.fromkeys(of_samples):
        taken: set[int] = set()  # two phases of one map are never the same, however alike
        for phase in phases:
            free = [n for n in range(len(known)) if n not in taken and is_same(phase, known[n])]
            taken.add(min(free, key=lambda n: _distance(phase, known[n]), default=len(known)))
            known += [phase] * (not free)
    return known


def likest_phase(phase: Phase, known: Sequence[Phase]) -> int:
    """Give the place of the likest known phase of the same Laue class, or -1 if there is none."""
    distances = np.array([_distance(phase, other) for other in known])
    return int(distances.argmin()) if np.isfinite(distances.min()) else -1


def is_same(phase: Phase, other: Phase) -> bool:
    return _distance(phase, other) <= _SAME_LATTICE


def _distance(phase: Phase, other: Phase) -> float:
    if phase.laue != other.laue:
        return np.inf
    if phase.laue == "m-3m" and {cubic_structure(phase), cubic_structure(other)} == {"fcc", "bcc"}:
        return 1.0  # cubic zirconium has the cell of copper
    if phase.name.casefold() == other.name.casefold():
        return -1.0
    if not (phase.lattice and other.lattice):
        return _SAME_LATTICE
    return max(abs(float(np.log(phase.lattice[axis] / other.lattice[axis]))) for axis in (0, 2))
