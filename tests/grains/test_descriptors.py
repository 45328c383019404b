import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grainkg import Frame, Recipe, reconstruct, summarise
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.grains import sizes
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.study.comparability import find_doubts
from tests import made


def bricks(width, height, columns, rows, depth=None, **grid):
    y, x = np.indices((rows * height, columns * width))
    grain = (x // width) % 2 + 2 * ((y // height) % 2)
    if depth:
        grain = grain + 4 * (np.arange(rows * depth)[:, None, None] // depth % 2)
    euler = [[45 * k, 30 + 40 * (k % 2), 0] for k in range(8)]
    return made.ebsd(grain, euler, **grid)


def test_intercepts_are_named_by_the_specimen_and_count_boundaries_per_length():
    summary = summarise(reconstruct(bricks(12, 4, 10, 20, step=0.5), frame=Frame(map_axes="ND -ED")))
    assert (summary["intercept_ND_um"], summary["intercept_RD_um"]) == pytest.approx((60 / 9, 40 / 19))
    assert summary["intercept_mean_um"] == pytest.approx(2 / (9 / 60 + 19 / 40))
    solid = summarise(reconstruct(bricks(4, 3, 3, 4, depth=2, step=(1.0, 2.0, 3.0))))
    assert [solid[f"intercept_{axis}_um"] for axis in ("RD", "TD", "ND")] == pytest.approx([12 / 2, 24 / 3, 24 / 3])
    hexagonal = summarise(reconstruct(bricks(12, 4, 10, 20, step=(1.0, 0.75**0.5, 0.0), shifted_rows=1)))
    assert (hexagonal["intercept_RD_um"], hexagonal["intercept_TD_um"]) == pytest.approx((120 / 9, 80 * 0.75**0.5 / 19))


def test_astm_numbers_follow_the_standard():
    # Number 7 is 64 grains to the square inch at 100 times, 1008 µm² each, with a mean intercept of 28.3 µm.
    summary = summarise(reconstruct(bricks(6, 6, 20, 20, step=1008**0.5 / 6)))
    assert summary["astm_number_planimetric"] == pytest.approx(7 + np.log2(361 / 400), abs=0.01)
    assert sizes.astm_from_intercept({"value": 28.3, "interval": [20.0, 40.0]}) == {
        "astm_number_intercept": pytest.approx(7, abs=0.01),
        "astm_number_intercept_ci95": pytest.approx([6, 8], abs=0.01),
    }


def test_intervals_cover_the_truth_about_nineteen_times_in_twenty():
    random, sigma = np.random.default_rng(0), 0.35
    truth = {"mean": sigma**2 / 2, "area_weighted": 2.5 * sigma**2, "median": 0}  # of a log-normal diameter
    angles = dict.fromkeys(["phi1_deg", "Phi_deg", "phi2_deg"], np.zeros(200))
    none = dict.fromkeys(["grain_a", "grain_b"], np.zeros(0, int))
    covered = []
    for _ in range(300):
        area = np.pi / 4 * random.lognormal(0, sigma, 200) ** 2
        grains = {"grain": np.arange(200), "phase": np.zeros(200, int), "area_um2": area, **angles}
        summary = sizes.size_descriptors(reconstruct(GrainTable(grains, none, (parse_phase("-1"),))))
        covered.append([np.searchsorted(summary[f"diameter_{k}_um_ci95"], np.exp(v)) == 1 for k, v in truth.items()])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.04)


def test_twins_and_edge_grains_change_the_size_but_not_the_graph():
    grain = np.zeros((12, 20), int)
    grain[2:10, 2:18], grain[2:10, 6:9] = 1, 2
    ebsd = made.ebsd(grain, [[40, 45, 20], [0, 0, 0], [0, 86.3, 0]])
    plain, merged = reconstruct(ebsd), reconstruct(ebsd, Recipe(merge_twins=True, edge_grains="exclude"))
    assert plain.grains["parent"].tolist() == [1, 4, 4, 4]
    assert merged.boundaries.equals(plain.boundaries)
    before, after = summarise(plain), summarise(merged)
    assert (before["grains_counted"], after["grains_counted"], after["grains"]) == (4, 1, 4)
    assert after["diameter_mean_um"] == pytest.approx(np.sqrt(4 * 128 / np.pi))
    assert (before["intercept_RD_um"], after["intercept_RD_um"]) == (240 / 32, 240 / 16)
    assert after["edge_grain_share"] == pytest.approx(112 / 240)
    assert after["twin_extension_share"] == after["twin_boundary_share"] == pytest.approx(16 / 64, abs=0.01)


def test_boundaries_are_low_angle_high_angle_twin_or_phase():
    twin = (Rotation.from_euler("ZXZ", [42, 0, 0], True) * Rotation.from_rotvec([np.pi / 27**0.5] * 3)).as_euler(
        "ZXZ", True
    )
    euler = np.array([[0, 0, 0], [12, 0, 0], [42, 0, 0], twin, [0, 0, 0]], float)
    grains = {"grain": np.arange(5), "phase": np.array([0, 0, 0, 0, 1]), "area_um2": np.ones(5)}
    grains |= dict(zip(["phi1_deg", "Phi_deg", "phi2_deg"], euler.T, strict=True))
    boundaries = {"grain_a": np.arange(4), "grain_b": np.arange(1, 5), "length_um": np.array([1.0, 2, 3, 4])}
    microstructure = reconstruct(GrainTable(grains, boundaries, (parse_phase("Cu"), parse_phase("Fe"))))
    kinds, summary = ["low_angle", "high_angle", "twin", "phase"], summarise(microstructure)
    assert microstructure.boundaries["kind"].tolist() == kinds
    assert [summary[f"{kind}_boundary_share"] for kind in kinds] == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert summary["twin_sigma3_share"] == pytest.approx(0.3)
    assert summary["misorientation_mean_deg"] == pytest.approx((12 + 2 * 30 + 3 * 60) / 6)
    assert summary["misorientation_shares_by_5deg"][:3] == pytest.approx([0, 0, 1 / 6])
    assert summary["phase_shares"] == pytest.approx([0.8, 0.2])


def test_a_bent_grain_is_not_recrystallised_and_has_low_angle_boundaries_inside():
    grain = np.repeat([[0] * 6 + [1, 2, 3, 4]], 5, axis=0)
    summary = summarise(reconstruct(made.ebsd(grain, [[0, 50, 0], [0, 0, 0], [0, 3, 0], [0, 6, 0], [0, 9, 0]])))
    assert (summary["grains"], summary["recrystallised_share"]) == (2, pytest.approx(0.6))
    assert summary["spread_area_weighted_deg"] == pytest.approx(0.4 * 3, abs=1e-3)
    assert summary["point_to_point_low_angle_share"] == 0.75


def test_diameters_that_rest_on_few_of_the_grains_are_doubted():
    ebsd = made.ebsd(*made.voronoi(0, grains=110, side=160))
    assert not find_doubts({"a": summarise(reconstruct(ebsd))})
    (doubt,) = find_doubts({"a": summarise(reconstruct(ebsd, Recipe(edge_grains="exclude")))})
    assert "diameters rest on fewer" in doubt.reason


@pytest.mark.parametrize(("threshold", "doubted"), [(10, True), (5, False)])
def test_grains_that_ran_together_are_doubted(threshold, doubted):
    ebsd = made.ebsd(np.kron([np.arange(5)], np.ones((6, 6), int)), [[0, 8 * n, 0] for n in range(5)])
    raised = find_doubts({"a": summarise(reconstruct(ebsd, Recipe(threshold_deg=threshold)))})
    assert any("lower threshold" in doubt.reason for doubt in raised) == doubted
