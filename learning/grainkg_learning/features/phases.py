"""The phases that a model knows."""

from collections.abc import Sequence

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.likeness import likest_phase
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.grains.microstructure import Microstructure


def phase_slots(microstructure: Microstructure, known: Sequence[Phase]) -> Array:
    """For each grain, the likest known phase of its Laue class, or -1 if there is none."""
    slots = np.array([likest_phase(phase, known) for phase in microstructure.phases])
    return np.asarray(slots[microstructure.phase_numbers])
