"""Materials and textures, from files as people save them and back out again."""

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

import grainkg
from grainkg import GrainKGError
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_mechanics.materials.choosing import choose_materials, usual_material
from grainkg_mechanics.materials.damask_files import to_damask
from grainkg_mechanics.materials.interactions import interaction_matrix
from grainkg_mechanics.materials.lattices import systems_of
from grainkg_mechanics.materials.toml_files import LIBRARY, to_toml
from tests import made

TOML = 'based_on = "AZ31"\n\n[families.basal]\ncrss_MPa = 22.5\n'
PLASTIC = """\
type: phenopowerlaw
references: [nobody]
output: [xi_sl]
N_sl: [3, 3, 0, 0, 6]
N_tw: [6]
xi_0_sl: [12.e+6, 5e7, 0., 0, 70.e+6]
xi_inf_sl: [40.e+6, 130.e+6, 0, 0, 150.e+6]
xi_0_tw: [35.e+6]
a_sl: 2
gamma_dot_0_sl: 0.001
dot_gamma_0_tw: [0.001]
n_sl: [10, 12, 1, 1, 14]
n_tw: 10
h_0_sl-sl: 0.5e+9
h_0_tw-tw: 5e7
h_0_tw-sl: 1.5e+8
h_sl-sl: [1, 1, -1.0, 1]
h_tw-tw: [1, 1]
h_tw-sl: [1, -1]
h_sl-tw: [1]
"""
TEXTURE = "a title\nmore\nand more\nB 2\n10.5 20.0 30.0 1.0\n100.0 80.5 5.0 3.0\n"


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("name", LIBRARY)
def test_the_library_has_sources_and_ranges_and_survives_both_forms_of_file(name, tmp_path):
    material = grainkg.read_material(name.upper())
    assert material.basis == "library" and material.elastic_GPa.source
    for family in material.families.values():
        assert family.source and family.crss_range_MPa[0] < family.crss_MPa < family.crss_range_MPa[1]
    assert grainkg.read_material(written(tmp_path / "m.toml", to_toml(material))) == material.with_changes(
        basis="given"
    )

    back = grainkg.read_material(written(tmp_path / "m.yaml", yaml.safe_dump(to_damask(material))))
    assert back.elastic_GPa.matrix_MPa() == pytest.approx(material.elastic_GPa.matrix_MPa())
    kept = {"crss_MPa", "hardening_MPa", "saturation_MPa", "rate_exponent", "slip_exponent"}
    for family, law in material.families.items():
        assert back.families[family].model_dump(include=kept) == pytest.approx(law.model_dump(include=kept))
    slip = sum(len(systems_of(back.lattice, f, back.c_over_a).normal) for f in back.families if "twin" not in f)
    assert interaction_matrix(back)[:slip, :slip] == pytest.approx(interaction_matrix(material)[:slip, :slip])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TOML, "utf-8-sig"),
        (TOML.replace("\n", "\r\n"), "utf-16"),
        (TOML.upper(), "utf-8"),
        (TOML.replace("22.5", "22,5"), "cp1252"),
    ],
)
def test_a_users_file_changes_only_what_it_gives(tmp_path, text, encoding):
    material = grainkg.read_material(written(tmp_path / "mine.toml", text, encoding))
    assert (material.name, material.basis) == ("mine", "given")
    assert (material.families["basal"].crss_MPa, material.families["basal"].saturation_MPa) == (22.5, 30)
    assert material.families["basal"].source == ""
    assert material.families["prismatic"] == grainkg.read_material("AZ31").families["prismatic"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.toml", TOML.replace("22.5", "22.5e6"), r"families\.basal\.crss_MPa: .*20000"),
        ("m.toml", TOML.replace("basal", "slip_111"), "hcp has no family 'slip_111'"),
        ("m.toml", TOML.replace("crss_MPa", "crss"), "crss: no such setting"),
        ("m.toml", TOML.replace("AZ31", "gold"), "`based_on` must be one of"),
        ("m.toml", TOML + "[elastic_GPa]\nC12 = 90", "no stable crystal"),
        ("m.toml", TOML + "[families.twin_1012]\nsaturation_MPa = 90", "does not apply"),
        ("m.toml", "a b c", "not a material's TOML"),
        ("m.yaml", PLASTIC, "only a plasticity"),
        ("m.yaml", "lattice: tI", "must be one of hP"),
        ("m.yaml", "- 1", "must be a table"),
        ("m.yaml", "a: !!python/object/apply:os.getcwd []", "not YAML"),
    ],
)
def test_a_wrong_material_is_refused_by_its_cause(tmp_path, name, text, cause):
    with pytest.raises(GrainKGError, match=f"{name}: .*{cause}"):
        grainkg.read_material(written(tmp_path / name, text))


def plasticity(tmp_path, text):
    return choose_materials([made.MG], written(tmp_path / "published.yaml", text))[0]


