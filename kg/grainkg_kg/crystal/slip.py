"""Slip and twinning systems, their Schmid factors, and how well slip lines up across a boundary."""

from functools import cache
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.load import Load
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure, hexagonal_kind


class Family(NamedTuple):
    """Equivalent systems: unit plane normals and shear directions (n, 3) in crystal axes. Twins are `one_way`."""

    normal: Array
    shear: Array
    one_way: bool


@cache
def families(phase: Phase) -> dict[str, Family]:
    """Return the slip and twinning families by name, easiest slip first. Only 6/mmm and m-3m phases have any."""
    if phase.laue not in ("6/mmm", "m-3m"):
        return {}
    systems = _hexagonal(phase) if phase.laue == "6/mmm" else _cubic(phase)
    return {name: family(phase, *system, one_way=name.endswith("twin")) for name, system in systems.items()}


def family(phase: Phase, plane: list[int], direction: list[int], one_way: bool) -> Family:
    """Return every system that the phase's symmetry makes of this plane and direction."""
    operators = rotations.to_matrix(phase.operators)
    normal, shear = operators @ phase.normal(plane), operators @ phase.direction(direction)
    alignment = (normal @ normal.T) * (shear @ shear.T)
    first = ((alignment if one_way else np.abs(alignment)) > 1 - 1e-9).argmax(1) == np.arange(len(operators))
    return Family(normal[first], shear[first], one_way)


def system_schmid_factors(family: Family, load_in_crystal: Array, sense: float) -> Array:
    """Return the Schmid factor of each system (rows) in each grain (columns), negative if a twin cannot form."""
    load = np.ascontiguousarray(load_in_crystal.T)
    factors = np.einsum("si,ig->sg", family.normal, load) * np.einsum("si,ig->sg", family.shear, load)
    return np.asarray(sense * factors if family.one_way else np.abs(factors))


def schmid_factors(matrices: Array, phases: tuple[Phase, ...], phase_numbers: Array, load: Load) -> dict[str, Array]:
    """Return a column for each family with each grain's highest Schmid factor, from orientation matrices (n, 3, 3).

    It is NaN in a phase that lacks the family, and 0 where the load opposes every twin.
    """
    columns: dict[str, Array] = {}
    for number, phase in enumerate(phases):
        load_in_crystal = load.axis @ matrices[phase_numbers == number]
        for name, family in families(phase).items():
            column = columns.setdefault(f"schmid_{name}", np.full(len(matrices), np.nan))
            column[phase_numbers == number] = system_schmid_factors(family, load_in_crystal, load.sense).max(
                axis=0, initial=0
            )
    return columns


def slip_transfer(
    matrices: Array, phases: tuple[Phase, ...], phase_numbers: Array, load: Load, a: Array, b: Array
) -> Array:
    """Return Luster and Morris's m′ between grains a and b, for the most stressed system of the easiest slip."""
    normal, shear = np.full((2, len(matrices), 3), np.nan)
    ambiguous = np.zeros(len(matrices), bool)
    for number, phase in enumerate(phases):
        if not families(phase):
            continue
        in_phase, easiest = phase_numbers == number, next(iter(families(phase).values()))
        system = system_schmid_factors(easiest, load.axis @ matrices[in_phase], load.sense).argmax(axis=0)
        normal[in_phase] = np.einsum("gij,gj->gi", matrices[in_phase], easiest.normal[system])
        shear[in_phase] = np.einsum("gij,gj->gi", matrices[in_phase], easiest.shear[system])
        # Plane and direction swap roles between fcc and bcc. That changes m′ only across a phase boundary.
        ambiguous[in_phase] = list(families(phase)) == ["111_110"]
    transfer = np.abs(np.einsum("ij,ij->i", normal[a], normal[b]) * np.einsum("ij,ij->i", shear[a], shear[b]))
    return np.where((phase_numbers[a] != phase_numbers[b]) & (ambiguous[a] | ambiguous[b]), np.nan, transfer)


_Systems = dict[str, tuple[list[int], list[int]]]


def _hexagonal(phase: Phase) -> _Systems:
    basal: _Systems = {"basal": ([0, 0, 0, 1], [2, -1, -1, 0])}
    prismatic: _Systems = {"prismatic": ([0, 1, -1, 0], [2, -1, -1, 0])}
    if (kind := hexagonal_kind(phase)) is None:
        return basal | prismatic
    pyramidal: _Systems = {
        "pyramidal_a": ([0, 1, -1, 1], [2, -1, -1, 0]),
        "pyramidal_ca1": ([1, 0, -1, 1], [-2, 1, 1, 3]),
        "pyramidal_ca2": ([1, 1, -2, 2], [-1, -1, 2, 3]),
    }
    if kind == "zinc":  # its {10-12} twin shortens the c axis
        return basal | prismatic | pyramidal | {"contraction_twin": ([1, 0, -1, 2], [1, 0, -1, -1])}
    extension: _Systems = {"extension_twin": ([1, 0, -1, 2], [-1, 0, 1, 1])}
    if kind == "titanium":
        return prismatic | basal | pyramidal | extension | {"contraction_twin": ([1, 1, -2, 2], [1, 1, -2, -3])}
    return basal | prismatic | pyramidal | extension | {"contraction_twin": ([1, 0, -1, 1], [1, 0, -1, -2])}


def _cubic(phase: Phase) -> _Systems:
    """{111}<110> and {110}<111> have the same factors, so they share a name. The rest needs the centring."""
    shared: _Systems = {"111_110": ([1, 1, 1], [1, -1, 0])}
    if (structure := cubic_structure(phase)) == "bcc":
        on_112 = ([1, 1, 2], [-1, -1, 1])
        return {"111_110": ([1, -1, 0], [1, 1, 1]), "bcc_112": on_112, "bcc_twin": on_112}
    if structure == "fcc":
        return shared | {"fcc_twin": ([1, 1, 1], [1, 1, -2])}
    return shared
