from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from grainkg import Frame, GrainKGError, Recipe, reconstruct, summarise
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.grains.table import GrainTable
from tests import made

APART = [[0, 0, 0], [0, 40, 0], [90, 70, 0]]
GRIDS = {
    "square": ((7, 8), {"step": 1.0}),
    "hexagonal": ((7, 8), {"step": (1.0, 0.75**0.5, 0.0), "shifted_rows": 1}),
    "hexagonal from a shifted row": ((7, 8), {"step": (1.0, 0.75**0.5, 0.0), "shifted_rows": 0}),
    "cubic": ((3, 4, 5), {"step": 1.0}),
}


def plain_grains(ebsd, threshold):
    """Grains as sets of points, and faces between them, one pair of points at a time."""
    z, y, x = np.indices(ebsd.grid.shape).reshape(3, -1)
    positions = np.stack([x + 0.5 * (y % 2 == ebsd.grid.shifted_rows), y, z], 1) * ebsd.grid.step_um
    orientation = Rotation.from_euler("ZXZ", ebsd.euler.astype(float))
    group = Rotation.from_quat(ebsd.phases[0].operators, scalar_first=True)
    touching = [(i, j) for i, j in KDTree(positions).query_pairs(1.01) if min(ebsd.phase[[i, j]]) >= 0]
    graph = nx.empty_graph(np.flatnonzero(ebsd.phase >= 0).tolist())
    for i, j in touching:
        if np.degrees((orientation[i].inv() * orientation[j] * group).magnitude().min()) <= threshold:
            graph.add_edge(i, j)
    grains = sorted(map(sorted, nx.connected_components(graph)))
    number = {point: n for n, points in enumerate(grains, 1) for point in points}
    faces = Counter(tuple(sorted((number[i], number[j]))) for i, j in touching if number[i] != number[j])
    return grains, faces, positions


@given(st.integers(0, 10**6), st.sampled_from(list(GRIDS)), st.sampled_from(["Mg", "Cu", "2/m"]), st.floats(5, 55))
def test_compiled_reconstruction_equals_the_plain_one(seed, kind, material, threshold):
    random, (shape, grid), phase = np.random.default_rng(seed), GRIDS[kind], parse_phase(material)
    count = int(np.prod(shape))
    group = Rotation.from_quat(phase.operators[random.integers(len(phase.operators), size=count)], scalar_first=True)
    noisy = Rotation.random(3, random)[random.integers(3, size=count)] * Rotation.from_rotvec(
        random.normal(0, 0.05, (count, 3))
    )
    points = np.where(random.random(count) < 0.1, -1, np.arange(count)).reshape(shape)
    ebsd = made.ebsd(points, (noisy * group).as_euler("ZXZ", degrees=True), phase=phase, **grid)

    result = reconstruct(ebsd, Recipe.raw(threshold))
    grains, faces, positions = plain_grains(ebsd, threshold)
    assert [np.flatnonzero(result.grain_map.grain == n).tolist() for n in result.grains["grain"]] == grains
    np.testing.assert_allclose(result.grains[["x_um", "y_um"]], [positions[members, :2].mean(0) for members in grains])
    face = 3**-0.5 if "hexagonal" in kind else 1
    contact = result.boundaries.set_index(["grain_a", "grain_b"])[result.measures.contact]
    assert set(contact.index) == set(faces)
    assert all(0.57 * count * face < contact[pair] < 1.1 * count * face for pair, count in faces.items())


def test_geometry_of_two_rectangles():
    result = reconstruct(made.ebsd([[0] * 2 + [1] * 6] * 3, APART, step=0.5), Recipe.raw())
    assert result.grains["area_um2"].tolist() == [1.5, 4.5]
    assert result.grains["diameter_um"].tolist() == pytest.approx([(6 / np.pi) ** 0.5, (18 / np.pi) ** 0.5])
    assert result.grains["perimeter_um"].tolist() == [5, 9]
    assert result.grains["aspect_ratio"].tolist() == pytest.approx([1.5, 2])
    boundary = result.boundaries.iloc[0]
    assert (boundary["length_um"], boundary["normal_x"], boundary["normal_y"]) == (1.5, 1, 0)
    assert boundary["misorientation_deg"] == pytest.approx(40, abs=1e-3)
    assert result.connections().share.tolist() == pytest.approx([0.3, 1 / 6])
    assert result.connections().strong.tolist() == [True, False]


def test_mean_orientation_is_found_among_equivalents():
    random, truth = np.random.default_rng(0), Rotation.from_euler("ZXZ", [359, 88, 59], degrees=True)
    noise = Rotation.from_rotvec(random.normal(0, np.radians(1), (400, 3)))
    equivalent = Rotation.from_quat(made.MG.operators[random.integers(12, size=400)], scalar_first=True)
    result = reconstruct(made.ebsd(np.arange(400).reshape(20, 20), (truth * noise * equivalent).as_euler("ZXZ", True)))
    gap = symmetry.misorientation(result.orientations, (truth * noise).mean().as_quat(scalar_first=True))
    assert symmetry.angle_to_nearest_deg(gap, made.MG.operators) == pytest.approx([0], abs=0.01)
    assert result.grains["spread_deg"].tolist() == pytest.approx([np.degrees(noise.magnitude().mean())], rel=0.02)
    assert result.boundaries.empty


