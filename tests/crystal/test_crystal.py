import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from grainkg import GrainKGError, Recipe
from grainkg_kg.crystal import rotations, symmetry, twins
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.grains import classes

ORDERS = dict(zip(symmetry.LAUE_CLASSES, [1, 2, 4, 4, 8, 3, 6, 6, 12, 12, 24, 6], strict=True))


def random_quaternions(count, seed=0):
    return Rotation.random(count, np.random.default_rng(seed)).as_quat(scalar_first=True)


@given(st.tuples(st.floats(0, 6.28), st.sampled_from([0, np.pi]) | st.floats(0, np.pi), st.floats(0, 6.28)))
def test_bunge_angles_agree_with_scipy_both_ways(euler):
    rotation, matrix = rotations.from_euler(euler), Rotation.from_euler("ZXZ", euler).as_matrix()
    np.testing.assert_allclose(rotations.to_matrix(rotation), matrix, atol=1e-12)
    np.testing.assert_allclose(Rotation.from_euler("ZXZ", rotations.to_euler(rotation)).as_matrix(), matrix, atol=1e-8)
    assert abs(rotations.from_matrix(matrix) @ rotation) == pytest.approx(1)


@pytest.mark.parametrize("laue", ORDERS)
def test_each_laue_class_has_its_order_and_maps_its_lattice_onto_itself(laue):
    phase = Phase("x", laue, (3, 3 if "4" in laue else 4, 5, 90, 100 if laue in ("2/m", "-1") else 90, 90))
    in_lattice_axes = np.linalg.inv(phase.basis.T) @ rotations.to_matrix(phase.operators) @ phase.basis.T
    assert len(phase.operators) == ORDERS[laue]
    np.testing.assert_allclose(in_lattice_axes, np.rint(in_lattice_axes), atol=1e-9)


@pytest.mark.parametrize(("laue", "largest", "mean"), [("m-3m", 62.8, 40.74), ("6/mmm", 93.85, 60.07)])
def test_random_disorientations_have_the_known_limit_and_mean(laue, largest, mean):
    angles = symmetry.angle_to_nearest_deg(random_quaternions(50_000), symmetry.operators(laue))
    assert largest - 1.5 < angles.max() < largest
    assert angles.mean() == pytest.approx(mean, abs=0.3)


@pytest.mark.parametrize("laue", ORDERS)
def test_equivalent_orientations_share_a_class_whose_edges_hold_them(laue):
    phase, recipe = Phase("x", laue), Recipe()
    ideal = rotations.from_euler(np.radians([[0, 0, 0], [45, 90, 0], [90, 45, 30], [0, 180, 0]]))
    orientations = np.concatenate([random_quaternions(200), ideal])
    expected = classes.orientation_class(orientations, phase, recipe)
    for operator in phase.operators:
        assert np.array_equal(
            classes.orientation_class(rotations.multiply(orientations, operator), phase, recipe), expected
        )
    for euler, number in zip(symmetry.reduced_euler_deg(orientations, phase.operators), expected, strict=True):
        edges = np.reshape(list(classes.orientation_class_edges(number, phase, recipe).values()), (3, 2))
        assert np.all((edges[:, 0] - 1e-3 <= euler) & (euler <= edges[:, 1] + 1e-3))


def test_size_classes_have_fixed_edges_and_an_open_end():
    assert classes.size_class(np.array([0.01, 2.99, 3.0, 89.9, 90, 5000]), Recipe()).tolist() == [0, 0, 1, 29, 30, 30]
    assert classes.size_class_edges(30, Recipe()) == {"min_um": 90}


@pytest.mark.parametrize(
    ("material", "axis", "degrees", "expected"),
    [
        ("Mg", [1, 0, 0], 86.3, "extension"),
        ("Mg", [1, 0, 0], 56.2, "contraction"),
        ("Mg", [1, 0, 0], 37.5, "double"),
        ("Mg", [0, 1, 0], 86.3, None),
        ("Mg", [1, 0, 0], 80.0, None),
        ("Ti", [0, 1, 0], 64.4, "contraction"),
        ("Ti", [0, 1, 0], 35.0, "extension_1121"),
        ("Zn", [1, 0, 0], 86.0, "contraction"),
        ("Cu", [1, 1, 1], 60.0, "sigma3"),
        ("Cu", [1, 1, 0], 60.0, None),
    ],
)
def test_twins_are_known_by_their_textbook_axis_and_angle(material, axis, degrees, expected):
    phase = parse_phase(material)
    law = rotations.multiply(phase.operators[:, None], rotations.from_axis_angle(axis, np.radians(degrees)))
    variants = rotations.multiply(law, phase.operators).reshape(-1, 4)
    angles = symmetry.angle_to_nearest_deg(variants, phase.operators)
    assert set(twins.twin_types(variants, angles, phase)) == {expected}


@pytest.mark.parametrize("lattice", [(3, 3, 5, 90, 90, 120), (9, 17, 5, 90, 104, 90), (8, 13, 14, 93, 116, 91)])
def test_oxford_angles_point_the_same_crystal_axes_the_same_way(lattice):
    phase, euler = Phase("x", "-1", lattice), np.array([[0.3, 1.1, 2.0]])
    oxford, ours = (Rotation.from_euler("ZXZ", angles[0]) for angles in (euler, phase.from_oxford_frame(euler)))
    np.testing.assert_allclose(ours.apply(phase.normal([1, 0, 0])), oxford.apply([1, 0, 0]), atol=1e-9)
    np.testing.assert_allclose(ours.apply(phase.direction([0, 0, 1])), oxford.apply([0, 0, 1]), atol=1e-9)


def test_phases_are_named_by_material_or_laue_class():
    assert parse_phase(" mg") == parse_phase("Magnesium")
    assert parse_phase("M-3M").laue == "m-3m"
    with pytest.raises(GrainKGError, match="unknown phase 'Xx'"):
        parse_phase("Xx")
