"""Small specimens and simple materials for the tests of the mechanics."""

import numpy as np
from scipy.spatial.transform import Rotation

import grainkg
from grainkg_mechanics.results.response import run_test
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.specimens.loads import parse_loading


def cells_of(turns, shape=None, phases=None):
    quaternions = turns.as_quat(scalar_first=True).reshape(-1, 4)
    shape = shape or (1, 1, len(quaternions))
    return Cells(shape, (1, 1, 1), quaternions, np.zeros(len(quaternions), int) if phases is None else phases)


def random_cells(shape, seed=0):
    return cells_of(Rotation.random(int(np.prod(shape)), rng=seed), shape)


def ideal(name, rate_exponent=50, **crss_MPa):
    """A metal of the library with only these families, which do not harden."""
    families = {family: {"crss_MPa": value, "rate_exponent": rate_exponent} for family, value in crss_MPa.items()}
    return grainkg.read_material(name).with_changes(families=families)


def pull(cells, material, load="RD", strain=0.02, **options):
    materials = material if isinstance(material, dict) else {0: material}
    return run_test(cells, materials, parse_loading(load), strain, **options)


def response(*arguments, **options):
    return pull(*arguments, **options)[0]
