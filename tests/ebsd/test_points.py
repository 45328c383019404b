"""Cropping, masking, filters, KAM and GND density, on simulated maps whose truth is known."""

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from scipy.spatial.transform import Rotation

import grainkg
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import ABSENT, map_on_grid
from tests import made

SQUARE, HEXAGONAL = Grid((1, 24, 30), (0.5, 0.5, 0)), Grid((1, 24, 30), (0.5, 0.433, 0), shifted_rows=1)
GRIDS = [SQUARE, HEXAGONAL, Grid((4, 9, 10), (0.5, 0.7, 0.9))]
RAW, PLAIN = grainkg.Recipe.raw(), grainkg.Frame(euler_axes="x y", map_axes="RD TD")


def positions(grid):
    x, y = (np.tile(values.ravel(), grid.shape[0]) for values in grid.positions_um())
    return np.column_stack([x, y, np.repeat(np.arange(grid.shape[0]) * grid.step_um[2], len(x) // grid.shape[0])])


def as_map(grid, orientations, phase=made.MG, unindexed=False):
    """Make a map whose points are each given as a random one of their symmetric equivalents."""
    symmetry = Rotation.from_quat(phase.operators, scalar_first=True)
    euler = (orientations * symmetry[np.random.default_rng(0).integers(len(symmetry), size=grid.size)]).as_euler("ZXZ")
    return map_on_grid(grid, {1: phase}, np.where(unindexed, -1, np.ones(grid.size, int)), euler, {})


def bent(grid, curvature_per_um, noise_deg=0.0, phase=made.MG, turn=Rotation.identity()):  # noqa: B008
    noise = Rotation.from_rotvec(np.random.default_rng(1).normal(0, noise_deg, (grid.size, 3)), degrees=True)
    field = Rotation.from_rotvec(positions(grid) @ np.transpose(curvature_per_um))
    return as_map(grid, turn * noise * field * Rotation.from_euler("ZXZ", [0.3, 0.8, 1.9]), phase)


def tensor(**components):
    values = np.zeros((3, 3))
    for (axis, along), value in components.items():
        values["xyz".index(axis), "xyz".index(along)] = value
    return values


@pytest.mark.parametrize("grid", GRIDS)
def test_kam_equals_a_plain_mean_over_neighbours(grid):
    random = np.random.default_rng(2)
    grains = Rotation.random(2, random)[(positions(grid)[:, 0] > 2.6) * 1]
    orientations = Rotation.from_rotvec(random.normal(0, 1.6, (grid.size, 3)), degrees=True) * grains
    unindexed = random.random(grid.size) < 0.15
    steps, symmetry = (
        positions(grid) / np.maximum(grid.step_um, 1e-9),
        Rotation.from_quat(made.MG.operators, scalar_first=True),
    )
    found = grainkg.kam(as_map(grid, orientations, unindexed=unindexed))
    for point in random.choice(grid.size, 60):
        offsets = steps - steps[point]
        around = np.flatnonzero(np.isclose(offsets[:, None], grid.neighbour_vectors).all(2).any(1) & ~unindexed)
        angles = [
            np.degrees((orientations[point].inv() * orientations[n] * symmetry).magnitude().min()) for n in around
        ]
        near = [angle for angle in angles if angle <= 5 and not unindexed[point]]
        assert found[point] == pytest.approx(np.mean(near) if near else np.nan, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(
    ("curvature", "factor"),
    [(tensor(zx=1), 1), (tensor(yx=0.6, yy=0), 0.6), (tensor(zx=0.6, zy=0.8), 1), (tensor(xx=1), 2**0.5)],
)
def test_gnd_density_is_the_curvature_over_the_burgers_vector(grid, curvature, factor):
    grains = grainkg.reconstruct(bent(grid, 0.004 * curvature), RAW, PLAIN)
    expected = factor * 0.004e6 / 3.2094e-10
    assert grainkg.point_values(grains, "gnd") == pytest.approx(expected, rel=0.01)
    assert grainkg.summarise(grains)["gnd_mean_per_m2"] == pytest.approx(expected, rel=0.01)


def test_gnd_density_follows_the_frame_and_the_lattice():
    twist, half_turn = tensor(xx=0.004, yy=0.004), Rotation.from_euler("y", 180, degrees=True)
    ebsd, nickel = bent(SQUARE, twist, phase=parse_phase("Ni"), turn=half_turn), 3.524e-10 / 2**0.5
    right, wrong = (grainkg.reconstruct(ebsd, RAW, grainkg.Frame(euler_axes=axes)) for axes in ("-x y", "x y"))
    assert right.grains["gnd_per_m2"][0] == pytest.approx(6**0.5 * 0.004e6 / nickel, rel=0.01)
    assert wrong.grains["gnd_per_m2"][0] == pytest.approx(2**0.5 * 0.004e6 / nickel, rel=0.01)


def test_grod_grows_from_the_middle_of_a_bent_grain():
    grains = grainkg.reconstruct(bent(SQUARE, tensor(zx=0.01)), RAW, grainkg.Frame(euler_axes="-y -x"))
    x = positions(SQUARE)[:, 0]
    expected = np.degrees(0.01 * np.abs(x - x.mean()))
    assert grainkg.point_values(grains, "GROD") == pytest.approx(expected, abs=0.01)
    assert grains.grains["grod_max_deg"][0] == pytest.approx(expected.max(), abs=0.01)


@pytest.mark.parametrize("grid", GRIDS[:2])
def test_denoising_removes_noise_and_keeps_curvature_and_low_angle_boundaries(grid):
    def gnd(ebsd):
        return np.median(grainkg.point_values(grainkg.reconstruct(ebsd, RAW, PLAIN), "gnd"))

    clean, noisy = bent(grid, tensor(zx=0.02)), bent(grid, tensor(zx=0.02), noise_deg=0.5)
    assert gnd(grainkg.denoise(clean, 5)) == pytest.approx(gnd(clean), rel=1e-3)
    assert gnd(noisy) > 1.3 * gnd(clean) and gnd(grainkg.denoise(noisy)) == pytest.approx(gnd(clean), rel=0.08)
    wall = as_map(grid, Rotation.from_euler("x", 20 + 4.0 * (positions(grid)[:, :1] > 7), degrees=True))
    assert grainkg.kam(grainkg.denoise(wall)) == pytest.approx(grainkg.kam(wall), abs=1e-3)


def test_spikes_go_and_thin_twins_and_gaps_stay():
    grain = np.zeros((12, 12), int)
    grain[8], grain[np.arange(4), np.arange(4)], grain[2, 8], grain[5, 8] = 1, 1, 2, -1
    ebsd = made.ebsd(grain, [[10, 20, 30], [100, 80, 10], [200, 50, 40]])
    cleaned = grainkg.remove_spikes(ebsd)
    assert np.flatnonzero((cleaned.euler != ebsd.euler).any(1)).tolist() == [2 * 12 + 8]
    assert cleaned.euler[2 * 12 + 8] == pytest.approx(ebsd.euler[5], abs=1e-5)
    assert cleaned.indexed == ebsd.indexed and cleaned.raw is ebsd


@pytest.mark.parametrize("grid", GRIDS)
def test_a_crop_keeps_the_points_inside_where_they_were(grid):
    corners, ebsd = [(0.6, 0.9), (4.1, 0.3), (2.2, 2.1), (3.7, 4.6)], bent(grid, tensor(zx=0.01, xy=0.02))
    inside, cropped = Outline(corners).contains_points(positions(grid)[:, :2]), grainkg.crop(ebsd, corners)
    kept = cropped.phase != ABSENT
    assert positions(cropped.grid)[kept] == pytest.approx(positions(grid)[inside])
    assert np.array_equal(cropped.euler[kept], ebsd.euler[inside])
    masked = grainkg.mask(cropped, "0,0 2,9")
    assert masked.points == np.sum(inside & (positions(grid)[:, 0] > 2.001)) and masked.raw is ebsd
    assert [step.name for step in masked.steps] == ["crop", "mask"]


def test_a_mask_is_not_filled_and_makes_an_edge():
    grains = grainkg.reconstruct(grainkg.mask(made.ebsd(*made.voronoi(0, 40, 60)), (5, 30, 55, 30)))
    assert grains.grains["points"].sum() == 3600 - 51 == grains.scan["indexed"] == grains.scan["points"]
    touching = np.unique(grains.grain_map.grain.reshape(60, 60)[[29, 31], 5:56])
    assert grains.grains.set_index("grain")["on_edge"][touching].all()


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        ("1,2,3", "not an outline"),
        ("a,b c,d", "not an outline"),
        ("50,50 60,60", "covers x 0 to 31"),
        ("1,5,2,5 9,5,8,5", "decimals"),
    ],
)
def test_a_bad_outline_is_refused(outline, cause):
    with pytest.raises(grainkg.GrainKGError, match=cause):
        grainkg.crop(made.ebsd(*made.voronoi(0)), outline)


def test_a_subset_has_its_own_statistics_and_keeps_the_map():
    part, euler, _, in_twin = made.twinned()
    whole = grainkg.reconstruct(made.ebsd(part, euler), frame=PLAIN)
    twins, others = grainkg.subset(whole, "Twins"), grainkg.subset(whole, "not twin and diameter_um >= 0")
    assert twins.scan["subset_area_share"] == pytest.approx(in_twin.mean(), abs=0.01)
    assert len(twins.grains) + len(others.grains) == len(whole.grains) and "intercept_mean_um" not in twins.scan
    assert np.isfinite(grainkg.point_values(twins, "grod")).mean() == pytest.approx(in_twin.mean(), abs=0.01)
    assert grainkg.odf(twins).texture_index == pytest.approx(grainkg.odf(twins.without_map()).texture_index, rel=0.02)
    assert "ipf_map" in grainkg.figures.standard_figures(twins)
    for text, cause in (("deformed", "no grain is"), ("big", "Give one of recrystallised"), ("size > 3", "no column")):
        with pytest.raises(grainkg.GrainKGError, match=cause):
            grainkg.subset(whole, text)
