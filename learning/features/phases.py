"""The phases that a model knows."""

from collections.abc import Sequence

import numpy as np

from kg.arrays import Array
from kg.crystal.likeness import likest_phase
from kg.crystal.phase import Phase
from kg.grains.microstructure import Microstructure


def phase_slots(microstructure: Microstructure, known: Sequence[Phase]) -> Array:
    """For each grain, the likest known phase of its Laue class, or -1 if there is none."""
    slots = np.array([likest_phase(phase, known) for phase in microstructure.phases])
    return np.asarray(slots[microstructure.phase_numbers])
