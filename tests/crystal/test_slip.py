import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grainkg import Frame, GrainKGError, Recipe, reconstruct
from grainkg_kg.crystal import slip
from grainkg_kg.crystal.load import parse_load
from grainkg_kg.crystal.phase import Phase, parse_phase
from tests import made


def factors(material, direction, sense=1):
    phase = parse_phase(material)
    along = phase.direction(direction)[None]
    return {
        name: slip.system_schmid_factors(family, along, sense).max() for name, family in slip.families(phase).items()
    }


@pytest.mark.parametrize(
    ("material", "counts"),
    [("Mg", [3, 3, 6, 12, 6, 6, 6]), ("Ti", [3, 3, 6, 12, 6, 6, 6]), ("Zn", [3, 3, 6, 12, 6, 6]), ("Cu", [12, 12]),
     ("Fe", [12, 12, 12]), ("m-3m", [12]), ("6/mmm", [3, 3]), ("mmm", [])],
)  # fmt: skip
def test_each_family_has_its_number_of_systems_and_shears_in_its_plane(material, counts):
    families = slip.families(parse_phase(material)).values()
    assert [len(family.normal) for family in families] == counts
    assert all(np.allclose((family.normal * family.shear).sum(1), 0) for family in families)


def test_textbook_schmid_factors():
    along_c = factors("Mg", [0, 0, 0, 1])
    assert [along_c[name] for name in ("basal", "prismatic", "pyramidal_ca2", "extension_twin")] == pytest.approx(
        [0, 0, 0.447, 0.499], abs=1e-3
    )
    assert factors("Mg", [1, 0, -1, 0])["prismatic"] == pytest.approx(0.433, abs=1e-3)
    assert [factors("Cu", axis)["111_110"] for axis in ([0, 0, 1], [1, 1, 1])] == pytest.approx(
        [0.408, 0.272], abs=1e-3
    )
    assert [factors("Cu", [0, 0, 1], sense)["fcc_twin"] for sense in (1, -1)] == pytest.approx([0.236, 0.471], abs=1e-3)
    assert [factors("Fe", [0, 0, 1], sense)["bcc_twin"] for sense in (1, -1)] == pytest.approx([0.471, 0.236], abs=1e-3)


@pytest.mark.parametrize("material", ["Mg", "Ti", "Zn"])
def test_twins_work_one_way(material):
    for sense, working in ((1, "extension_twin"), (-1, "contraction_twin")):
        for name, factor in factors(material, [0, 0, 0, 1], sense).items():
            assert not name.endswith("twin") or (factor > 0.4) == (name == working) != (factor < 0)


def test_a_phase_name_overrules_the_lattice_parameter():
    assert "bcc_112" in slip.families(Phase("Beta zirconium", "m-3m", (3.6, 3.6, 3.6, 90, 90, 90)))
    assert list(slip.families(Phase("Pyrope", "m-3m", (11.5, 11.5, 11.5, 90, 90, 90)))) == ["111_110"]


def test_factors_and_transfer_equal_the_plain_definitions_along_any_load():
    microstructure, load = made.microstructure(3).loaded([1, 2, 0.5]), np.array([1, 2, 0.5]) / 5.25**0.5
    best = {}
    for grain in microstructure.grains.itertuples():
        rotation = Rotation.from_euler("ZXZ", [grain.phi1_deg, grain.Phi_deg, grain.phi2_deg], degrees=True)
        normal, shears = (
            rotation.apply([0, 0, 1]),
            rotation.apply([[np.cos(a), np.sin(a), 0] for a in np.radians([0, 60, 120])]),
        )
        best[grain.grain] = normal, max(shears, key=lambda shear: abs(shear @ load))
        assert grain.schmid_basal == pytest.approx(abs(normal @ load * (best[grain.grain][1] @ load)))
    for pair in microstructure.boundaries.itertuples():
        (n1, b1), (n2, b2) = best[pair.grain_a], best[pair.grain_b]
        assert pair.slip_transfer == pytest.approx(abs((n1 @ n2) * (b1 @ b2)))


@pytest.mark.parametrize(
    ("material", "plane", "direction", "other", "expected"),
    [
        ("Cu", [1, 1, 1], [1, -1, 0], "Fe", 1),  # Kurdjumov and Sachs
        ("Mg", [0, 0, 0, 1], [2, -1, -1, 0], "Fe", 1),  # Burgers
        ("Ti", [0, 1, -1, 0], [2, -1, -1, 0], "beta-Ti", 1),
        ("Cu", [1, 1, 1], [1, -1, 0], "m-3m", np.nan),
    ],
)
def test_slip_passes_into_a_bcc_phase_whose_system_is_parallel(material, plane, direction, other, expected):
    phases = parse_phase(material), parse_phase(other)
    load = np.array([0.7, 0.7, 0.1])  # near 45° to both plane and direction, and off the ties

    def with_system_on_x_and_y(phase, plane, direction):
        normal, shear = phase.normal(plane), phase.direction(direction)
        return [normal, shear, np.cross(normal, shear)]

    matrices = np.array(
        [with_system_on_x_and_y(phases[0], plane, direction), with_system_on_x_and_y(phases[1], [1, -1, 0], [1, 1, 1])]
    )
    transfer = slip.slip_transfer(matrices, phases, np.arange(2), parse_load(load), np.array([0]), np.array([1]))
    assert transfer == pytest.approx([expected], nan_ok=True)


def test_the_load_is_in_specimen_axes():
    ebsd = made.ebsd(*made.voronoi(0))
    along_map_y = reconstruct(ebsd, Recipe(load=90)).grains["schmid_basal"]
    assert reconstruct(ebsd, frame=Frame(map_axes="ND RD")).grains["schmid_basal"].tolist() == pytest.approx(
        along_map_y
    )
    assert reconstruct(ebsd).loaded("TD") == reconstruct(ebsd, Recipe(load="TD"))


def test_loads_as_people_write_them():
    for text in ("45", "45°", "45 deg from RD", 45.0, "1, 1, 0", "DD"):
        assert parse_load(text).axis == pytest.approx([0.5**0.5, 0.5**0.5, 0])
    assert parse_load("Compression along nd").sense == -1
    for text in ("up", "0 0 0", "", "RD TD"):
        with pytest.raises(GrainKGError, match="not a load direction"):
            Recipe(load=text)
