import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, minimize
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from grainkg import Frame, GrainKGError, Recipe, pole_density, read_map, reconstruct
from grainkg_kg.crystal import symmetry
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.grains.table import GrainTable, euler_columns
from grainkg_kg.grains.textures import texture_of
from grainkg_kg.texture.descriptors import texture_descriptors
from grainkg_kg.texture.ipf import direction_colours, ipf_colours, ipf_key
from grainkg_kg.texture.poles import Texture, usual_planes
from grainkg_kg.texture.uniform import random_max_mrd_10deg, random_misorientation_density
from tests import made

CU = parse_phase("Cu")
OBLIQUE = {"-1": (5, 6, 7, 94, 112, 86), "2/m": (5, 6, 7, 90, 104, 90), "mmm": (5, 6, 7, 90, 90, 90)}
PHASES = [Phase(laue, laue, OBLIQUE.get(laue, (5, 5, 7, 90, 90, 90))) for laue in symmetry.LAUE_CLASSES]
PHASES.append(Phase("2/m about c", "2/m", (5, 6, 7, 90, 90, 104)))
each_phase = pytest.mark.parametrize("phase", PHASES, ids=lambda phase: phase.name)


def quaternions(rotation):
    return rotation.as_quat(scalar_first=True).reshape(-1, 4)


def group(phase):
    return Rotation.from_quat(phase.operators, scalar_first=True)


def table(rotation, phases=(made.MG,), frame=None, **columns):
    count = len(quaternions(rotation))
    grains = {"grain": np.arange(count), "phase": np.zeros(count, int), "area_um2": np.ones(count)}
    grains |= euler_columns(quaternions(rotation)) | {name: np.asarray(values) for name, values in columns.items()}
    none = np.zeros(0, int)
    return GrainTable(grains, {"grain_a": none, "grain_b": none}, phases).analyse(Recipe(), frame or Frame())


def descriptors_of(microstructure):
    return texture_descriptors(texture_of(microstructure))


def sphere(count):
    z, azimuth = np.linspace(-1, 1, 2 * count + 1)[1::2], np.arange(count) * np.pi * (3 - 5**0.5)
    return np.stack([np.sqrt(1 - z * z) * np.cos(azimuth), np.sqrt(1 - z * z) * np.sin(azimuth), z], -1)


def plain_density(rotation, areas, phase, plane, half_width):
    """One kernel for each grain, operator and sign."""
    kappa = brentq(lambda k: np.cos(np.radians(half_width) / 2) ** (2 * k) - 0.5, 1, 1e4)
    poles = np.concatenate([rotation.apply(s * n) for n in group(phase).apply(phase.normal(plane)) for s in (1, -1)])
    weights = np.resize(areas, len(poles))

    def density(directions):
        cosines = np.clip(directions @ poles.T / np.linalg.norm(directions, axis=-1, keepdims=True), -1, 1)
        return (kappa + 1) * np.cos(np.arccos(cosines) / 2) ** (2 * kappa) @ weights / weights.sum()

    return density, poles


@each_phase
def test_density_equals_the_plain_sum_and_averages_one(phase):
    rotation, areas = Rotation.random(25, 1), np.random.default_rng(1).lognormal(size=25)
    density = pole_density(table(rotation, (phase,), area_um2=areas), (2, -1, 3), 12)
    plain, _ = plain_density(rotation, areas, phase, (2, -1, 3), 12)
    np.testing.assert_allclose(density.at(sphere(300)), plain(sphere(300)), atol=0.01 * density.max_mrd)
    assert density.at(sphere(4000)).mean() == pytest.approx(1, abs=0.002)
    assert (density.grains, density.half_width_deg) == (25, 12)


@pytest.mark.parametrize(("phase", "count", "half_width"), [(made.MG, 70, 5), (made.MG, 400, 10), (CU, 40, 5)])
def test_maximum_is_the_highest_of_many_peaks(phase, count, half_width):
    rotation, plane = Rotation.random(count, 2), usual_planes(phase)[0]
    density = pole_density(table(rotation, (phase,)), plane, half_width)
    plain, poles = plain_density(rotation, np.ones(count), phase, plane, half_width)
    starts = np.unique(poles[poles[:, 2] > 0].round(6), axis=0)
    highest = max(-minimize(lambda v: -plain(v), start).fun for start in starts[np.argsort(-plain(starts))[:6]])
    assert density.max_mrd == pytest.approx(highest, rel=0.005)
    assert plain(density.peak) == pytest.approx(highest, rel=0.005)


