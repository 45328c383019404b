"""Deforming a grid step by step, under a stress of fixed direction."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.solver.grid import Cells, Grid, NotConverged
from grainkg_mechanics.solver.lanes import WIDTH
from grainkg_mechanics.solver.tensors import mandel
from grainkg_mechanics.solver.threads import sharing

TOLERANCE = 5e-3
_ELASTIC_TOLERANCE = 3e-3
_LONGEST_STEP = 1.5e-3
_EARLY_GROWTH, _GROWTH, _EARLY_STRAIN = 1.6, 1.2, 0.002


class History(NamedTuple):
    """The means after each step, of which the first is elastic.

    `strain` and `stress` have the shape (steps, 6). `shears` has each phase's and family's shear, as a mean over all
    the counted cells.
    """

    strain: Array
    stress: Array
    shears: dict[tuple[int, str], Array]


def deform(
    cells: Cells,
    materials: Mapping[int, Material],
    stress_direction: Array,
    strain: float,
    rate: float,
    *,
    threads: int = 1,
    tolerance: float = TOLERANCE,
    advance: Callable[[float], None] | None = None,
) -> tuple[History, Grid]:
    """Deform the cells, and return their history and their last state.

    The mean stress is a positive multiple of the tensor `stress_direction`, D. The strain D:ε / D:D goes to `strain`,
    at `rate` per second. `advance` is told the share of the steps that are done.
    """
    along = mandel(stress_direction)
    length = float(np.linalg.norm(along))
    with sharing(threads, len(cells.phases)) as share:
        grid = Grid(cells, materials, share)
        counted = np.ones(grid.count) if cells.counted is None else cells.counted
        weights = np.pad(counted / counted.sum(), (0, grid.padded - grid.count)).astype(np.float32)
        stiffness = float(np.mean([np.diag(phase.stiffness)[3:].mean() for phase in grid.phases.values()]))
        ends = _step_ends(min(phase.weakest_MPa for phase in grid.phases.values()) / stiffness, strain)
        steps = np.diff(ends, prepend=0)
        strains, stresses, shears = list[Array](), list[Array](), []
        reached, lead = 0.0, 1.0
        for number, end in enumerate(ends):
            # The counted cells may strain less than the whole grid, and are expected to go on doing so.
            step = lead * max(end - reached, steps[number] / 2)
            growth = steps[min(number + 1, len(ends) - 1)] / steps[number]
            if number:
                # Iterations are fewest with a k between the elastic stiffness and the plastic secant.
                secant = np.linalg.norm(stresses[-1]) / (step * length)
                settings = steps[number] / rate, 1 / (1 / secant + 1 / stiffness), tolerance
            else:
                settings = 0.0, 1.3 * stiffness, min(tolerance, _ELASTIC_TOLERANCE)
            try:
                grid.step(along / length, step * length, *settings, growth)
            except NotConverged as error:
                raise NotConverged(f"the solver did not converge at a strain of {end:.3%}: {error}") from None
            strains.append(_mean(grid.strain, weights))
            stresses.append(_mean(grid.stress, weights))
            shears.append(_mean_shears(grid, weights))
            gained = strains[-1] @ along / length**2 - reached
            reached, lead = reached + gained, float(np.clip(step / gained, 0.1, 10))
            if advance:
                advance((number + 1) / len(ends))
    by_family = {key: np.array([step[key] for step in shears]) for key in shears[0]}
    return History(np.array(strains), np.array(stresses), by_family), grid


def _step_ends(elastic_limit: float, strain: float) -> Array:
    """Return the strain after each step. They lie on one ladder, so that results vary smoothly with the strengths."""
    ends = [strain]
    while ends[-1] > min(elastic_limit, strain / 8):
        growth = _GROWTH if ends[-1] > _EARLY_STRAIN else _EARLY_GROWTH  # the 0.2% yield lies beyond the early steps
        ends.append(max(ends[-1] - _LONGEST_STEP, ends[-1] / growth))
    return np.array(ends[::-1])


def _mean(field: Array, weights: Array) -> Array:
    """Add up in two stages, since a long sum in single precision loses its small terms."""
    blocks = np.einsum("ibl,bl->ib", field.reshape(6, -1, WIDTH), weights.reshape(-1, WIDTH))
    return np.asarray(blocks.sum(axis=1, dtype=float))


def _mean_shears(grid: Grid, weights: Array) -> dict[tuple[int, str], float]:
    means: dict[tuple[int, str], float] = {}
    for number, phase in grid.phases.items():
        blocks = np.einsum("bfl,bl->bf", phase.shears, weights.reshape(-1, WIDTH)[phase.starts // WIDTH])
        means |= {
            (number, name): mean for name, mean in zip(phase.families, blocks.sum(axis=0, dtype=float), strict=True)
        }
    return means
