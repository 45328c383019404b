"""A periodic grid of crystals, and one step of its deformation.

The unknown is the polarisation σ + k Δε, for a scalar stiffness k. Each iteration reflects it in the crystals' law, and
then in the laws of equilibrium and compatibility. What is left over is the residual, which is zero only if all hold.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.errors import GrainKGError
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.solver.evolution import finish_step
from grainkg_mechanics.solver.flow import reflect
from grainkg_mechanics.solver.lanes import WIDTH, load, store
from grainkg_mechanics.solver.mixing import Mixing
from grainkg_mechanics.solver.phases import PhaseCells
from grainkg_mechanics.solver.projection import CELLS_IN_A_PART, Projection
from grainkg_mechanics.solver.threads import Share

MOST_ITERATIONS = 400
_BLOCKS_IN_A_PART = CELLS_IN_A_PART // WIDTH // 2


class NotConverged(GrainKGError):
    """Raised when a step finds no equilibrium, so that no number comes of it."""


class Cells(NamedTuple):
    """What is to be deformed. Cells are numbered with x fastest, and everything is in the grid's axes.

    Attributes
    ----------
    shape, step
        The numbers of slices, rows and columns, and a cell's size along x, y and z.
    orientations, phases
        Each cell's rotation from its crystal, as a quaternion, and the key of its material.
    counted
        Which cells the means are over, if not all. The others are a buffer.
    strength_factors
        A factor on each cell's first strengths, if they differ.
    """

    shape: tuple[int, int, int]
    step: tuple[float, float, float]
    orientations: Array
    phases: Array
    counted: Array | None = None
    strength_factors: Array | None = None


class Grid:
    """The stress and strain of each cell, as fields of shape (6, cells) that are padded to whole blocks."""

    def __init__(self, cells: Cells, materials: Mapping[int, Material], share: Share) -> None:
        self.count = len(cells.phases)
        self.padded = -(-self.count // WIDTH) * WIDTH
        phases = np.pad(cells.phases.astype(np.int16), (0, self.padded - self.count), constant_values=-1)
        self.phases = {
            number: PhaseCells(material, phases == number, cells.orientations, cells.strength_factors)
            for number, material in materials.items()
            if (phases == number).any()
        }
        fields = np.zeros((7, 6, self.padded), np.float32)
        self.stress, self.strain, self._stress_step, self._strain_step = fields[:4]
        self._polarisation, self._reflected, self._elastic_strain = fields[4:]
        self._spin = np.zeros((3, self.padded), np.float32)
        self._projection, self._mixing = (
            Projection(cells.shape, cells.step, share),
            Mixing(self.count, self.padded, share),
        )
        self._share, self._last_strain = share, 1.0
        self.iterations = 0

    def step(
        self, direction: Array, strain: float, seconds: float, k: float, tolerance: float, next_step: float
    ) -> None:
        """Add a mean `strain` along the unit vector `direction`, with the mean stress along that vector alone.

        `next_step` is the length of the step that will follow, over this one's.
        """
        share, polarisation = self._share, self._polarisation
        for phase in self.phases.values():
            phase.begin_step(strain, seconds, k)
        steps = self._stress_step, self._strain_step
        share(_guess, self.padded, CELLS_IN_A_PART, strain / self._last_strain, k, self.stress, *steps, polarisation)
        self._mixing.restart()
        for _ in range(MOST_ITERATIONS):
            self.iterations += 1
            failures = sum(self._reflect(phase, k) for phase in self.phases.values())
            self._projection.project(self._reflected, direction, -k * strain)
            residual = self._mixing.add(polarisation, self._reflected, self._projection.pairs)
            if not (residual > tolerance or failures) or not np.isfinite(residual):
                break
            self._mixing.blend(polarisation)
        if failures or not residual <= tolerance:
            raise NotConverged(f"its residual is {residual:.2g} of the stress, and must be under {tolerance:g}")

        found = polarisation, self._reflected, self._mixing.residual
        share(_accept, self.padded, CELLS_IN_A_PART, k, *found, self.stress, self.strain, *steps)
        self._projection.find_spin(self._strain_step, self._spin)
        for phase in self.phases.values():
            law = phase.starts, phase.state, phase.systems, phase.interactions, phase.compliance, next_step
            share(finish_step, len(phase.starts), _BLOCKS_IN_A_PART, *law, self._spin, self._elastic_strain)
        # What the accepted fields lack of obeying the law goes into the elastic strain, for the next step to make good.
        self._elastic_strain += np.divide(self._mixing.residual, k, out=polarisation)
        self._last_strain = strain

    def _reflect(self, phase: PhaseCells, k: float) -> int:
        law = phase.starts, phase.state, phase.systems, phase.elastic, k
        fields = self._elastic_strain, self._polarisation, self._reflected
        return int(sum(self._share(reflect, len(phase.starts), _BLOCKS_IN_A_PART, *law, *fields)))


@compiled
def _guess(
    first: int, last: int, growth: float, k: float, stress: Array, stress_step: Array, strain_step: Array, guess: Array
) -> None:
    """Guess that each cell goes on as it did in the last step."""
    for i in range(6):
        for cell in range(first, last, WIDTH):
            change = load(stress_step, (i, cell)) + k * load(strain_step, (i, cell))
            store(guess, (i, cell), load(stress, (i, cell)) + growth * change)


@compiled
def _accept(
    first: int,
    last: int,
    k: float,
    polarisation: Array,
    reflected: Array,
    residuals: Array,
    stress: Array,
    strain: Array,
    stress_step: Array,
    strain_step: Array,
) -> None:
    """Keep the stress that is in equilibrium and the strain that is compatible."""
    for i in range(6):
        for cell in range(first, last, WIDTH):
            given, mirrored = load(polarisation, (i, cell)), load(reflected, (i, cell))
            residual = load(residuals, (i, cell))
            new_stress, more_strain = 0.5 * (given + mirrored) + residual, (0.5 * (given - mirrored) + residual) / k
            store(stress_step, (i, cell), new_stress - load(stress, (i, cell)))
            store(stress, (i, cell), new_stress)
            store(strain_step, (i, cell), more_strain)
            store(strain, (i, cell), load(strain, (i, cell)) + more_strain)
