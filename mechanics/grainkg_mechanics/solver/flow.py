"""The stress in each cell, by elasticity and by power-law slip and twinning. `layout` describes the arrays."""

from grainkg_kg._runtime.arrays import Array, compiled, inlined
from grainkg_mechanics.solver.lanes import (
    Lanes,
    Registers,
    absolute,
    any_positive,
    broadcast,
    load,
    maximum,
    registers,
    store,
    with_sign_of,
)
from grainkg_mechanics.solver.layout import (
    BY_SYSTEM,
    NEGLIGIBLE,
    ONSET,
    PRESENT,
    RATE_EXPONENT,
    ROTATION,
    SCHMID,
    SOFTNESS,
    STEP_SHEAR,
    STRESS,
    SYSTEM_ROWS,
    TWIN_SHEAR,
    TWINNED,
)
from grainkg_mechanics.solver.vector_maths import power, rotate, solve

_MOST_NEWTON_STEPS = 60
_NEWTON_TOLERANCE = 0.1  # on the square of the last step's relative change in the rates of shear


@inlined
def resolved(systems: Array, s: int, stress: Registers) -> Lanes:
    """Return the shear stress on system s."""
    shear_stress = systems[s, SCHMID] * stress[0]
    for i in range(1, 6):
        shear_stress += systems[s, SCHMID + i] * stress[i]
    return shear_stress


@inlined
def shear_per_ratio(systems: Array, s: int, ratio: Lanes, untwinned: Lanes) -> Lanes:
    """Return the shear in this step, divided by the ratio of resolved stress to strength."""
    if systems[s, TWIN_SHEAR] > 0:
        return systems[s, STEP_SHEAR] * untwinned * power(maximum(ratio, 0), systems[s, RATE_EXPONENT] - 1)
    return systems[s, STEP_SHEAR] * power(absolute(ratio), systems[s, RATE_EXPONENT] - 1)


@inlined
def _excess(systems: Array, state: Array, block: int, stress: Registers, step: Registers) -> Lanes:
    """Return how many times too long a Newton step is. No system that matters may shear over e² times faster."""
    excess = broadcast(1)
    for s in range(len(systems)):
        softness = load(state, (block, BY_SYSTEM + SYSTEM_ROWS * s + SOFTNESS, 0))
        change = resolved(systems, s, step) * softness
        onwards = resolved(systems, s, stress) * with_sign_of(softness, change)
        room = maximum(onwards, systems[s, ONSET]) * (1 + 2 / systems[s, RATE_EXPONENT]) - onwards
        excess = maximum(excess, (change if systems[s, TWIN_SHEAR] > 0 else absolute(change)) / room)
    return excess


@inlined
def _find_stress(
    systems: Array, elastic: Array, k: float, state: Array, block: int, target: Registers, stress: Registers
) -> bool:
    """Solve σ + k (elastic strain + this step's plastic strain) = target by Newton's method. Say if it converged."""
    jacobian, step, residual = registers(36), registers(6), registers(6)
    untwinned = maximum(1 - load(state, (block, TWINNED, 0)), 0)
    for _ in range(_MOST_NEWTON_STEPS):
        for i in range(6):
            residual[i] = target[i]
            for j in range(6):
                residual[i] -= elastic[i, j] * stress[j]
                jacobian[6 * i + j] = broadcast(elastic[i, j])
        sharpness, exponent = broadcast(0), broadcast(1)
        for s in range(len(systems)):
            softness = load(state, (block, BY_SYSTEM + SYSTEM_ROWS * s + SOFTNESS, 0))
            ratio = resolved(systems, s, stress) * softness
            sharpness = maximum(sharpness, softness * systems[s, RATE_EXPONENT])
            if not any_positive(absolute(ratio) - systems[s, NEGLIGIBLE]):
                continue
            exponent = maximum(exponent, systems[s, RATE_EXPONENT])
            per_ratio = k * shear_per_ratio(systems, s, ratio, untwinned)
            shear, slope = per_ratio * ratio, per_ratio * softness * systems[s, RATE_EXPONENT]
            for i in range(6):
                residual[i] -= shear * systems[s, SCHMID + i]
                row = slope * systems[s, SCHMID + i]
                for j in range(6):
                    if j >= i:
                        jacobian[6 * i + j] += row * systems[s, SCHMID + j]
        for i in range(6):
            step[i] = residual[i]
        solve(jacobian, step)

        length, gain, work = broadcast(0), broadcast(0), broadcast(1e-20)
        for i in range(6):
            length += step[i] * step[i]
            gain += step[i] * residual[i]
            work += stress[i] * target[i]
        excess = broadcast(1)
        if any_positive(length * sharpness * sharpness - 8):  # a shorter step cannot be too long
            excess = _excess(systems, state, block, stress, step)
        share = 1 / excess
        for i in range(6):
            stress[i] += share * step[i]
        if not any_positive(maximum(excess - 1, gain * exponent - _NEWTON_TOLERANCE * work)):
            return True
    return False


@compiled
def reflect(
    first: int,
    last: int,
    starts: Array,
    state: Array,
    systems: Array,
    elastic: Array,
    k: float,
    elastic_strain: Array,
    polarisation: Array,
    reflected: Array,
) -> int:
    """Find the σ and Δε that obey the law and have σ + k Δε = `polarisation`, and write σ - k Δε to `reflected`.

    `elastic` is the identity plus k times the compliance. It returns the number of blocks that did not converge.
    """
    rotation, given, target, stress, turned = registers(9), registers(6), registers(6), registers(6), registers(6)
    failures = 0
    for block in range(first, last):
        cell, present = starts[block], load(state, (block, PRESENT, 0))
        for i in range(9):
            rotation[i] = load(state, (block, ROTATION + i, 0))
        for i in range(6):
            given[i] = load(polarisation, (i, cell)) + k * load(elastic_strain, (i, cell))
            stress[i] = load(state, (block, STRESS + i, 0))
        rotate(rotation, 1, 3, given, target)
        failures += not _find_stress(systems, elastic, k, state, block, target, stress)
        rotate(rotation, 3, 1, stress, turned)
        for i in range(6):
            store(state, (block, STRESS + i, 0), stress[i])
            mirrored = 2 * turned[i] - present * load(polarisation, (i, cell))
            store(reflected, (i, cell), mirrored + (1 - present) * load(reflected, (i, cell)))
    return failures
