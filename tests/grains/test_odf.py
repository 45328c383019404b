"""The ODF against a plain sum of kernels, and named components against orientations that are known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import betaln

import grainkg
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.texture.components import definitions, members
from tests import made

PLAIN = grainkg.Frame(euler_axes="x y", map_axes="RD TD")


def grains_of(orientations, phase="Mg", recipe=None, frame=PLAIN):
    """One grain of one point for each orientation."""
    euler = orientations.as_euler("ZXZ", degrees=True) % 360
    ebsd = made.ebsd(np.arange(len(euler))[None], euler, phase=parse_phase(phase))
    return grainkg.reconstruct(ebsd, recipe or grainkg.Recipe.raw(0.01), frame)


def plain_density(centres, phase, at, half_width_deg):
    kappa = np.log(0.5) / (2 * np.log(np.cos(np.radians(half_width_deg) / 2)))
    symmetry = Rotation.from_quat(phase.operators, scalar_first=True)
    equivalents = np.concatenate([(centres * turn).as_quat() for turn in symmetry])
    height = np.exp(betaln(1.5, 0.5) - betaln(1.5, kappa + 0.5))
    return height * np.mean(np.abs(at.as_quat() @ equivalents.T) ** (2 * kappa), axis=1)


@pytest.mark.parametrize(("name", "half_width"), [("Mg", 10), ("Al", 10), ("mmm", 15), ("-3", 20), ("-1", 7)])
def test_the_odf_is_the_mean_of_the_kernels(name, half_width):
    centres, phase = Rotation.random(5, np.random.default_rng(0)), parse_phase(name)
    at = Rotation.concatenate([centres, Rotation.from_rotvec([0.1, 0.05, 0]) * centres, Rotation.random(30, 1)])
    expected = plain_density(centres, phase, at, half_width)
    found = grainkg.odf(grains_of(centres, name), half_width)
    assert found.at(at.as_euler("ZXZ", degrees=True)) == pytest.approx(expected, abs=0.02 * expected.max())
    assert found.section(30, [10, 70], [40])[0] == pytest.approx(found.at([[10, 40, 30], [70, 40, 30]]))


def test_the_texture_index_is_the_mean_square_and_one_without_texture():
    centres = Rotation.random(6, np.random.default_rng(0))
    squares = plain_density(centres, made.MG, Rotation.random(100_000, 3), 15) ** 2
    assert grainkg.odf(grains_of(centres), 15).texture_index == pytest.approx(squares.mean(), rel=0.03)
    euler = Rotation.random(200_000, 4).as_euler("ZXZ", degrees=True)
    assert grainkg.odf(made.ebsd(np.arange(len(euler))[None], euler)).texture_index == pytest.approx(1, abs=0.005)


def test_the_odf_is_in_specimen_axes_and_agrees_with_the_pole_figures():
    frame = grainkg.Frame(euler_axes="-y -x", map_axes="TD ND")
    grains = grains_of(Rotation.random(12, np.random.default_rng(5)), frame=frame)
    for plane in ([0, 0, 0, 1], [1, 0, -1, 0]):
        for axis in np.eye(3):
            found = grainkg.odf(grains, 15).inverse_pole_density(axis, made.MG.normal(plane))
            assert found == pytest.approx(grainkg.pole_density(grains, plane, 15).at(axis), rel=0.03, abs=0.03)


@pytest.mark.parametrize(
    ("name", "kam_deg", "index"),
    [("mg_twins.ctf", 0.4259, 4.632), ("ni_superalloy.cpr", 0.3746, 1.618), ("steel_duplex.ang", 0.3100, 3.545)],
)
def test_measured_maps_agree_with_mtex(shared, name, kam_deg, index):
    found = grainkg.summarise(grainkg.reconstruct(grainkg.read_map(shared / "ebsd" / name), grainkg.Recipe.raw()))
    assert (found["kam_mean_deg"], found["texture_index"]) == pytest.approx((kam_deg, index), rel=0.005)


@pytest.mark.parametrize(
    ("phase", "euler_deg", "expected"),
    [
        ("Al", (0, 0, 0), ["cube"]),
        ("Al", (0, 45, 0), ["Goss"]),
        ("Al", (35, 45, 0), ["brass"]),
        ("Al", (90, 35, 45), ["copper"]),
        ("Al", (59, 37, 63), ["S"]),
        ("Al", (121, 37, 27), ["S"]),
        ("Al", (70, 45, 0), ["P"]),
        ("Fe", (0, 55, 45), ["gamma fibre", "alpha fibre"]),
        ("Fe", (0, 0, 45), ["rotated cube", "alpha fibre", "theta fibre"]),
        ("Mg", (0, 5, 15), ["basal"]),
        ("Mg", (0, 35, 15), ["TD-split"]),
        ("Mg", (90, 20, 0), ["RD-split"]),
        ("Mg", (90, 28.4, 30), ["RD-split", "rare-earth"]),
        ("Mg", (0, 90, 30), ["c along TD", "prismatic fibre"]),
    ],
)
def test_textbook_orientations_are_in_their_components(phase, euler_deg, expected):
    crystal, orientation = parse_phase(phase), Rotation.from_euler("ZXZ", [euler_deg], degrees=True)
    found = members(orientation.as_quat(scalar_first=True), crystal, definitions(crystal, {}))
    assert [name for name, belongs in found.items() if belongs[0]] == expected


def test_shares_without_texture_are_those_of_their_volumes_and_own_components_come_first():
    own = {"near ND": "[0001] ∥ nd within 30°", "only cubic": "{110}<001>", "one": "0 90 0 within 20"}
    grains = grains_of(Rotation.random(20_000, 6), recipe=grainkg.Recipe.raw(0.01, components=own))
    found, angle = grainkg.summarise(grains), np.radians(20)
    assert found["component_near_nd_share"] == pytest.approx(1 - np.cos(np.radians(30)), rel=0.06)
    assert found["component_td_split_share"] == pytest.approx((np.cos(np.radians(15)) - 0.5) / 2, rel=0.06)
    assert found["component_one_share"] == pytest.approx(12 * (angle - np.sin(angle)) / np.pi, rel=0.1)
    assert "component_only_cubic_share" not in found and "basal" not in set(grains.grains["texture_component"])


@pytest.mark.parametrize("text", ["{110}<111", "{100}<111>", "<0001> 40 to 20 from ND", "<1111> || ND", "cube"])
def test_a_component_that_means_nothing_is_refused(text):
    with pytest.raises(grainkg.GrainKGError, match="Write it as"):
        grainkg.Recipe(components={"mine": text})
