"""A coarse crystal plasticity model on the grain graph, whose stresses and strains are features.

Each grain flows at one uniform rate D = Σ_s (τ_s / g_s)^n P_s. A boundary resists any difference between its two
grains' stretching in its own plane, and the aggregate carries a uniaxial stress. The strengths g_s of an alloy are not
known, so three trial materials are solved, and the data say how much each is worth.

A deviatoric tensor is five numbers, in an orthonormal basis whose first member is tension along the load.
"""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.crystal import slip
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import hexagonal_kind
from grainkg_learning.data.loaded import Loaded


class TrialMaterial(NamedTuple):
    """Each CRSS over that of the easiest slip, and how stiffly the neighbours and the aggregate hold a grain."""

    other_slip_crss: float
    pyramidal_ca_crss: float
    twin_crss: float
    neighbour_stiffness: float
    aggregate_stiffness: float


TRIAL_MATERIALS = {
    "mild": TrialMaterial(1.3, 2.2, np.inf, 3.0, 0.3),
    "medium": TrialMaterial(3.0, 4.0, 1.7, 3.0, 0.2),
    "harsh": TrialMaterial(6.0, 9.0, 3.0, 3.0, 0.2),
}

_EXPONENT = 7
_SWEEPS = 10
_SIZE_HARDENING = -0.25  # half of Hall and Petch's exponent, since only part of a strength comes from size
_BONDED = 0.02  # of a boundary's stiffness acts on the shears that its plane would let pass
_BASIS = np.array(
    [np.diag([2, -1, -1]) / 6**0.5, np.diag([0, 1, -1]) / 2**0.5]
    + [
        (np.eye(3)[:, [i]] * np.eye(3)[j] + np.eye(3)[:, [j]] * np.eye(3)[i]) / 2**0.5
        for i, j in ((0, 1), (0, 2), (1, 2))
    ]
)


class Response(NamedTuple):
    """Each grain's stress and strain rate, per unit of the aggregate's rate and of the easiest slip's CRSS."""

    stress: Array
    rate: Array


def responses(loaded: Loaded, boundaries: bool = True) -> dict[str, Response]:
    """Solve each trial material. Without `boundaries`, each grain is held by the aggregate alone."""
    microstructure, weight = loaded.microstructure, loaded.weight
    a, b = microstructure.pairs if boundaries else np.zeros((2, 0), np.int64)
    order = np.argsort(np.concatenate([a, b]), kind="stable")
    grain, neighbour = np.concatenate([a, b])[order], np.concatenate([b, a])[order]
    starts, pair = np.searchsorted(grain, np.arange(len(weight) + 1)), order % max(len(a), 1)
    contact = microstructure.contacts[pair] / (2 * microstructure.contacts.sum() * weight[grain])
    coupling = _in_plane(loaded.normals[: len(a)])

    tensors, families = _schmid_tensors(loaded)
    tensors *= ((loaded.diameter / (weight @ loaded.diameter)) ** -_SIZE_HARDENING)[:, None, None]
    one_way = np.char.endswith(families, "twin")
    kinds = np.select([families == "easiest", np.char.startswith(families, "pyramidal_ca"), one_way], [0, 2, 3], 1)
    solved = {}
    for name, material in TRIAL_MATERIALS.items():
        inverse_crss = 1 / np.array([1, material.other_slip_crss, material.pyramidal_ca_crss, material.twin_crss])
        scaled = tensors * inverse_crss[kinds][loaded.phase][:, :, None]
        # Stress is counted in a unit near to the flow stress, so that the stiffnesses mean the same in every material.
        unit = 1 / np.sqrt(weight @ np.einsum("gsi,gsi->g", scaled, scaled) / 5)
        aggregate, springs = material.aggregate_stiffness, contact * material.neighbour_stiffness
        if not len(a):
            aggregate += material.neighbour_stiffness / 3
        stress, rate = _solve(
            scaled * unit, one_way[loaded.phase], weight, starts, neighbour, pair, springs, coupling, aggregate
        )
        solved[name] = Response(stress * unit ** (1 + 1 / _EXPONENT), rate)
    return solved


def _schmid_tensors(loaded: Loaded) -> tuple[Array, Array]:
    """Return each grain's Schmid tensors, and each phase's family names. A phase with no slip systems is isotropic."""
    of_phases = [
        [
            ("easiest" if number == 0 else name, normal, shear)
            for number, (name, family) in enumerate(slip.families(phase).items())
            if name not in ("contraction_twin", "fcc_twin", "bcc_twin", "pyramidal_a", _rarer_pyramid(phase))
            for normal, shear in zip(family.normal, family.shear, strict=True)
        ]
        for phase in loaded.phases
    ]
    width = max(5, *map(len, of_phases))
    tensors, names = np.zeros((len(loaded.weight), width, 5)), np.full((len(of_phases) + 1, width), "easiest", "U20")
    tensors[:, :5] = np.eye(5) / 2
    for number, systems in enumerate(of_phases):
        if systems:
            names[number, : len(systems)], normal, shear = zip(*systems, strict=True)
            to_crystal = loaded.crystal_to_load[loaded.phase == number].transpose(0, 2, 1)
            dyads = (np.array(normal) @ to_crystal)[..., :, None] * (np.array(shear) @ to_crystal)[..., None, :]
            deviatoric = dyads.reshape(len(to_crystal), len(systems), 9) @ _BASIS.reshape(5, 9).T
            tensors[loaded.phase == number] = np.pad(deviatoric, ((0, 0), (0, width - len(systems)), (0, 0)))
    return tensors * loaded.load.sense, names


