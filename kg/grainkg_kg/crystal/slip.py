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
    """Unit vectors in crystal axes, a row for each system. A twin shears one way only."""

    normal: Array
    shear: Array
    one_way: bool


@cache
def families(phase: Phase) -> dict[str, Family]:
    """By name, the easiest slip first. There are none for a phase that is not hexagonal or cubic."""
    systems = _hexagonal(phase) if phase.laue == "6/mmm" else _cubic(phase) if phase.laue == "m-3m" else {}
    return {name: family(phase, *system, one_way=name.endswith("twin")) for name, system in systems.items()}


def family(phase: Phase, plane: list[int], direction: list[int], one_way: bool) -> Family:
    """Give every system that the phase's symmetry makes of this plane and direction."""
    turns = rotations.to_matrix(phase.operators)
    normal, shear = turns @ phase.normal(plane), turns @ phase.direction(direction)
    alike = (normal @ normal.T) * (shear @ shear.T)
    first = ((alike if one_way else np.abs(alike)) > 1 - 1e-9).argmax(1) == np.arange(len(turns))
    return Family(normal[first], shear[first], one_way)


def resolved(family: Family, load_in_crystal: Array, sense: float) -> Array:
    """The Schmid factor of each system (rows) in each grain (columns). It is negative for a twin that cannot form."""
    load = np.ascontiguousarray(load_in_crystal.T)
    factors = np.einsum("si,ig->sg", family.normal, load) * np.einsum("si,ig->sg", family.shear, load)
    return np.asarray(sense * factors if family.one_way else np.abs(factors))


def schmid_factors(turn: Array, phases: tuple[Phase, ...], phase: Array, load: Load) -> dict[str, Array]:
    """The highest factor in each family, as columns. `turn` is each grain's orientation matrix.

    It is NaN in a phase that lacks the family, and 0 where the load opposes every twin.
    """
    columns: dict[str, Array] = {}
    for number, own in enumerate(phases):
        along = load.axis @ turn[phase == number]
        for name, family in families(own).items():
            column = columns.setdefault(f"schmid_{name}", np.full(len(turn), np.nan))
            column[phase == number] = resolved(family, along, load.sense).max(axis=0, initial=0)
    return columns


def slip_transfer(turn: Array, phases: tuple[Phase, ...], phase: Array, load: Load, a: Array, b: Array) -> Array:
    """Luster and Morris's m′ = cos ψ cos κ between grains a and b, for the most stressed system of the easiest slip."""
    normal, shear = np.full((2, len(turn), 3), np.nan)
    unsure = np.zeros(len(turn), bool)
    for number, own in enumerate(phases):
        for family in list(families(own).values())[:1]:
            turns = turn[phase == number]
            system = resolved(family, load.axis @ turns, load.sense).argmax(axis=0)
            normal[phase == number] = np.einsum("gij,gj->gi", turns, family.normal[system])
            shear[phase == number] = np.einsum("gij,gj->gi", turns, family.shear[system])
        # Within a phase, m′ is the same if plane and direction swap roles. Between two phases it is not.
        unsure[phase == number] = list(families(own)) == ["111_110"]
    transfer = np.abs(np.einsum("ij,ij->i", normal[a], normal[b]) * np.einsum("ij,ij->i", shear[a], shear[b]))
    return np.where((phase[a] != phase[b]) & (unsure[a] | unsure[b]), np.nan, transfer)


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
