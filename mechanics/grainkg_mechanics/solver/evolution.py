"""What a finished step does to each cell: it hardens, and its lattice turns. `layout` describes the arrays.

Both are carried on into the next step at their present rates, so that it sees the state at its own end.
"""

from grainkg_kg._runtime.arrays import Array, compiled, inlined
from grainkg_mechanics.solver import layout as at
from grainkg_mechanics.solver.flow import resolved, shear_per_ratio
from grainkg_mechanics.solver.lanes import (
    Lanes,
    Registers,
    absolute,
    broadcast,
    load,
    maximum,
    minimum,
    registers,
    square_root,
    store,
    with_sign_of,
)
from grainkg_mechanics.solver.layout import MOST_SYSTEMS
from grainkg_mechanics.solver.vector_maths import power, rotate, turn


@compiled
def finish_step(
    first: int,
    last: int,
    starts: Array,
    state: Array,
    systems: Array,
    interactions: Array,
    compliance: Array,
    next_step: float,
    spin: Array,
    elastic_strain: Array,
) -> None:
    """Update the state, and write the elastic strains. The next step is `next_step` times as long as this one.

    `spin` is the rotation vector of each cell's material in this step, in the grid's axes.
    """
    rotation, stress, strain, turned, lattice_spin = (
        registers(9),
        registers(6),
        registers(6),
        registers(6),
        registers(3),
    )
    shears = registers(MOST_SYSTEMS)
    slip_systems = (systems[:, at.TWIN_SHEAR] == 0).sum()
    for block in range(first, last):
        cell = starts[block]
        for i in range(9):
            rotation[i] = load(state, (block, at.ROTATION + i, 0))
        for i in range(6):
            stress[i] = load(state, (block, at.STRESS + i, 0))
        for i in range(3):
            lattice_spin[i] = broadcast(0)
            for j in range(3):
                lattice_spin[i] += rotation[3 * j + i] * load(spin, (j, cell))
        slip, twinned = _add_shears(systems, state, block, stress, shears, lattice_spin)
        excess = _harden(systems, slip_systems, interactions, state, block, stress, shears, slip, twinned, next_step)
        for i in range(6):  # Newton's method starts from this stress, and must not start far outside the yield surface
            store(state, (block, at.STRESS + i, 0), stress[i] / excess)

        for i in range(3):
            ahead = next_step * lattice_spin[i]
            lattice_spin[i] += ahead - load(state, (block, at.TURNED_AHEAD + i, 0))
            store(state, (block, at.TURNED_AHEAD + i, 0), ahead)
        turn(rotation, lattice_spin)
        for i in range(9):
            store(state, (block, at.ROTATION + i, 0), rotation[i])

        for i in range(6):
            strain[i] = broadcast(0)
            for j in range(6):
                strain[i] += compliance[i, j] * stress[j]
        rotate(rotation, 3, 1, strain, turned)
        absent = 1 - load(state, (block, at.PRESENT, 0))
        for i in range(6):
            store(elastic_strain, (i, cell), turned[i] + absent * load(elastic_strain, (i, cell)))


@inlined
def _add_shears(
    systems: Array, state: Array, block: int, stress: Registers, shears: Registers, lattice_spin: Registers
) -> tuple[Lanes, Lanes]:
    """Find each system's shear, and take its spin from the lattice's. Return the slip and twinned share at mid-step."""
    slip, twinned = load(state, (block, at.SLIP, 0)), load(state, (block, at.TWINNED, 0))
    more_slip, more_twins = broadcast(0), broadcast(0)
    for s in range(len(systems)):
        ratio = resolved(systems, s, stress) * load(state, (block, at.BY_SYSTEM + at.SYSTEM_ROWS * s + at.SOFTNESS, 0))
        shear = ratio * shear_per_ratio(systems, s, ratio, maximum(1 - twinned, 0))
        for i in range(3):
            lattice_spin[i] -= shear * systems[s, at.SPIN + i]
        shears[s] = absolute(shear)
        family = (block, at.BY_SYSTEM + at.SYSTEM_ROWS * len(systems) + int(systems[s, at.FAMILY]), 0)
        store(state, family, load(state, family) + shears[s])
        if systems[s, at.TWIN_SHEAR] > 0:
            more_twins += shears[s] / systems[s, at.TWIN_SHEAR]
        else:
            more_slip += shears[s]
    store(state, (block, at.SLIP, 0), slip + more_slip)
    store(state, (block, at.TWINNED, 0), minimum(twinned + more_twins, 1))
    return slip + 0.5 * more_slip, twinned + 0.5 * more_twins


@inlined
def _harden(
    systems: Array,
    slip_systems: int,
    interactions: Array,
    state: Array,
    block: int,
    stress: Registers,
    shears: Registers,
    slip: Lanes,
    twinned: Lanes,
    next_step: float,
) -> Lanes:
    """Update the strengths. Return the factor by which the stress is too high for those now expected, or 1."""
    excess = broadcast(1)
    for s in range(len(systems)):
        by_slip, by_twins, row = broadcast(0), broadcast(0), at.BY_SYSTEM + at.SYSTEM_ROWS * s
        for other in range(slip_systems):
            by_slip += interactions[s, other] * shears[other]
        for other in range(slip_systems, len(systems)):
            by_twins += interactions[s, other] * shears[other]
        by_slip, by_twins = by_slip * systems[s, at.BY_SLIP], by_twins * systems[s, at.BY_TWINS]
        strength = load(state, (block, row + at.STRENGTH, 0))
        if s < slip_systems:
            rise = _saturating_rise(systems, s, strength, by_slip, twinned) + by_twins
        else:
            rise = by_slip * power(slip, systems[s, at.SLIP_EXPONENT])
            rise += by_twins * power(twinned, systems[s, at.TWIN_EXPONENT])
        store(state, (block, row + at.STRENGTH, 0), strength + rise)
        expected = maximum(strength + rise + next_step * rise, 0.5 * (strength + rise))
        driving, softness = absolute(resolved(systems, s, stress)), load(state, (block, row + at.SOFTNESS, 0))
        excess = maximum(excess, driving / (expected * maximum(driving * softness, systems[s, at.ONSET])))
        store(state, (block, row + at.SOFTNESS, 0), 1 / expected)
    return excess


@inlined
def _saturating_rise(systems: Array, s: int, strength: Lanes, unsaturated: Lanes, twinned: Lanes) -> Lanes:
    """Return a slip system's rise in strength, with the slope of the step's middle. It cannot pass the saturation."""
    if systems[s, at.TWIN_FACTOR] != 0:
        unsaturated *= 1 + systems[s, at.TWIN_FACTOR] * power(twinned, systems[s, at.TWIN_EXPONENT])
    saturation = systems[s, at.SATURATION] + systems[s, at.SATURATION_BY_TWINS] * square_root(twinned)
    gap, per_MPa, exponent = absolute(saturation - strength), 1 / saturation, systems[s, at.HARDENING_EXPONENT]
    rise = minimum(unsaturated * power(gap * per_MPa, exponent), gap)
    rise = minimum(unsaturated * power((gap - 0.5 * rise) * per_MPa, exponent), gap)
    return with_sign_of(rise, saturation - strength)