def _rarer_pyramid(phase: Phase) -> str:
    """Name the c+a family to leave out: titanium and zirconium slip on {10-11}, magnesium and zinc on {11-22}."""
    return "pyramidal_ca2" if hexagonal_kind(phase) == "titanium" else "pyramidal_ca1"


def _in_plane(normals: Array) -> Array:
    """Return the operator that keeps a tensor's part in each boundary's plane, or their mean for an unknown plane."""
    traction = (normals @ _BASIS.transpose(2, 0, 1).reshape(3, 15)).reshape(-1, 5, 3)
    across = traction @ normals[:, :, None]
    kept = np.eye(5) - 2 * traction @ traction.transpose(0, 2, 1) + across * across.transpose(0, 2, 1)
    kept[~normals.any(axis=1)] = 7 / 15 * np.eye(5)
    return np.asarray((1 - _BONDED) * kept + _BONDED * np.eye(5))


@compiled
def _solve(
    tensors: Array,
    one_way: Array,
    weight: Array,
    starts: Array,
    neighbour: Array,
    pair: Array,
    springs: Array,
    coupling: Array,
    aggregate: float,
) -> tuple[Array, Array]:
    """Solve by Jacobi sweeps, so that the grains' order does not matter, with a Newton step for each grain in each."""
    grains = len(weight)
    stress, rate, stiffness = np.zeros((grains, 5)), np.zeros((grains, 5)), np.zeros((grains, 5, 5))
    for g in range(grains):
        rate[g, 0] = 1
        for i in range(5):
            stiffness[g, i, i] = aggregate
        for e in range(starts[g], starts[g + 1]):
            for i in range(5):
                for j in range(5):
                    stiffness[g, i, j] += springs[e] * coupling[pair[e], i, j]
    applied, mean_rate, force, work = 1.0, rate[0].copy(), np.empty((grains, 5)), np.empty((12, 5))
    for sweep in range(_SWEEPS):
        for g in range(grains):
            for i in range(5):
                total = aggregate * mean_rate[i] + (applied if i == 0 else 0.0)
                for e in range(starts[g], starts[g + 1]):
                    for j in range(5):
                        total += springs[e] * coupling[pair[e], i, j] * rate[neighbour[e], j]
                force[g, i] = total
        for g in range(grains):
            for _ in range(1 if sweep else 8):
                _newton_step(tensors[g], one_way[g], stiffness[g], force[g], stress[g], rate[g], work)
        if sweep == _SWEEPS - 1:
            break
        # Shift all grains together, towards a unit rate along the load and no other stress.
        for i in range(5):
            mean_stress = mean_rate[i] = 0.0
            for g in range(grains):
                mean_stress += weight[g] * stress[g, i]
                mean_rate[i] += weight[g] * rate[g, i]
            applied = applied if i else max(mean_stress, 1e-3)
            shift = -0.7 * mean_stress / applied if i else 1 - mean_rate[0]
            mean_rate[i] += shift
            for g in range(grains):
                rate[g, i] += shift
    return stress, rate


@compiled
def _newton_step(
    tensors: Array, one_way: Array, stiffness: Array, force: Array, stress: Array, rate: Array, work: Array
) -> None:
    """Take one step towards stress + stiffness · rate(stress) = force, for one grain."""
    tangent, matrix, step = work[:5], work[5:10], work[10]
    for i in range(5):
        rate[i] = 0
        for j in range(5):
            tangent[i, j] = 0
    for s in range(len(tensors)):
        resolved = 0.0
        for i in range(5):
            resolved += tensors[s, i] * stress[i]
        if resolved > 0 or not one_way[s]:
            power = resolved ** (_EXPONENT - 1)
            for i in range(5):
                rate[i] += power * resolved * tensors[s, i]
                for j in range(5):
                    tangent[i, j] += _EXPONENT * power * tensors[s, i] * tensors[s, j]
    for i in range(5):
        step[i] = force[i] - stress[i]
        for j in range(5):
            step[i] -= stiffness[i, j] * rate[j]
            matrix[i, j] = i == j
            for k in range(5):
                matrix[i, j] += stiffness[i, k] * tangent[k, j]
    _eliminate(matrix, step)
    length = 1.0
    for s in range(len(tensors)):  # a power law overshoots, so no resolved stress may grow much
        resolved = change = 0.0
        for i in range(5):
            resolved += tensors[s, i] * stress[i]
            change += tensors[s, i] * step[i]
        limit = 1.15 * max(resolved if one_way[s] else abs(resolved), 1.0)
        if resolved + length * change > limit:
            length = (limit - resolved) / change
        elif resolved + length * change < -limit and not one_way[s]:
            length = (-limit - resolved) / change
    for i in range(5):
        stress[i] += length * step[i]
        for j in range(5):
            rate[i] += length * tangent[i, j] * step[j]


@compiled
def _eliminate(matrix: Array, vector: Array) -> None:
    """Solve in place, by Gaussian elimination with row pivoting."""
    for k in range(5):
        for i in range(k + 1, 5):
            if abs(matrix[i, k]) > abs(matrix[k, k]):
                vector[i], vector[k] = vector[k], vector[i]
                for j in range(k, 5):
                    matrix[i, j], matrix[k, j] = matrix[k, j], matrix[i, j]
            factor = matrix[i, k] / matrix[k, k]
            vector[i] -= factor * vector[k]
            for j in range(k, 5):
                matrix[i, j] -= factor * matrix[k, j]
    for i in range(4, -1, -1):
        for j in range(i + 1, 5):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]