def test_density_halves_at_the_half_width():
    density = pole_density(table(Rotation.identity(1)), "0001", 7)
    aside = Rotation.from_euler("y", 7, degrees=True).apply([0, 0, 1])
    assert density.at(aside) == pytest.approx(density.max_mrd / 2, rel=1e-3)


def test_a_grain_with_its_spread_reads_like_its_points():
    points = Rotation.from_rotvec(np.random.default_rng(0).normal(0, np.radians(2), (20_000, 3)))
    grain = table(Rotation.identity(1), spread_deg=[np.degrees(points.magnitude().mean())])
    truth, bare = (pole_density(table(rotation), "0001", 5).max_mrd for rotation in (points, Rotation.identity(1)))
    assert pole_density(grain, "0001", 5).max_mrd == pytest.approx(truth, rel=0.01)
    assert bare > 1.2 * truth


def test_random_texture_tends_to_one():
    descriptors = descriptors_of(table(Rotation.random(50_000, 0)))
    assert 1 < descriptors["texture_max_mrd_10deg"] < 1.09
    assert descriptors["texture_random_max_mrd_10deg"] == pytest.approx(descriptors["texture_max_mrd_10deg"], abs=0.02)
    assert [descriptors[f"kearns_{axis}"] for axis in ("rd", "td", "nd")] == pytest.approx([1 / 3] * 3, abs=0.005)
    assert descriptors["basal_tilt_mean_rd_deg"] == pytest.approx(np.degrees(np.pi / 2 - 1), abs=0.3)


@pytest.mark.parametrize("phase", [made.MG, CU])
@pytest.mark.parametrize(("count", "scatter"), [(1, 0), (10, 0), (130, 0), (130, 1.2)])
def test_noise_level_is_the_mean_of_simulated_maxima(phase, count, scatter):
    areas = np.random.default_rng(0).lognormal(0, scatter, count)
    sets = Rotation.random(100 * count, 3).as_quat(scalar_first=True).reshape(100, count, 4)
    textures = [Texture(phase, orientations, areas / areas.sum(), np.zeros(count)) for orientations in sets]
    maxima = [texture.density(usual_planes(phase)[0]).max_mrd for texture in textures]
    assert random_max_mrd_10deg(phase, areas / areas.sum()) == pytest.approx(np.mean(maxima), rel=0.06)


@pytest.mark.parametrize(("about", "towards", "other"), [("y", "rd", "td"), ("x", "td", "rd")])
def test_a_split_texture_gives_its_tilt(about, towards, other):
    descriptors = descriptors_of(table(Rotation.from_euler("z" + about, [[10, 25], [40, -25]], degrees=True)))
    for name in (f"basal_tilt_mean_{towards}_deg", "basal_tilt_mean_deg", "basal_tilt_peak_deg"):
        assert descriptors[name] == pytest.approx(25, abs=0.05)
    assert descriptors[f"basal_tilt_mean_{other}_deg"] == pytest.approx(0, abs=1e-6)
    assert descriptors[f"kearns_{towards}"] == pytest.approx(np.sin(np.radians(25)) ** 2)


def test_the_frame_moves_the_pole():
    turned = table(Rotation.identity(1), frame=Frame(map_axes="ED -ND"))
    assert np.abs(pole_density(turned, "0001").peak) == pytest.approx([0, 1, 0], abs=1e-6)
    assert descriptors_of(turned)["kearns_td"] == pytest.approx(1)


def test_descriptors_are_of_the_largest_phase_and_always_have_the_same_names():
    mixed = table(Rotation.random(5, 0), (made.MG, CU), phase=[0, 0, 0, 1, 1], area_um2=[1.0, 1, 1, 1, 3])
    descriptors = descriptors_of(mixed)
    assert (descriptors["texture_phase"], descriptors["texture_pole"], descriptors["texture_grains"]) == (
        "Copper",
        "{111}",
        2,
    )
    assert descriptors["texture_effective_grains"] == pytest.approx(1.6)
    assert descriptors["kearns_nd"] is None
    assert list(descriptors) == list(descriptors_of(made.microstructure()))
    assert pole_density(mixed, "{1 0 -1 0}", phase="Magnesium").grains == 3
    assert descriptors_of(replace(mixed, phases=(made.MG, replace(CU, laue="mmm"))))["texture_pole"] == "{001}"


