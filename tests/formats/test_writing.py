"""A written map comes back with the same orientations in the same frame."""

from dataclasses import replace

import numpy as np
import pytest

import grainkg
from grainkg_kg.crystal import symmetry
from grainkg_kg.crystal.phase import parse_phase
from tests import made

TESR = """***tesr
 **format
   {version}
 **general
   2
   3 2
   0.5 0.5
 **cell
   2
  *ori
   {descriptor}
   0.0 0.0 0.2679492
   0.1763270 0.0 0.0
  *crysym
   cubic
 **data
   {data}
***end
"""


def assert_same(first, second):
    assert first.frame.map_axes == second.frame.map_axes
    assert np.array_equal(first.grain_map.grain, second.grain_map.grain)
    assert np.allclose(first.grains[["x_um", "y_um"]], second.grains[["x_um", "y_um"]])
    for number, phase in enumerate(first.phases):
        turns = symmetry.misorientation(first.orientations, second.orientations)[first.phase_numbers == number]
        assert symmetry.angle_to_nearest_deg(turns, phase.operators).max() < 0.01


@pytest.mark.parametrize("ending", ["ctf", "ang", "tesr"])
@pytest.mark.parametrize("source", ["ctf", "ang"])
@pytest.mark.parametrize("map_axes", ["auto", "RD -ND"])
def test_a_cleaned_map_is_read_back(tmp_path, source, ending, map_axes):
    ebsd = grainkg.crop(grainkg.read_map(made.map_file(tmp_path / f"in.{source}", step=0.3)), (1, 2, 8, 9))
    ebsd.phase[[40, 41, 200]] = -1
    grains = grainkg.reconstruct(ebsd, grainkg.Recipe(min_points=1), grainkg.Frame(map_axes=map_axes))
    path = grainkg.write_map(grains, tmp_path / f"out.{ending}", simulated=True)
    back = grainkg.read_map(path, "Mg")
    assert back.indexed == back.points == ebsd.points and "Simulated" in path.read_text()
    assert_same(grains, grainkg.reconstruct(back, grainkg.Recipe(min_points=1)))


@pytest.mark.parametrize("ending", ["ctf", "ang"])
def test_phases_and_hexagonal_grids_are_kept(tmp_path, ending):
    grain, euler = made.voronoi(3)
    ebsd = made.ebsd(grain, euler, (1, 0.866, 0), shifted_rows=1)
    phases = (made.MG, replace(parse_phase("Ni"), name="gamma", centring="F"), parse_phase("-31m"))
    grains = grainkg.reconstruct(replace(ebsd, phases=phases, phase=(grain.ravel() % 3).astype(np.int8)))
    back = grainkg.reconstruct(grainkg.read_map(grainkg.write_map(grains, tmp_path / f"out.{ending}")))
    assert back.phases == phases
    assert_same(grains, back)
    with pytest.raises(grainkg.GrainKGError, match="one phase"):
        grainkg.write_map(grains, tmp_path / "out.tesr")


@pytest.mark.parametrize("ending", ["ctf", "tesr"])
def test_a_3d_map_is_read_back(tmp_path, ending):
    grain, euler = made.voronoi(1, side=12)
    grains = grainkg.reconstruct(made.ebsd(np.stack([grain, grain, grain.T]), euler), grainkg.Recipe.raw())
    back = grainkg.read_map(grainkg.write_map(grains, tmp_path / f"out.{ending}"), "Mg")
    assert_same(grains, grainkg.reconstruct(back, grainkg.Recipe.raw()))


@pytest.mark.parametrize(
    ("version", "descriptor", "phi1_deg"),
    [("2.1", "rodrigues:active", 30), ("2.2", "rodrigues:passive", 30), ("2.2", "rodrigues:active", 330)],
)
@pytest.mark.parametrize("data", ["ascii\n1 1 2\n1 0 2", "binary8\n\1\1\2\1\0\2"])
def test_nepers_own_rasters_are_read_in_either_convention(tmp_path, version, descriptor, phi1_deg, data):
    (path := tmp_path / "n.tesr").write_bytes(TESR.format(version=version, descriptor=descriptor, data=data).encode())
    ebsd = grainkg.read_map(path)
    assert ebsd.phase.tolist() == [0, 0, 0, 0, -1, 0] and ebsd.phases[0].laue == "m-3m"
    assert np.degrees(ebsd.euler[0]) == pytest.approx([phi1_deg, 0, 0], abs=1e-3)
    path.write_bytes(path.read_bytes().replace(b"3 2", b"30 2"))
    with pytest.raises(grainkg.GrainKGError, match="do not hold the numbers"):
        grainkg.read_map(path)


@pytest.mark.parametrize("ending", ["ctf", "ang"])
def test_a_narrow_mask_is_not_filled_when_it_is_read_back(tmp_path, ending):
    grains = grainkg.reconstruct(grainkg.mask(made.ebsd(*made.voronoi(0)), (0, 15, 40, 15)))
    assert_same(grains, grainkg.reconstruct(grainkg.read_map(grainkg.write_map(grains, tmp_path / f"m.{ending}"))))
