"""How strongly shear on one system hardens another."""

from functools import cache
from importlib.resources import files

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_mechanics.materials.lattices import FAMILIES, Lattice, is_twin, systems_of
from grainkg_mechanics.materials.material import InteractionKind, Material


def interaction_matrix(material: Material) -> Array:
    """Return the coefficient by which each system (rows) is hardened by shear on each system (columns)."""
    normals = [systems_of(material.lattice, name, material.c_over_a).normal for name in material.family_names]
    normal = np.concatenate([np.empty((0, 3)), *normals])
    matrix = np.where(np.abs(normal @ normal.T) > 1 - 1e-6, 1.0, material.latent_ratio)
    for kind, values in material.interactions.items():
        block, places = list_places(material)[kind]
        if places.size and places.max() >= len(values):
            raise GrainKGError(
                f"{material.name}: it needs {places.max() + 1} coefficients of {kind}, and has {len(values)}"
            )
        matrix[block] = np.array(values)[places]
        if (matrix[block] < 0).any():
            raise GrainKGError(f"{material.name}: a coefficient of {kind} that its families use is negative")
    return matrix


def interaction_lists(material: Material) -> dict[InteractionKind, list[float]]:
    """Return the matrix as DAMASK's lists. An entry that no family uses is 0."""
    matrix, longest = interaction_matrix(material), longest_list(material.lattice)
    lists = {}
    for kind, (block, places) in list_places(material).items():
        values = np.zeros(longest)
        values[places] = matrix[block]
        lists[kind] = values.tolist()
    return lists


def longest_list(lattice: Lattice) -> int:
    """Return a length that is enough for each of the lattice's lists."""
    return int(_all_places(lattice).max()) + 1


def list_places(material: Material) -> dict[InteractionKind, tuple[tuple[slice, slice], Array]]:
    """Return each kind's block of the matrix, and the place of each of its coefficients in DAMASK's list."""
    families = FAMILIES[material.lattice]
    names = np.repeat(list(families), [geometry.systems for geometry in families.values()])
    used = np.isin(names, material.family_names)
    places = _all_places(material.lattice)[np.ix_(used, used)]
    count = sum(not is_twin(name) for name in names[used])
    slip, twins = slice(count), slice(count, None)
    blocks: dict[InteractionKind, tuple[slice, slice]] = {
        "slip_by_slip": (slip, slip),
        "slip_by_twins": (slip, twins),
        "twins_by_slip": (twins, slip),
        "twins_by_twins": (twins, twins),
    }
    return {kind: (block, places[block]) for kind, block in blocks.items()}


@cache
def _all_places(lattice: Lattice) -> Array:
    with (files(__package__) / "interaction_places" / f"{lattice}.txt").open() as text:
        return np.loadtxt(text, int)