@pytest.mark.parametrize(
    ("phase", "arguments", "message"),
    [
        (made.MG, ["basal"], "not a plane"),
        (made.MG, [(1, 0.5, 0)], "whole numbers"),
        (made.MG, ["1010"], r"i is -\(h \+ k\)"),
        (made.MG, ["000"], "every index is zero"),
        (CU, ["0001"], "three indices"),
        (parse_phase("6/mmm"), ["10-12"], "needs the lattice"),
        (CU, ["111", 0], "half-width"),
        (CU, ["111", 10, "Iron"], "There are Copper"),
    ],
)
def test_a_bad_request_names_its_fault(phase, arguments, message):
    with pytest.raises(GrainKGError, match=message):
        pole_density(table(Rotation.identity(1), (phase,)), *arguments)


@each_phase
def test_random_misorientations_follow_the_curve(phase):
    angles = symmetry.angle_to_nearest_deg(quaternions(Rotation.random(30_000, 0)), phase.operators)
    cumulative = np.cumsum(random_misorientation_density(phase, np.arange(0.05, 180, 0.1))) / 10
    np.testing.assert_allclose(cumulative, np.cumsum(np.histogram(angles, 1800, (0, 180))[0]) / 30_000, atol=0.01)


@each_phase
def test_only_equivalent_directions_share_a_colour(phase):
    rotation = Rotation.random(1500, 0)
    colours = ipf_colours(quaternions(rotation), phase)
    for operator in group(phase):
        np.testing.assert_allclose(ipf_colours(quaternions(rotation * operator), phase, (0, 0, -1)), colours, atol=1e-4)
    a, b = KDTree(colours).query_pairs(0.02, output_type="ndarray").T
    directions = rotation.inv().apply([0, 0, 1])
    cosines = np.einsum("gij,nj,ni->gn", group(phase).as_matrix(), directions[a], directions[b])
    assert np.degrees(np.arccos(np.abs(cosines).max(0).min())) < 5


@each_phase
def test_the_key_is_one_sector_in_the_colours_of_the_map(phase):
    key = ipf_key(phase)
    x, y = key.outline.T
    # The solid angle within a stereographic outline is the integral of 2 (x dy - y dx) / (1 + r²).
    solid_angle = np.trapezoid(2 * x / (1 + x * x + y * y), y) - np.trapezoid(2 * y / (1 + x * x + y * y), x)
    assert solid_angle == pytest.approx(2 * np.pi / len(phase.operators), rel=1e-3)
    for indices, place in key.corners.items():
        np.testing.assert_allclose(key.colours(*place), direction_colours(phase.direction(indices), phase), atol=1e-4)


@pytest.mark.parametrize(
    ("phase", "corners"),
    [(CU, [(1, 0, 0), (1, -1, 0), (-1, 1, 1)]), (made.MG, [(0, 0, 0, 1), (1, 1, -2, 0), (1, -1, 0, 0)])],
)
def test_the_familiar_corners_are_red_green_and_blue(phase, corners):
    colours = direction_colours(np.array([phase.direction(corner) for corner in corners]), phase)
    np.testing.assert_allclose(colours, np.eye(3), atol=1e-6)


def test_texture_loads_no_heavy_library_and_nothing_of_grains():
    code = "import sys, grainkg_kg.texture.descriptors, grainkg_kg.texture.ipf; "
    code += "print({'pandas', 'matplotlib', 'grainkg_kg.grains'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


@pytest.mark.parametrize("recipe", [Recipe(), Recipe.raw()])
def test_maxima_equal_the_reference_without_the_map(shared, recipe):
    expected = pd.read_csv(shared / "ebsd" / "reference.csv", index_col="file").loc["mg_twins.ctf"]
    descriptors = descriptors_of(reconstruct(read_map(shared / "ebsd" / "mg_twins.ctf"), recipe).without_map())
    assert descriptors["texture_max_mrd_5deg"] == pytest.approx(expected["pf0001_max_hw5"], rel=0.02)
    assert descriptors["texture_max_mrd_10deg"] == pytest.approx(expected["pf0001_max_hw10"], rel=0.02)