def test_a_published_plasticity_is_completed_from_the_library(tmp_path, caplog):
    material = plasticity(tmp_path, PLASTIC)
    assert "elastic constants are those of AZ31" in caplog.text
    assert {name: (law.crss_MPa, law.rate_exponent) for name, law in material.families.items()} == {
        "basal": (12, 10),
        "prismatic": (50, 12),
        "pyramidal_ca2": (70, 14),
        "twin_1012": (35, 10),
    }
    assert (interaction_matrix(material) == 1).all()
    assert "pyramidal_ca1" in plasticity(tmp_path, PLASTIC.replace("0, 0, 6]", "0, 0, 12]")).families  # an early order


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("N_sl: [3,", "N_sl: [2,", "all of its systems or none"),
        ("a_sl: 2", "a_sl: 2\na_nonSchmid: [1]", "nothing for a_nonSchmid"),
        ("a_sl: 2", "a_sl: [2]", "`a_sl` needs a value for each family"),
        ("a_sl: 2\n", "", "`a_sl` is missing"),
        ("-1.0, 1]", "1.4]", "needs 69 coefficients"),
        ("phenopowerlaw", "dislotwin", "of the type phenopowerlaw"),
    ],
)
def test_what_the_law_lacks_is_refused(tmp_path, old, new, cause):
    with pytest.raises(GrainKGError, match=cause):
        plasticity(tmp_path, PLASTIC.replace(old, new))


def test_damasks_list_for_fcc_starts_with_self_coplanar_and_collinear():
    matrix = interaction_matrix(grainkg.read_material("Cu").with_changes(interactions={"slip_by_slip": [*range(7)]}))
    normal, shear, _ = systems_of("fcc", "slip_111", None)
    coplanar, collinear = np.abs(normal @ normal.T) > 0.99, np.abs(shear @ shear.T) > 0.99
    assert np.array_equal(matrix.clip(max=3), np.select([coplanar & collinear, coplanar, collinear], [0, 1, 2], 3))


def cubic(name, edge):
    return Phase(name, "m-3m", (edge, edge, edge, 90, 90, 90))


@pytest.mark.parametrize(
    ("phase", "material"),
    [
        (made.MG, "AZ31"),
        (cubic("Iron bcc (old)", 2.866), "ferrite"),
        (cubic("Iron fcc", 3.66), "austenite"),
        (cubic("Ni-superalloy", 3.57), "Ni"),
        (cubic("Phase 1", 4.05), "Al"),
        (cubic("Gold", 4.05), None),
        (cubic("Mg2Si", 6.35), None),
        (cubic("Al Fe Si", 12.5), None),
        (parse_phase("beta-Ti"), None),
        (parse_phase("Zn"), None),
        (parse_phase("m-3m"), None),
    ],
)
def test_a_phase_gets_the_librarys_metal_only_if_it_is_that_metal(phase, material):
    assert getattr(usual_material(phase), "name", None) == material


def test_materials_go_to_the_phases_that_they_fit():
    duplex = [parse_phase("Fe"), parse_phase("austenite")]
    for given in ("Ni", ["ferrite", "Ni"], "AUSTENITE=Ni", {"Austenite": "Ni"}):
        assert [material.name for material in choose_materials(duplex, given)] == ["ferrite", "Ni"]
    for given, cause in [("Mg", "is hcp, and fits none"), (["Ni", "Cu"], "both Ni and Cu"), ("X=Ni", "no phase 'X'")]:
        with pytest.raises(GrainKGError, match=cause):
            choose_materials(duplex, given)


@pytest.mark.parametrize(
    "text",
    [
        TEXTURE.replace("\n", "\r\n"),
        TEXTURE.replace(" ", ","),
        TEXTURE.replace(" ", ", "),
        TEXTURE.replace(" ", ";").replace(".", ","),
        TEXTURE.replace(" ", "\t").replace(".", ",").lower(),
        TEXTURE.replace("\n", "\n\n"),
        TEXTURE.replace("1.0\n", "1.0D+00 7 8\n"),
        "an earlier strain\nB 1\n1 2 3 4\n" + TEXTURE,
        "\n\n\nK 2\n-79.5 20 60 1\n10 80.5 85 3",
        "\n\n\nR 2\n-79.5 20 120 1\n10 80.5 95 3",
    ],
)
def test_a_texture_is_read_however_it_is_saved(tmp_path, text):
    texture = grainkg.read_texture(written(tmp_path / "t.tex", text), "Mg")
    expected = Rotation.from_euler("ZXZ", [[10.5, 20, 30], [100, 80.5, 5]], degrees=True)
    assert Rotation.from_quat(texture.orientations, scalar_first=True).approx_equal(expected).all()
    assert texture.weights.tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("B 2", "B 3", "states 3 orientations, and has 2"),
        ("B 2", "", "no line such as"),
        ("3.0", "-3", "negative"),
        (" 5.0", "", "line 6"),
    ],
)
def test_a_wrong_texture_is_refused_by_its_cause(tmp_path, old, new, cause):
    with pytest.raises(GrainKGError, match=cause):
        grainkg.read_texture(written(tmp_path / "t.tex", TEXTURE.replace(old, new)), "Mg")


def test_a_texture_for_vpsc_has_the_grains_and_their_areas(tmp_path):
    grains = made.microstructure()
    texture = grainkg.read_texture(grainkg.write_vpsc(grains, tmp_path)[0], "Mg")
    assert texture.weights == pytest.approx(grains.size_fractions, rel=1e-5)
    assert np.abs((texture.orientations * grains.orientations).sum(1)) == pytest.approx(1)
