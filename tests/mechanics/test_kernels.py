"""The compiled parts of the solver, against plain NumPy."""

import numba
import numpy as np
import pytest
from scipy.optimize import root
from scipy.spatial.transform import Rotation

import grainkg
from grainkg_mechanics.materials.lattices import is_twin, systems_of
from grainkg_mechanics.solver.flow import reflect
from grainkg_mechanics.solver.lanes import load, store
from grainkg_mechanics.solver.phases import PhaseCells
from grainkg_mechanics.solver.projection import Projection
from grainkg_mechanics.solver.tensors import as_tensor, mandel
from grainkg_mechanics.solver.threads import sharing
from grainkg_mechanics.solver.vector_maths import power


def test_powers():
    @numba.njit
    def raised(values, exponent):
        for start in range(0, values.shape[1], 16):
            store(values, (0, start), power(load(values, (0, start)), exponent))
        return values[0]

    for exponent in (0.0, 0.6, 2.25, 19.0, 99.0):
        bases = np.geomspace(1e-9 ** (1 / max(exponent, 1)), 1e9 ** (1 / max(exponent, 1)), 320).astype(np.float32)
        assert raised(bases[None].copy(), exponent) == pytest.approx(bases.astype(float) ** exponent, rel=2e-5)


@pytest.mark.parametrize("shape", [(1, 1, 7), (1, 6, 5), (4, 3, 6), (1, 190, 180)])
def test_the_projection_and_the_spin(shape):
    step, cells = (1.0, 0.8, 2.0), int(np.prod(shape))
    field = np.random.default_rng(0).normal(size=(6, cells)).astype(np.float32)
    waves = [np.where(np.arange(n) == n / 2, 0, np.fft.fftfreq(n, d)) for n, d in zip(shape, step[::-1], strict=True)]
    n = np.stack(np.meshgrid(*waves, indexing="ij")[::-1], -1)
    n /= np.linalg.norm(n, axis=-1, keepdims=True) + 1e-30
    traction = np.einsum("...ij,...j->...i", np.fft.fftn(as_tensor(field.T).reshape(*shape, 3, 3), axes=(0, 1, 2)), n)
    displacement = 2 * traction - (traction * n).sum(-1, keepdims=True) * n
    gradient = np.fft.ifftn(displacement[..., :, None] * n[..., None, :], axes=(0, 1, 2)).real.reshape(-1, 3, 3)

    with sharing(2, cells) as share:
        projection, spin = Projection(shape, step, share), np.zeros((3, cells), np.float32)
        projection.project(field, np.eye(6)[0], 0.5)
        projected = projection.pairs.reshape(3, cells, 2).transpose(0, 2, 1).reshape(6, cells).copy()
        projection.find_spin(projected, spin)
    assert np.allclose(projected.T, mandel(gradient) + np.r_[0.5, field.mean(1)[1:]], atol=1e-4)
    assert np.allclose(spin.T, (gradient[:, [2, 0, 1], [1, 2, 0]] - gradient[:, [1, 2, 0], [2, 0, 1]]) / 2, atol=1e-4)


@pytest.mark.parametrize("metal", ["Mg", "ferrite"])
def test_the_stress_of_a_cell(metal):
    material, k, seconds = grainkg.read_material(metal), 30_000.0, 1.0
    turns, present = Rotation.random(16, rng=0), np.arange(16) != 5
    phase = PhaseCells(material, present, turns.as_quat(scalar_first=True), None)
    phase.begin_step(1e-3, seconds, k)
    given = np.random.default_rng(1).normal(0, 250, (6, 16)).astype(np.float32)
    reflected = np.full_like(given, 7)
    for _ in range(3):  # each call goes on from the last
        assert not reflect(
            0, 1, phase.starts, phase.state, phase.systems, phase.elastic, k, 0 * given, given, reflected
        )
    assert (reflected[:, 5] == 7).all()

    def residual(stress, matrix, target):
        stress = mandel(matrix.T @ as_tensor(stress) @ matrix)
        strain = np.linalg.solve(material.elastic_GPa.matrix_MPa(), stress)
        for name, family in material.families.items():
            normal, shear, _ = systems_of(material.lattice, name, material.c_over_a)
            schmid = mandel(shear[:, :, None] * normal[:, None])
            ratio = np.maximum(schmid @ stress / family.crss_MPa, 0 if is_twin(name) else -np.inf)
            strain += seconds * family.reference_rate * np.sign(ratio) * np.abs(ratio) ** family.rate_exponent @ schmid
        return mandel(matrix @ as_tensor(stress + k * strain) @ matrix.T) - target

    for cell in np.flatnonzero(present):
        ours = (given[:, cell] + reflected[:, cell]).astype(float) / 2
        plain = root(residual, 0.97 * ours, (turns[cell].as_matrix(), given[:, cell]))
        assert plain.success and ours == pytest.approx(plain.x, abs=0.02)
