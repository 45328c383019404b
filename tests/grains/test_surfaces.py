"""Boundaries have the lengths, areas and normals of the shapes that the grid stands for."""

import numpy as np
import pytest

from grainkg import reconstruct
from grainkg_kg.plotting.section import section
from tests import made

EULER_DEG = [[10, 20, 30], [100, 60, 5]]
GRIDS = {"square": (None, 1.0), "odd rows shifted": (1, 0.75**0.5), "even rows shifted": (0, 0.75**0.5)}


def shaped(inside, grid, side=90):
    shifted_rows, dy = GRIDS[grid]
    row, column = np.indices((side, side))
    x, y = column + 0.5 * (row % 2 == shifted_rows) - side / 2 + 0.3, (row - side / 2) * dy + 0.2
    return reconstruct(made.ebsd(inside(x, y).astype(int), EULER_DEG, (1.0, dy, 0.0), shifted_rows=shifted_rows))


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("radius", [5, 8.5, 15, 35])
def test_a_disc_has_its_perimeter_when_measured_and_when_drawn(grid, radius):
    microstructure = shaped(lambda x, y: np.hypot(x, y) < radius, grid)
    assert microstructure.boundaries["length_um"].item() == pytest.approx(2 * np.pi * radius, rel=0.03)
    assert microstructure.grains["perimeter_um"][1] == pytest.approx(microstructure.boundaries["length_um"].item())
    drawn = np.linalg.norm(np.diff(section(microstructure, None).outlines()[0], axis=1), axis=2).sum()
    assert drawn == pytest.approx(2 * np.pi * radius, rel=0.08 if radius < 8 else 0.04)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("angle_deg", [0, 7, 20, 33])
def test_a_straight_boundary_and_a_lamella_have_their_direction(grid, angle_deg):
    cosine, sine = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    straight = shaped(lambda x, y: y * cosine + x * sine > 0, grid).boundaries
    lamella = shaped(
        lambda x, y: np.hypot((y * cosine + x * sine) / 2.5, (x * cosine - y * sine) / 30) < 1, grid
    ).boundaries
    assert straight["length_um"].item() == pytest.approx(90 / cosine, rel=0.025)
    for boundary in (straight, lamella):
        assert abs(boundary[["normal_x", "normal_y"]].to_numpy() @ (sine, cosine)) > np.cos(np.radians(2.5))


@pytest.mark.parametrize(("radius", "slice_um"), [(6, 1.0), (14, 1.0), (14, 2.0)])
def test_a_sphere_has_its_area(radius, slice_um):
    z, y, x = np.indices((36, 36, 36)) - 17.7
    inside = np.sqrt(x**2 + y**2 + (z * slice_um) ** 2) < radius
    microstructure = reconstruct(made.ebsd(inside.astype(int), EULER_DEG, (1.0, 1.0, slice_um)))
    assert microstructure.boundaries["area_um2"].item() == pytest.approx(4 * np.pi * radius**2, rel=0.03)
