"""The solver against the laws of mechanics, and against results stored from DAMASK."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import grainkg
from grainkg_mechanics.materials.lattices import FAMILIES, systems_of, unit_cell
from grainkg_mechanics.materials.toml_files import LIBRARY
from grainkg_mechanics.results.anisotropy import yield_locus
from grainkg_mechanics.solver import grid
from grainkg_mechanics.solver.tensors import as_tensor, mandel
from tests.mechanics.crystals import cells_of, ideal, pull, random_cells, response
from tools import damask_cases


@pytest.mark.parametrize("name", damask_cases.SMALL)
def test_it_agrees_with_damask(name):
    with np.load(damask_cases.REFERENCES) as stored:
        parts = [stored[f"{name}/{part}"].astype(float) for part in damask_cases.Reference._fields]
    agreement = damask_cases.compare(damask_cases.SMALL[name], damask_cases.Reference(*parts))
    assert abs(agreement.yield_error) < 0.015
    assert agreement.curve_error < 0.03
    assert not abs(agreement.width_share_error) > 0.04  # there is none for a load out of the sheet
    assert agreement.correlation > 0.99


@pytest.mark.parametrize(("lattice", "family"), [(lattice, name) for lattice in FAMILIES for name in FAMILIES[lattice]])
def test_a_family_has_its_systems_and_each_shears_in_its_plane(lattice, family):
    normal, shear, _ = systems_of(lattice, family, 1.6 if lattice == "hcp" else None)
    assert len(normal) == FAMILIES[lattice][family].systems
    assert np.einsum("si,si->s", normal, shear) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("metal", "family"), [("Mg", "basal"), ("Ti", "prismatic"), ("Al", "slip_111"), ("ferrite", "slip_110")]
)
def test_a_single_crystal_yields_by_schmids_law(metal, family):
    material, turn = ideal(metal, 200, **{family: 40}), Rotation.from_euler("ZXZ", [63, 55, 8], degrees=True)
    normal, shear, _ = systems_of(material.lattice, family, material.c_over_a)
    load = turn.inv().apply([1, 0, 0])
    schmid = np.abs((normal @ load) * (shear @ load)).max()
    result = response(cells_of(turn), material, strain=0.006)
    # The one system shears at 1 / schmid times the reference rate.
    assert result.yield_MPa == pytest.approx(40 / schmid * schmid ** (-1 / 200), rel=0.01)
    assert result.taylor_factor == pytest.approx(1 / schmid, rel=0.02)


def test_the_stress_follows_the_rate_by_its_power():
    cells, material = random_cells((6, 6, 6)), ideal("Al", 10, slip_111=30)
    slow, fast = (response(cells, material, rate=rate).stress_MPa[-1] for rate in (1e-3, 1e-1))
    assert fast / slow == pytest.approx(100**0.1, rel=0.005)


def test_a_twin_shears_one_way_and_is_used_up():
    c_along_load, material = (
        cells_of(Rotation.from_euler("y", 90, degrees=True)),
        ideal("Mg", twin_1012=30, pyramidal_ca2=200),
    )
    (pulled, state), pushed = pull(c_along_load, material), response(c_along_load, material, "RD compression")
    assert pulled.slip_shares["twin_1012"] == pytest.approx(1) and pulled.yield_MPa == pytest.approx(60, rel=0.04)
    assert pushed.slip_shares["twin_1012"] == pytest.approx(0) and pushed.yield_MPa > 400
    assert state.phases[0].state[0, 2, 0] == pytest.approx(pulled.plastic_strain[-1] / 0.499 / 0.1294, rel=0.02)


def test_zincs_twin_shortens_the_c_axis():
    zinc = ideal("Mg", twin_1012=30, pyramidal_ca2=200).with_changes(c_over_a=1.856)
    pushed = response(cells_of(Rotation.from_euler("y", 90, degrees=True)), zinc, "RD compression")
    assert pushed.slip_shares["twin_1012"] == pytest.approx(1)


def test_hardening_follows_the_voce_law():
    law = {"crss_MPa": 20, "saturation_MPa": 50, "hardening_MPa": 1500, "hardening_exponent": 1, "rate_exponent": 200}
    copper = grainkg.read_material("Cu").with_changes(families={"slip_111": law})
    result = response(
        cells_of(Rotation.identity()), copper, strain=0.03
    )  # eight systems, and the lattice does not turn
    strength = 50 - 30 * np.exp(-1500 * result.shears["slip_111"] / 50)
    true_stress = result.stress_MPa * (1 + result.strain)
    assert true_stress[-8:] == pytest.approx(6**0.5 * strength[-8:] * (6**0.5 / 8) ** (1 / 200), rel=0.01)


@pytest.mark.parametrize("metal", ["Cu", "austenite", "Ti"])
def test_the_modulus_lies_between_the_bounds_of_voigt_and_reuss(metal):
    cells, material = random_cells((8, 8, 8)), grainkg.read_material(metal)
    matrices = Rotation.from_quat(cells.orientations, scalar_first=True).as_matrix()
    turn = mandel(np.einsum("gij,ajk,glk->gail", matrices, as_tensor(np.eye(6)), matrices))
    stiffness = np.einsum("gai,ab,gbj->gij", turn, material.elastic_GPa.matrix_MPa() / 1000, turn)
    voigt, reuss = 1 / np.linalg.inv(stiffness.mean(0))[0, 0], 1 / np.linalg.inv(stiffness).mean(0)[0, 0]
    assert 0.2 < (response(cells, material, strain=1e-4).modulus_GPa - reuss) / (voigt - reuss) < 0.8


def test_layers_in_series_and_in_parallel_have_those_bounds():
    def isotropic(modulus):
        elastic = {"C11": modulus, "C12": 0, "C44": modulus / 2}  # with no Poisson's ratio
        return ideal("Al", slip_111=5000).with_changes(elastic_GPa=elastic)

    layers = cells_of(Rotation.identity(9), (1, 1, 9), np.arange(9) // 3 % 2)
    materials = {0: isotropic(50), 1: isotropic(400)}
    across, along = (response(layers, materials, load, 1e-3).modulus_GPa for load in ("RD", "TD"))
    assert (across, along) == pytest.approx((1 / (2 / 150 + 1 / 1200), 500 / 3), rel=0.005)


def test_random_fcc_lies_between_sachs_and_taylor_and_is_isotropic():
    result = response(random_cells((12, 12, 12)), ideal("Al", 100, slip_111=30))
    assert 2.5 < result.taylor_factor < 3.06
    assert 2.5 < result.stress_MPa[-1] * 1.02 / 30 < 3.06
    assert result.r_value == pytest.approx(1, abs=0.12)


def test_the_locus_of_random_fcc_lies_between_tresca_and_von_mises():
    rd, td = yield_locus(random_cells((8, 8, 8)), {0: ideal("Al", slip_111=30)}, 1e-3, 1).to_numpy().T
    tresca, mises = np.max(np.abs([rd, td, rd - td]), axis=0), np.sqrt(rd**2 + td**2 - rd * td)
    assert (tresca > 0.97 * rd[0]).all() and (mises < 1.03 * rd[0]).all()
    assert mises.min() < 0.98 * rd[0] < 1.04 * rd[0] < tresca.max()


def test_biaxial_tension_is_compression_through_the_thickness_less_a_pressure():
    cells, material = random_cells((8, 8, 8)), ideal("Al", slip_111=30)
    stretched, pressed = response(cells, material, "biaxial", 0.01), response(cells, material, "ND compression")
    assert stretched.yield_MPa == pytest.approx(pressed.yield_MPa, rel=0.015)
    assert stretched.r_value == pytest.approx(1, abs=0.2) and pressed.r_value is None


@pytest.mark.parametrize("metal", ["Mg", "ferrite", "Ni"])
def test_equivalent_orientations_give_the_same_result(metal):
    cells, material = random_cells((4, 6, 5)), grainkg.read_material(metal)
    operators = unit_cell(material.c_over_a).operators
    symmetry = Rotation.from_quat(np.random.default_rng(0).choice(operators, 120), scalar_first=True)
    others = cells_of(Rotation.from_quat(cells.orientations, scalar_first=True) * symmetry, cells.shape)
    (first, before), (second, after) = pull(cells, material), pull(others, material)
    assert second.stress_MPa == pytest.approx(first.stress_MPa, rel=1e-3)
    assert after.strain == pytest.approx(before.strain, abs=2e-4)


def test_turning_specimen_and_load_together_changes_nothing():
    cells, material = random_cells((4, 6, 5)), grainkg.read_material("AZ31")
    turn = Rotation.from_matrix([[0, 0, 1], [1, 0, 0], [0, 1, 0]])  # x to y, y to z and z to x
    moved = cells.orientations.reshape(4, 6, 5, 4).transpose(1, 2, 0, 3).reshape(-1, 4)
    turned = cells_of(turn * Rotation.from_quat(moved, scalar_first=True), (6, 5, 4))
    load = np.array([0.8, 0.5, 0.3])
    first, second = response(cells, material, load), response(turned, material, turn.apply(load))
    assert second.stress_MPa == pytest.approx(first.stress_MPa, rel=1e-3)


def test_a_specimen_may_lie_any_way_on_its_grid():
    cells, material, turn = (
        random_cells((1, 8, 8)),
        grainkg.read_material("AZ31"),
        Rotation.from_euler("z", 30, degrees=True),
    )
    first, second = response(cells, material, "15"), response(cells, material, "45", grid_to_specimen=turn.as_matrix())
    assert (second.yield_MPa, second.r_value) == pytest.approx((first.yield_MPa, first.r_value), rel=1e-3)


@pytest.mark.parametrize("metal", LIBRARY)
def test_the_work_done_is_stored_or_spent_and_the_volume_is_kept(metal):
    material = grainkg.read_material(metal)
    result, state = pull(random_cells((6, 6, 6)), material)
    stress, strain = state.stress[:, :216].astype(float), state.strain[:, :216].astype(float)
    # Hill and Mandel: it holds only if the stress is in equilibrium and the strain compatible.
    assert (stress * strain).sum(0).mean() == pytest.approx(stress.mean(1) @ strain.mean(1), rel=1e-3)
    assert stress.mean(1)[1:] == pytest.approx(0, abs=1e-3 * stress[0].mean())
    bulk_modulus = material.elastic_GPa.matrix_MPa()[:3, :3].sum() / 9
    assert strain[:3].sum(0).mean() == pytest.approx(stress[0].mean() / 3 / bulk_modulus, rel=0.05)
    assert result.strain[-1] == pytest.approx(0.02) and (np.diff(result.plastic_strain)[3:] > -1e-6).all()


def test_threads_change_nothing():
    cells, material = random_cells((1, 180, 200)), grainkg.read_material("Al")
    alone, shared = (pull(cells, material, strain=0.001, threads=threads)[1] for threads in (1, 2))
    assert np.array_equal(alone.strain, shared.strain)


def test_a_run_that_does_not_converge_gives_no_number(monkeypatch):
    monkeypatch.setattr(grid, "MOST_ITERATIONS", 2)
    with pytest.raises(grainkg.GrainKGError, match=r"did not converge at a strain of .*residual"):
        response(random_cells((6, 6, 6)), grainkg.read_material("Cu"))


@pytest.mark.parametrize("seed", [*range(12), 44, 116])
def test_harsh_materials_converge(seed):
    rng = np.random.default_rng(seed)
    base = grainkg.read_material(["Mg", "Cu", "ferrite", "Ti"][seed % 4])
    scale, exponent = 10 ** rng.uniform(0, 2.5), [3, 20, 100][seed % 3]
    families = {
        name: {
            "crss_MPa": scale * 10 ** rng.uniform(0, 1.3),
            "rate_exponent": exponent,
            "hardening_MPa": 10 ** rng.uniform(1, 3.5),
        }
        for name in base.families
    }
    materials = {0: base.with_changes(families=families), 1: grainkg.read_material("ferrite").with_changes(families={})}
    cells = random_cells((1, 15, 16), seed)._replace(phases=(rng.random(240) < 0.08).astype(int))
    assert (np.diff(response(cells, materials, "45", 0.03).stress_MPa[:6]) > 0).all()
