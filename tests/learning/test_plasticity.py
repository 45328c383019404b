import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grainkg import reconstruct
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.crystal.phase_matching import distinct_phases
from grainkg_learning.data.loaded import Loaded, match_phases
from grainkg_learning.features import plasticity
from tests import made


def solved(ebsd, load="RD", trial="medium"):
    microstructure = reconstruct(ebsd)
    loaded = Loaded(microstructure, load, microstructure.phases)
    return loaded.weight, plasticity.responses(loaded)[trial]


def test_the_aggregate_carries_a_uniaxial_stress_at_a_unit_rate():
    weight, (stress, rate) = solved(made.ebsd(*made.voronoi(0, grains=60, side=64)))
    assert weight @ rate[:, 0] == pytest.approx(1, abs=0.01)
    assert np.abs(weight @ stress[:, 1:]).max() < 0.01 * (weight @ stress[:, 0])


def test_a_random_cubic_aggregate_lies_between_the_bounds_of_sachs_and_taylor():
    weight, (stress, _) = solved(made.ebsd(*made.voronoi(0, grains=300, side=128), phase=parse_phase("Cu")))
    assert 2.0 < 1.5**0.5 * (weight @ stress[:, 0]) < 3.06


def test_a_single_crystal_follows_schmids_law():
    euler = Rotation.from_euler("y", [[45]], degrees=True).as_euler("ZXZ", degrees=True) % 360
    weight, (stress, _) = solved(made.ebsd(np.zeros((4, 4), int), euler), trial="harsh")
    # With a Schmid factor of 1/2, a unit rate takes a shear rate of √(8/3).
    assert 1.5**0.5 * (weight @ stress[:, 0]) == pytest.approx(2 * (8 / 3) ** (0.5 / 7), rel=0.03)


def test_soft_bands_take_more_strain_if_they_lie_in_their_plane_of_shear():
    (y, x), euler = np.indices((32, 32)), [[45, 90, 0], [0, 0, 0]]
    scatter = [solved(made.ebsd(across // 8 % 2, euler))[1].rate[:, 0].std() for across in (x + y, y)]
    assert scatter[0] > 1.5 * scatter[1]


def test_a_basal_sheet_is_weaker_in_compression_where_it_can_twin():
    random = np.random.default_rng(0)
    grain, euler = made.voronoi(0, grains=40)[0], random.uniform(0, [360, 10, 60], (40, 3))
    tension, compression = (
        w @ response.stress[:, 0]
        for w, response in (solved(made.ebsd(grain, euler), load) for load in ("RD", "RD compression"))
    )
    assert compression < 0.8 * tension


def test_a_phase_is_known_by_its_lattice_whatever_its_name():
    spelled = made.ebsd([[0] * 5], [[0, 0, 0]], phase=Phase("Mg-hcp", "6/mmm", (3.21, 3.21, 5.2, 90, 90, 120)))
    titanium = made.ebsd([[0] * 5], [[0, 0, 0]], phase=parse_phase("Ti"))
    samples = [reconstruct(ebsd) for ebsd in (made.ebsd([[0] * 5], [[0, 0, 0]]), titanium, spelled)]
    known = distinct_phases(sample.phases for sample in samples)
    assert [phase.name for phase in known] == ["Magnesium", "Titanium"]
    assert [match_phases(sample, known).item() for sample in samples] == [0, 1, 0]
