"""Which phases are the same. Files name one material in many ways, so the lattice decides."""

from collections.abc import Iterable, Sequence

import numpy as np

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure

_SAME_LATTICE = 0.03


def distinct_phases(phases_of_samples: Iterable[tuple[Phase, ...]]) -> list[Phase]:
    """Return the distinct phases of several samples, each as the first sample to have it describes it."""
    known: list[Phase] = []
    for phases in dict.fromkeys(phases_of_samples):
        taken: set[int] = set()  # two phases of one map are never the same, however alike
        for phase in phases:
            matches = [index for index, other in enumerate(known) if index not in taken and is_same_phase(phase, other)]
            if matches:
                taken.add(min(matches, key=lambda index: _distance(phase, known[index])))
            else:
                taken.add(len(known))
                known.append(phase)
    return known


def closest_phase_index(phase: Phase, known: Sequence[Phase]) -> int:
    """Return the index of the most similar known phase of the same Laue class, or -1 if there is none."""
    distances = np.array([_distance(phase, other) for other in known])
    return int(distances.argmin()) if np.isfinite(distances.min()) else -1


def is_same_phase(phase: Phase, other: Phase) -> bool:
    """Return whether two phases have one Laue class and either one name or lattices within 3% of each other."""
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
