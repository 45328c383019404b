"""A microstructure seen from its load: x is along the load, and z is as near to ND as it can be."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.load import parse_load
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import closest_phase_index
from grainkg_kg.grains.microstructure import Microstructure


def match_phases(microstructure: Microstructure, phases: Sequence[Phase]) -> Array:
    """Return for each grain the index of the most alike of `phases` in its Laue class, or -1 if there is none."""
    matches = np.array([closest_phase_index(phase, phases) for phase in microstructure.phases])
    return np.asarray(matches[microstructure.phase_numbers])


class Loaded:
    """A microstructure under one load, with its grains matched to the `phases` that a model knows."""

    def __init__(self, microstructure: Microstructure, load: str, phases: Sequence[Phase]) -> None:
        self.microstructure, self.load, self.phases = microstructure, parse_load(load), phases
        along = self.load.axis
        across = np.cross([0, 0, 1] if abs(along[2]) < 0.999 else [1, 0, 0], along)
        across /= np.linalg.norm(across)
        self.specimen_to_load = np.array([along, across, np.cross(along, across)])
        self.crystal_to_load = self.specimen_to_load @ rotations.to_matrix(microstructure.orientations)
        self.phase = match_phases(microstructure, phases)
        self.weight = microstructure.size_fractions
        self.diameter = microstructure.grain_columns["diameter_um"]

    @cached_property
    def normals(self) -> Array:
        """Each boundary's unit normal, or zeros where it is not known."""
        boundaries = self.microstructure.boundary_columns
        zeros = np.zeros(len(boundaries["grain_a"]))
        in_map = np.stack([boundaries.get(f"normal_{axis}", zeros) for axis in "xyz"], axis=1)
        return np.asarray(in_map @ (self.specimen_to_load @ self.microstructure.frame.map_to_specimen).T)

    def logarithm_of_mean(self, values: Array, floor: float = 0.0) -> Array:
        """Return a value for each grain, linear in `values`, whose mean is the logarithm of their mean."""
        mean = self.weight @ values
        return np.asarray(np.log(mean + floor) + (values - mean) / (mean + floor))
