"""The cells of one phase, with its material in the form that the compiled law takes."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_mechanics.materials.interactions import interaction_matrix
from grainkg_mechanics.materials.lattices import is_twin, systems_of, twin_shear
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.solver import layout
from grainkg_mechanics.solver.lanes import WIDTH
from grainkg_mechanics.solver.tensors import mandel

_BLOCKS_AT_ONCE = 4096
_NO_SATURATION_MPA = 1e12


class PhaseCells:
    """The state of the blocks that hold any cell of one phase. `cells` marks those cells, in whole blocks."""

    def __init__(self, material: Material, cells: Array, orientations: Array, strength_factors: Array | None) -> None:
        self.families = material.family_names
        self.systems, strengths = _system_table(material)
        self.interactions = interaction_matrix(material).astype(np.float32)
        self.stiffness = material.elastic_GPa.matrix_MPa()
        self.compliance = np.linalg.inv(self.stiffness).astype(np.float32)
        self.elastic = np.empty_like(self.compliance)
        self.weakest_MPa = strengths.min(initial=np.inf)
        self._rates = self.systems[:, layout.STEP_SHEAR].astype(float)

        present = cells.reshape(-1, WIDTH)
        blocks = np.flatnonzero(present.any(axis=1))
        self.starts = blocks * WIDTH
        self._first_family_row = layout.BY_SYSTEM + layout.SYSTEM_ROWS * len(strengths)
        self.state = np.zeros((len(blocks), self._first_family_row + len(self.families), WIDTH), np.float32)
        self.state[:, layout.PRESENT] = present[blocks]
        by_system = self.state[:, layout.BY_SYSTEM : self._first_family_row]
        by_system[:, layout.STRENGTH :: layout.SYSTEM_ROWS] = strengths[:, None]
        for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
            part = slice(first, first + _BLOCKS_AT_ONCE)
            index = np.minimum(self.starts[part, None] + np.arange(WIDTH), len(orientations) - 1)
            matrices = rotations.to_matrix(orientations[index]).reshape(-1, WIDTH, 9) * present[blocks[part], :, None]
            self.state[part, layout.ROTATION : layout.ROTATION + 9] = matrices.transpose(0, 2, 1)
            if strength_factors is not None:
                by_system[part, layout.STRENGTH :: layout.SYSTEM_ROWS] *= strength_factors[index][:, None]
        strength = by_system[:, layout.STRENGTH :: layout.SYSTEM_ROWS]
        np.reciprocal(strength, out=by_system[:, layout.SOFTNESS :: layout.SYSTEM_ROWS])

    def begin_step(self, strain: float, seconds: float, k: float) -> None:
        """Set the constants that depend on the step. One that takes no time is elastic."""
        shear = self._rates * seconds
        share, root = strain / np.maximum(shear, 1e-30), 1 / self.systems[:, layout.RATE_EXPONENT]
        self.systems[:, layout.STEP_SHEAR] = shear
        self.systems[:, layout.ONSET] = (0.3 * share) ** root
        self.systems[:, layout.NEGLIGIBLE] = (1e-4 * share) ** root
        self.elastic[:] = np.eye(6) + k * self.compliance

    @property
    def shears(self) -> Array:
        """Each family's shear so far, of shape (blocks, families, 16). It is zero in other phases' cells."""
        return self.state[:, self._first_family_row :]

    def spread(self, values: Array, padded_cells: int) -> Array:
        """Return values of shape (blocks, 16) as one for each cell of the grid, with zero in other phases'."""
        field = np.zeros((padded_cells // WIDTH, WIDTH), np.float32)
        field[self.starts // WIDTH] = values * self.state[:, layout.PRESENT]
        return field.ravel()


def _system_table(material: Material) -> tuple[Array, Array]:
    """Return the table of the systems' constants, with the reference rate as the step's shear, and their strengths."""
    tables, strengths = [np.empty((0, layout.COLUMNS))], []
    for number, name in enumerate(material.family_names):
        family, twin = material.families[name], is_twin(name)
        normal, shear, _ = systems_of(material.lattice, name, material.c_over_a)
        table = np.zeros((len(normal), layout.COLUMNS))
        table[:, layout.SCHMID : layout.SCHMID + 6] = mandel(normal[:, :, None] * shear[:, None])
        table[:, layout.SPIN : layout.SPIN + 3] = np.cross(normal, shear) / 2
        constants = {
            layout.FAMILY: number,
            layout.TWIN_SHEAR: max(abs(twin_shear(name, material.c_over_a)), 1e-3) if twin else 0,
            layout.RATE_EXPONENT: family.rate_exponent,
            layout.STEP_SHEAR: family.reference_rate,
            layout.BY_SLIP: family.cross_hardening_MPa if twin else family.hardening_MPa,
            layout.BY_TWINS: family.hardening_MPa if twin else family.cross_hardening_MPa,
            layout.SATURATION: family.saturation_MPa or _NO_SATURATION_MPA,
            layout.SATURATION_BY_TWINS: family.saturation_by_twins_MPa,
            layout.HARDENING_EXPONENT: family.hardening_exponent,
            layout.SLIP_EXPONENT: family.slip_exponent,
            layout.TWIN_EXPONENT: family.twin_exponent,
            layout.TWIN_FACTOR: family.twin_factor,
        }
        table[:, list(constants)] = list(constants.values())
        tables.append(table)
        strengths += [family.crss_MPa] * len(table)
    return np.concatenate(tables).astype(np.float32), np.array(strengths)
