"""Twin laws, their variants, and which of them a misorientation follows."""

from functools import cache
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, slip, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure, hexagonal_kind

TOLERANCE_DEG = 5.0

_METALLIC_C_OVER_A = (1.5, 2.0)  # compounds such as WC twin in other ways
_FCC_TWIN = ([1, 1, 1], [1, 1, -2])
_TITANIUM_1121 = ([1, 1, -2, 1], [-1, -1, 2, 6])


class Law(NamedTuple):
    """The variants of one kind of twin, in the parent's crystal axes.

    `rotations` has the rotation from the parent to each variant. `systems` has the planes and shears that make twins of
    this kind, and `variant_of_system` the variant that each gives. A double twin has no systems.
    """

    rotations: Array
    systems: slip.Family | None
    variant_of_system: Array

    @property
    def planes(self) -> Array | None:
        """The normal of each variant's twin plane, or None if a variant may have formed on several planes."""
        if self.systems is None:
            return None
        planes = self.systems.normal[np.unique(self.variant_of_system, return_index=True)[1]]
        alignment = np.abs(np.sum(planes[self.variant_of_system] * self.systems.normal, axis=1))
        return planes if alignment.min() > 1 - 1e-9 else None


@cache
def twin_laws(phase: Phase) -> dict[str, Law]:
    """Return the phase's laws by name. Hexagonal laws need a metal's c/a."""
    families = slip.families(phase)
    if phase.laue == "m-3m":
        is_bcc = cubic_structure(phase) == "bcc"
        return {"sigma3": _law(phase, families["bcc_twin"] if is_bcc else slip.family(phase, *_FCC_TWIN, one_way=True))}
    if not _METALLIC_C_OVER_A[0] < (phase.c_over_a or 0) < _METALLIC_C_OVER_A[1]:
        return {}
    names = [name for name in ("extension", "contraction") if f"{name}_twin" in families]
    laws = {name: _law(phase, families[f"{name}_twin"]) for name in names}
    if laws and hexagonal_kind(phase) == "titanium":
        laws["extension_1121"] = _law(phase, slip.family(phase, *_TITANIUM_1121, one_way=True))
    if laws and hexagonal_kind(phase) == "magnesium":
        laws["double"] = _double_twins(phase)
    return laws


def twin_types(misorientation: Array, angle_deg: Array, phase: Phase) -> Array:
    """Name the nearest law within the tolerance, or None. `angle_deg` is each misorientation's least angle."""
    names, nearest = np.full(len(angle_deg), None, object), np.full(len(angle_deg), TOLERANCE_DEG)
    for name, law in twin_laws(phase).items():
        law_angle = symmetry.angle_to_nearest_deg(law.rotations[:1], phase.operators)
        near = np.flatnonzero(np.abs(angle_deg - law_angle) <= TOLERANCE_DEG)  # no other can be within it
        distance = nearest_variant(misorientation[near], law, phase)[1]
        closer = distance <= nearest[near]
        names[near[closer]], nearest[near[closer]] = name, distance[closer]
    return names


def nearest_variant(misorientation: Array, law: Law, phase: Phase) -> tuple[Array, Array]:
    """Return the variant, counted from 0, that is nearest to each misorientation, and its distance in degrees."""
    variants = rotations.multiply(law.rotations[:, None], phase.operators)
    distances = np.array([symmetry.angle_to_nearest_deg(misorientation, equivalents) for equivalents in variants])
    return distances.argmin(axis=0), distances.min(axis=0)


def first_similar_variant(variants: Array, phase: Phase, within_deg: float) -> Array:
    """Return, for each variant, the first variant whose orientation is within this angle of its own."""
    misorientations = symmetry.misorientation(variants[:, None], variants[None]).reshape(-1, 4)
    close = symmetry.angle_to_nearest_deg(misorientations, phase.operators) <= within_deg
    return np.asarray(close.reshape(len(variants), -1).argmax(axis=1))


def _law(phase: Phase, systems: slip.Family) -> Law:
    """A twin is its parent turned half a turn about the normal of the twin plane."""
    half_turns = np.column_stack([np.zeros(len(systems.normal)), systems.normal])
    first, variant = np.unique(first_similar_variant(half_turns, phase, 1e-3), return_inverse=True)
    return Law(half_turns[first], systems, variant)


def _double_twins(phase: Phase) -> Law:
    """A {10-12} twin inside a {10-11} twin, with the same zone axis."""
    contraction, extension = (rotations.from_axis_angle(phase.normal([1, 0, -1, last]), np.pi) for last in (1, 2))
    double = rotations.multiply(contraction, extension)
    variants = rotations.multiply(phase.operators[:, None], np.array([double, rotations.inverse(double)])).reshape(
        -1, 4
    )
    first = np.unique(first_similar_variant(variants, phase, 1e-3))
    return Law(variants[first], None, np.zeros(0, np.int64))
