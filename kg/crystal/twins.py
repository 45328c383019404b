"""Twin laws, and which of them a misorientation follows."""

from functools import cache

import numpy as np

from kg.arrays import Array
from kg.crystal import rotations, symmetry
from kg.crystal.phase import Phase

TOLERANCE_DEG = 5.0


@cache
def twin_laws(phase: Phase) -> dict[str, Array]:
    """Each law's name, with every misorientation that is equivalent to it. Hexagonal laws need c/a."""
    if phase.laue == "m-3m":
        laws = {"sigma3": _half_turn(phase, [1, 1, 1])}
    elif phase.laue == "6/mmm" and phase.c_over_a:
        laws = _hexagonal_laws(phase, phase.c_over_a)
    else:
        laws = {}
    return {name: _equivalents(law, phase.operators) for name, law in laws.items()}


def twin_types(misorientation: Array, angle_deg: Array, phase: Phase) -> Array:
    """The name of the nearest law within the tolerance, or None. `angle_deg` is each one's disorientation."""
    names, nearest = np.full(len(angle_deg), None, object), np.full(len(angle_deg), TOLERANCE_DEG)
    for name, law in twin_laws(phase).items():
        own_angle = symmetry.angle_to_nearest_deg(law[:1], phase.operators)
        near = np.flatnonzero(np.abs(angle_deg - own_angle) <= TOLERANCE_DEG)  # no other can be within it
        distance = symmetry.angle_to_nearest_deg(misorientation[near], law)
        closer = distance <= nearest[near]
        names[near[closer]], nearest[near[closer]] = name, distance[closer]
    return names


def _hexagonal_laws(phase: Phase, c_over_a: float) -> dict[str, Array]:
    common = _half_turn(phase, [1, 0, -1, 2])
    if c_over_a > np.sqrt(3):  # zinc and cadmium: the {10-12} twin shortens the c axis
        return {"contraction": common}
    if c_over_a < 1.61:  # titanium and zirconium
        return {
            "extension": common,
            "contraction": _half_turn(phase, [1, 1, -2, 2]),
            "extension_1121": _half_turn(phase, [1, 1, -2, 1]),
        }
    contraction = _half_turn(phase, [1, 0, -1, 1])
    return {"extension": common, "contraction": contraction, "double": rotations.multiply(contraction, common)}


def _half_turn(phase: Phase, plane: list[int]) -> Array:
    return rotations.from_axis_angle(phase.normal(plane), np.pi)


def _equivalents(law: Array, group: Array) -> Array:
    both_ways = np.array([law, rotations.inverse(law)])
    left = rotations.multiply(group[:, None], both_ways[None]).reshape(-1, 4)
    return rotations.distinct(rotations.multiply(left[:, None], group[None]).reshape(-1, 4))
