"""A texture: orientations with weights, and no places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import closest_phase_index, distinct_phases
from grainkg_kg.grains.microstructure import Microstructure


@dataclass(frozen=True, eq=False)
class Texture:
    """Weighted orientations, from `read_texture` or `Study.texture`. `simulate` makes a 3D aggregate of them.

    Attributes
    ----------
    orientations
        Each rotation from crystal to specimen, as unit quaternions (w, x, y, z) of shape (n, 4).
    weights
        Each one's share of the volume. They add up to 1.
    phases, phase_numbers
        The phases, and each orientation's index into them.
    """

    orientations: Array
    weights: Array
    phases: tuple[Phase, ...]
    phase_numbers: Array

    @classmethod
    def pooled(cls, fields: Sequence[Microstructure]) -> "Texture":
        """Put the grains of these microstructures together, each weighted by its area or volume."""
        phases = fields[0].phases if len(fields) == 1 else tuple(distinct_phases(field.phases for field in fields))
        numbers = [
            np.array([phases.index(p) if p in phases else closest_phase_index(p, phases) for p in field.phases])
            for field in fields
        ]
        sizes = np.concatenate([field.grain_columns[field.measures.size] for field in fields])
        return cls(
            np.concatenate([field.orientations for field in fields]),
            sizes / sizes.sum(),
            phases,
            np.concatenate([number[field.phase_numbers] for number, field in zip(numbers, fields, strict=True)]),
        )

    @property
    def phase_shares(self) -> Array:
        """Each phase's share of the volume."""
        return np.bincount(self.phase_numbers, self.weights, len(self.phases))

    def __repr__(self) -> str:
        return f"Texture of {len(self.weights):,} orientations; {', '.join(phase.name for phase in self.phases)}"
