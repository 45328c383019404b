"""A microstructure seen from its load: x is along the load, and z is as near to ND as it can be."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.load import load_named
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_learning.features.phases import phase_slots


class Loaded:
    def __init__(self, microstructure: Microstructure, load: str, known: Sequence[Phase]) -> None:
        self.microstructure, self.load, self.known = microstructure, load_named(load), known
        along = self.load.axis
        across = np.cross([0, 0, 1] if abs(along[2]) < 0.999 else [1, 0, 0], along)
        across /= np.linalg.norm(across)
        self.from_specimen = np.array([along, across, np.cross(along, across)])
        self.turn = self.from_specimen @ rotations.to_matrix(microstructure.orientations)
        self.slot = phase_slots(microstructure, known)
        self.weight = microstructure.size_fractions
        self.diameter = microstructure.grain_columns["diameter_um"]

    def phases(self) -> Iterator[tuple[Phase, Array]]:
        """Each known phase, and the mask of its grains."""
        return ((phase, self.slot == number) for number, phase in enumerate(self.known))

    @cached_property
    def normals(self) -> Array:
        """Each boundary's unit normal, or zeros where it is not known."""
        boundaries = self.microstructure.boundary_columns
        none = np.zeros(len(boundaries["grain_a"]))
        in_map = np.stack([boundaries.get(f"normal_{axis}", none) for axis in "xyz"], axis=1)
        return np.asarray(in_map @ (self.from_specimen @ self.microstructure.frame.map_to_specimen).T)

    def logarithm_of_mean(self, values: Array, floor: float = 0.0) -> Array:
        """A value for each grain whose mean is the logarithm of the mean of `values`, and which follows its own."""
        mean = self.weight @ values
        return np.asarray(np.log(mean + floor) + (values - mean) / (mean + floor))
