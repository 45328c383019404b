"""What Oxford Instruments' formats share."""

import numpy as np

from kg.arrays import Array
from kg.crystal.phase import Phase
from kg.crystal.symmetry import LAUE_CLASSES
from kg.grains.map import UNINDEXED, occurring

_CODES = {str(code): laue for code, laue in enumerate(LAUE_CLASSES, 1)}


def laue_class(code: str) -> str | None:
    return _CODES.get(code.strip().removesuffix(".0"))


def convert(phases: dict[int, Phase], number: Array, euler: Array, a_star: bool = True) -> tuple[Array, Array]:
    """Phase numbers with 0 marked as unindexed, and angles turned to x ∥ a if they have x ∥ a*."""
    euler = from_a_star(phases, number, euler) if a_star else euler
    return np.where(number > 0, number, np.float32(UNINDEXED)), euler


def from_a_star(phases: dict[int, Phase], number: Array, euler: Array) -> Array:
    """Angles in radians, turned from x ∥ a* to x ∥ a, perhaps in place."""
    if len(phases) == 1:
        return next(iter(phases.values())).from_oxford_frame(euler)
    for key, phase in occurring(phases, number).items():
        own = number == key
        euler[own] = phase.from_oxford_frame(euler[own])
    return euler