def test_cleaning_closes_specks_and_thin_gaps_but_not_a_pore():
    grain = np.zeros((30, 30), int)
    grain[:, 20:], grain[:, 19], grain[2, 2], grain[10:20, 4:14] = 1, -1, 2, -1
    raw, clean = (reconstruct(made.ebsd(grain, APART), recipe) for recipe in (Recipe.raw(), Recipe()))
    assert (len(raw.grains), len(raw.boundaries)) == (3, 1)
    assert clean.boundaries[["grain_a", "grain_b"]].to_numpy().tolist() == [[1, 2]]
    assert clean.scan["dropped_share"] == 1 / 900
    assert np.count_nonzero(clean.grain_map.grain.reshape(30, 30)[10:20, 4:14]) <= 12  # only its corners are rounded
    assert clean.grains["Phi_deg"].tolist() == pytest.approx([0, 40], abs=1e-3)


def test_a_frame_turns_orientations_and_can_be_undone():
    ebsd = made.ebsd([[0] * 3 + [1] * 3] * 3, APART)
    turned = reconstruct(ebsd, frame=Frame(map_axes="ed, nd"))
    np.testing.assert_allclose(rotations.to_matrix(turned.orientations[0])[:, 2], [0, -1, 0], atol=1e-6)
    undone = reconstruct(GrainTable.from_microstructure(turned))
    assert np.abs((undone.orientations * reconstruct(ebsd).orientations).sum(1)) == pytest.approx([1, 1])
    with pytest.raises(GrainKGError, match="two specimen axes"):
        Frame(map_axes="RD ED")


def test_a_subset_keeps_only_inner_boundaries_with_their_shares():
    whole = reconstruct(made.ebsd([[0] * 2 + [1] * 2 + [2] * 2] * 3, APART))
    part = whole.subset([3, 2])
    assert part.boundaries[["grain_a", "grain_b"]].to_numpy().tolist() == [[2, 3]]
    assert part.connections().share.tolist() == [0.3, 0.3]
    with pytest.raises(GrainKGError, match="no grain 9"):
        whole.subset([9])


def test_summary_weighs_diameters_by_area_and_twins_by_length():
    summary = summarise(
        reconstruct(made.ebsd([[0, 1, 1, 1]] * 3 + [[2] * 4], [*APART[:1], [0, 86.3, 0], APART[2]]), Recipe.raw())
    )
    areas = np.array([3, 9, 4])
    assert summary["diameter_area_weighted_um"] == pytest.approx(np.average(np.sqrt(4 * areas / np.pi), weights=areas))
    assert summary["twin_boundary_share"] == pytest.approx(3 / 7)


@pytest.mark.parametrize("values", [{"threshold_deg": 0}, {"threshold_deg": float("nan")}, {"treshold": 5}])
def test_a_bad_recipe_is_refused_by_name(values):
    with pytest.raises(GrainKGError, match=next(iter(values))):
        Recipe(**values)


def test_the_euler_axes_are_given_in_the_map_and_follow_it_into_the_specimen():
    frame = Frame(map_axes="RD–ND", euler_axes="-Y, -X")
    assert (frame.map_axes, frame.euler_axes) == ("RD ND", "-y -x")
    np.testing.assert_array_equal(frame.euler_to_specimen.T, [[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
    assert Frame(map_axes="RD -ND").map_to_specimen[2, 1] == -1


def test_the_quality_cut_drops_bad_fits_and_grains_with_no_sure_point():
    grain = np.repeat([[0] * 4 + [1] * 4 + [2] * 4], 4, axis=0)
    confidence, deviation = np.full((2, 4, 12), [[[0.02]], [[0.5]]], np.float32)
    confidence[0, [0, 4]], deviation[1, 1] = 0.1, 2.5
    ebsd = replace(made.ebsd(grain, APART), properties={"confidence": confidence.ravel(), "mad_deg": deviation.ravel()})
    result = reconstruct(ebsd, Recipe(fill_steps=0))
    assert (result.grains["points"].tolist(), result.scan["dropped_share"]) == ([15, 16], 17 / 48)
    assert reconstruct(ebsd, Recipe.raw()).grains["points"].tolist() == [16, 16, 16]
    assert len(reconstruct(replace(ebsd, properties={"confidence": np.zeros(48, np.float32)})).grains) == 3
    with pytest.raises(GrainKGError, match="quality cut"):
        reconstruct(ebsd, Recipe(min_confidence=0.9))


def test_the_default_recipe_recovers_the_grains_of_a_noisy_map():
    grain, euler = made.voronoi(0, grains=40, side=160)
    random, truth = np.random.default_rng(0), summarise(reconstruct(made.ebsd(grain, euler)))
    chance = random.random(grain.shape)
    wild = Rotation.random(500, random).as_euler("ZXZ", degrees=True)
    noisy = np.select([chance < 0.15, chance < 0.2], [-1, 40 + random.integers(500, size=grain.shape)], grain)
    summary = summarise(reconstruct(made.ebsd(noisy, np.concatenate([euler, wild]))))
    assert summary["grains"] == truth["grains"]
    for name in ("diameter_area_weighted_um", "diameter_mean_um", "intercept_mean_um"):
        assert summary[name] == pytest.approx(truth[name], rel=0.04)
    assert (summary["dropped_share"], summary["filled_share"]) == pytest.approx((0.05, 0.2), abs=0.01)
