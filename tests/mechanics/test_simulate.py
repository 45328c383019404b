"""Simulating maps, tables, textures and studies, as a user does."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.spatial.transform import Rotation

import grainkg
from grainkg import GrainKGError
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import map_on_grid
from grainkg_mechanics.specimens import maps
from tests import made
from tests.mechanics.crystals import cells_of, pull

AZ31 = grainkg.read_material("AZ31")


def strain_image(result, shape):
    return result.point_columns["strain"].reshape(shape)


def test_periodic_solves_the_very_grid(cli, tmp_path):
    grain, euler = made.voronoi(3)
    grain[4, 4] = (grain[4, 4] + 1) % 12  # a speck, which cleaning would take away
    made.write_ang(tmp_path / "m.ang", grain, euler, 2.0)
    frame = ["--map-axes", "RD TD", "--euler-axes", "x y"]
    result = cli(
        "simulate",
        tmp_path / "m.ang",
        "--material",
        "AZ31",
        "--periodic",
        *frame,
        "--out",
        tmp_path,
        "--format",
        "csv",
        "--json",
    )
    expected, state = pull(cells_of(Rotation.from_euler("ZXZ", euler[grain.ravel()], degrees=True), (1, 32, 32)), AZ31)
    assert result.json["stress_MPa"] == pytest.approx(expected.stress_MPa, rel=1e-3)
    assert (result.json["yield_MPa"], result.json["r_value"]) == pytest.approx(
        (expected.yield_MPa, expected.r_value), rel=2e-3
    )
    assert result.json["simulated"] and not result.json["calibrated"] and "Not calibrated" in result.err
    points = pd.read_csv(tmp_path / "points.csv")
    assert points[["x_um", "y_um"]].iloc[[1, 32]].to_numpy().tolist() == [[2, 0], [0, 2]]
    assert points["strain"].to_numpy() == pytest.approx(np.expm1(state.strain[0]), abs=2e-4)
    assert points["stress_MPa"].mean() == pytest.approx(expected.stress_MPa[-1], rel=1e-3)


def test_a_window_of_a_larger_map_strains_as_it_does_there():
    grain, euler = made.voronoi(1, grains=260, side=112)
    window = np.s_[28:84, 28:84]
    truth = strain_image(grainkg.simulate(made.ebsd(grain, euler), periodic=True), (112, 112))[window]
    rim = np.pad(np.zeros((48, 48), bool), 4, constant_values=True)
    buffered, joined = (
        grainkg.simulate(made.ebsd(grain[window], euler), periodic=periodic) for periodic in (False, True)
    )
    errors = [np.std((strain_image(result, (56, 56)) - truth)[rim]) for result in (buffered, joined)]
    assert errors[0] < 0.9 * errors[1]
    assert buffered.response.strain[-1] == pytest.approx(0.02, rel=0.005)
    assert buffered.points["strain"].mean() == pytest.approx(0.02, rel=0.02)


def test_the_frame_says_where_the_load_lies_on_the_map():
    ebsd = made.ebsd(*made.voronoi(2))
    sheet, section = (
        grainkg.reconstruct(ebsd, frame=grainkg.Frame(map_axes=axes, euler_axes="x y")) for axes in ("RD TD", "ND -RD")
    )
    first, second = grainkg.simulate(sheet, load="TD"), grainkg.simulate(section, load="RD")
    assert second.points["strain"].to_numpy() == pytest.approx(first.points["strain"], abs=2e-4)
    assert second.response.r_value == pytest.approx(1 / first.response.r_value, rel=0.01)  # width and thickness swap


def test_a_hexagonal_grid_gives_what_a_square_one_does():
    rng = np.random.default_rng(0)
    centres, euler = rng.random((14, 2)) * 48, Rotation.random(14, rng=0).as_euler("ZXZ", degrees=True) % 360
    by_grid = []
    for rows, dy, shifted in ((48, 1, None), (55, 0.75**0.5, 1)):
        row, column = np.indices((rows, 48))
        places = np.stack([column + (0.5 * (row % 2) if shifted else 0), dy * row], -1)
        grain = np.linalg.norm(places[:, :, None] - centres, axis=-1).argmin(-1)
        result = grainkg.simulate(made.ebsd(grain, euler, (1.0, dy, 1.0), shifted_rows=shifted))
        assert result.points[["x_um", "y_um"]].to_numpy() == pytest.approx(places.reshape(-1, 2), abs=1e-5)
        assert result.boundaries.notna().all(axis=None)
        by_grid.append(result.points.groupby(grain.ravel())["strain"].mean())
    assert by_grid[0].corr(by_grid[1]) > 0.98


def test_gaps_are_filled_or_left_out_and_said_to_be():
    grain, euler = made.voronoi(4, side=48)
    whole = grainkg.simulate(made.ebsd(grain, euler))
    speckled = np.where(np.random.default_rng(0).random(grain.shape) < 0.1, -1, grain)
    assert grainkg.simulate(made.ebsd(speckled, euler)).points["strain"].corr(whole.points["strain"]) > 0.93
    grain[:20, :20] = -1
    holed = grainkg.simulate(made.ebsd(grain, euler))
    assert np.isnan(strain_image(holed, (48, 48))[:12, :12]).all() and len(holed.points) < 48**2 - 144
    assert "nearest grain's crystal" in holed.notes[1] and "have no result" in holed.notes[2]


def two_phases(other, grains_of_other):
    grain, euler = made.voronoi(5, grains=60, side=40)
    phases = {1: parse_phase("Fe"), 2: parse_phase(other)}
    phase = 1 + (grain.ravel() < grains_of_other)
    return map_on_grid(Grid((1, 40, 40), (1, 1, 1)), phases, phase, np.radians(euler)[grain.ravel()], {})


def test_the_softer_phase_strains_more():
    result = grainkg.simulate(two_phases("Al", 30))
    strain = result.grains["strain"].groupby(result.microstructure.grains["phase"]).mean()
    assert strain["Aluminium"] > 2 * strain["Ferrite"]
    assert set(result.response.slip_shares) == {"bcc_slip_110", "bcc_slip_112", "fcc_slip_111"}


def test_a_phase_with_no_material_is_a_speck_or_a_refusal():
    assert any("No material is known for Zinc" in note for note in grainkg.simulate(two_phases("Zn", 1)).notes)
    with pytest.raises(GrainKGError, match="no material is known for Zinc"):
        grainkg.simulate(two_phases("Zn", 20))


def test_a_volume_has_no_need_of_an_aggregate_and_coarsening_keeps_its_points():
    grain = np.stack([made.voronoi(seed, side=12)[0] for seed in (0, 0, 1, 1, 2, 2)])
    result = grainkg.simulate(made.ebsd(grain, made.voronoi(0)[1]), coarsen=2)
    assert (result.specimen, result.bulk, len(result.points), result.points["z_um"].max()) == ("volume", None, 864, 5)


def test_a_map_its_table_and_its_texture_have_one_bulk(tmp_path):
    grains = grainkg.reconstruct(made.ebsd(*made.voronoi(6, grains=40)))
    bulk, table = grainkg.simulate(grains).bulk, grainkg.simulate(grains.without_map())
    texture = grainkg.simulate(grainkg.write_vpsc(grains, tmp_path)[0], "AZ31", angles=True)
    assert [table.response.yield_MPa, texture.response.yield_MPa] == pytest.approx([bulk.yield_MPa] * 2, rel=2e-3)
    assert texture.by_angle["yield_MPa"].iloc[[0, -1]].tolist() == pytest.approx(
        [bulk.yield_MPa, grainkg.simulate(grains.without_map(), load="TD").response.yield_MPa], rel=2e-3
    )
    with pytest.raises(GrainKGError, match="has no places"):
        _ = table.points


def test_rolled_az31b_behaves_as_it_is_known_to(shared):
    path = shared / "measured" / "az31b_rolled.tex"
    pulled, pushed = grainkg.simulate(path, "AZ31", angles=True), grainkg.simulate(path, "AZ31", "RD compression")
    assert 1.2 < pulled.by_angle["r_value"].iloc[0] < pulled.by_angle["r_value"].iloc[-1]
    assert 0.4 < pushed.response.yield_MPa / pulled.response.yield_MPa < 0.7


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--strain", "2"], "where 0.02 is 2%"),
        (["--strain", "nan"], "`strain` must be"),
        (["--rate", "0"], "`rate` must be"),
        (["--coarsen", "0"], "`coarsen` must be"),
        (["--load", "up"], "not a load direction"),
        (["--material", "gold"], "not a file, nor in the library"),
        (["--material", "Cu"], "fits none of"),
        (["--sample", "c0_0"], "not both"),
    ],
)
def test_a_wrong_request_is_refused(cli, tmp_path, options, cause):
    result = cli("simulate", made.map_file(tmp_path / "m.ctf"), *options)
    assert result.code == 1 and cause in result.err


def test_a_map_past_the_limit_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(maps, "MOST_CELLS", 1000)
    with pytest.raises(GrainKGError, match="Set `coarsen` to 2"):
        grainkg.simulate(made.ebsd(*made.voronoi(0)))


def test_a_test_that_stops_short_has_no_yield(cli, tmp_path):
    result = cli("simulate", made.map_file(tmp_path / "m.ctf"), "--strain", "0.0002", "--json")
    assert (result.json["yield_MPa"], result.json["r_value"]) == (None, None) and "Raise `strain`" in result.err


def test_several_maps_get_a_folder_each_with_all_the_figures(cli, lab, tmp_path):
    paths = sorted(lab.maps.glob("c0_*"))
    result = cli("simulate", *paths, "--angles", "--format", "csv", "--out", tmp_path / "out")
    assert result.out.count("Simulated RD tension") == 2
    assert pd.read_csv(tmp_path / "out" / "c0_1" / "by_angle.csv")["simulated"].all()
    figures = grainkg.simulate(paths[0], angles=True, locus=True).figures()
    assert {"curve", "activity", "by_angle", "locus", "strain_map", "stress_map", "slip_map"} < set(figures)
    for figure in figures.values():
        texts = " ".join(" ".join(text.get_text().split()) for text in figure.texts)
        assert "SIMULATED" in texts and "not calibrated" in texts


def test_the_input_for_damask_has_the_cells_that_are_simulated(cli, tmp_path):
    grain, euler = made.voronoi(7, side=12, grains=5)
    made.write_ang(tmp_path / "m.ang", grain[:9], euler, 2.0)
    frame = ["--map-axes", "RD TD", "--euler-axes", "x y", "--periodic"]
    assert cli("handover", "damask", tmp_path / "m.ang", *frame, "--strain", "0.2", "--out", tmp_path).code == 0
    text, (material, load) = (
        (tmp_path / "grid.vti").read_text(),
        (yaml.safe_load((tmp_path / f"{name}.yaml").read_text()) for name in ("material", "load")),
    )
    assert 'WholeExtent="0 12 0 9 0 1"' in text
    entry = np.frombuffer(base64.b64decode(re.search(r'binary">\s*(\S+)', text)[1]), "<i4")[1:]
    turns = Rotation.from_quat([row["constituents"][0]["O"] for row in material["material"]], scalar_first=True)[entry]
    assert turns.approx_equal(Rotation.from_euler("ZXZ", euler[grain[:9].ravel()], degrees=True), atol=1e-3).all()
    assert sum(step["discretization"]["t"] for step in load["loadstep"]) == pytest.approx(200)


def test_the_library_is_listed_and_written_out_to_edit(cli, tmp_path):
    assert "austenite" in cli("materials").out
    assert cli("materials", "Ti", "--out", tmp_path / "ti.toml").code == 0
    assert grainkg.read_material(tmp_path / "ti.toml").families == grainkg.read_material("Ti").families
    assert "there already" in cli("materials", "Zr", "--out", tmp_path / "ti.toml").err


def test_a_studys_conditions_are_pooled_and_its_results_lapse_with_their_grains(trained_study, cli, tmp_path):
    study = trained_study
    result = cli("simulate", "--study", study.path, "--sample", "c0_0", "--sample", "c1_0", "--json").json
    assert [row["condition"] for row in result["conditions"]] == ["C0", "C1"] and sum(
        "Not calibrated" in note for note in result["notes"]
    ) == 1
    assert result["conditions"][0]["yield_MPa"] == pytest.approx(
        grainkg.simulate(study.texture("C0")).response.yield_MPa
    )
    alone = grainkg.simulate(study.microstructure("c0_0"))
    assert study.microstructure("c0_0").grains["simulated_strain"].tolist() == pytest.approx(
        alone.grains["strain"].tolist()
    )
    assert not study.retrain().trained  # the samples are as they were

    assert cli("handover", "vpsc", "C0", "--study", study.path, "--out", tmp_path).code == 0
    assert len(grainkg.read_texture(tmp_path / "C0.tex", "Mg").weights) == study.samples()["grains"][:2].sum()
    study.ingest(made.map_file(study.path.parent / "maps" / "c0_0.ctf", seed=50), replace=True)
    assert "simulated_strain" not in study.microstructure("c0_0").grains
    assert len(list((study.path / "overlays").iterdir())) == 1


@pytest.mark.neo4j
def test_the_graph_has_the_results_and_finds_the_hot_spots(graph_study, monkeypatch):
    study = graph_study
    with pytest.raises(GrainKGError, match="Simulate it first"):
        study.query("hot_grains")
    monkeypatch.setattr("grainkg_kg.graph.overlays._GRAINS_AT_ONCE", 5)
    study.simulate("Mg", "TD compression")
    assert study.query("MATCH (g:Grain {study: $study}) RETURN count(g.simulated_shear_twin_1011) AS n")["n"][0]
    study.simulate()
    assert not study.query("MATCH (g:Grain {study: $study}) RETURN count(g.simulated_shear_twin_1011) AS n")["n"][0]

    samples = study.microstructures()
    grains, boundaries = (
        pd.concat({name: getattr(m, table) for name, m in samples.items()}) for table in ("grains", "boundaries")
    )
    hot, expected = study.query("hot_grains", {"limit": 5}), grains.nlargest(5, "simulated_relative_strain")
    assert hot["grain"].tolist() == expected["grain"].tolist() and set(hot["simulated_load"]) == {"RD tension"}
    assert hot["schmid_factor"].tolist() == expected["schmid_basal"].tolist()
    stressed = study.query("hot_boundaries", {"limit": 5, "least_share": 0})
    assert (
        stressed["simulated_strain_step"].tolist()
        == boundaries.nlargest(5, "simulated_relative_stress")["simulated_strain_step"].tolist()
    )
    traits = study.query("hot_grain_traits", {"times_mean_strain": 1.2}).groupby("hot")["grains"].sum()
    assert traits.to_dict() == (grains["simulated_relative_strain"] > 1.2).value_counts().to_dict()
    traits = study.query("hot_boundary_traits", {"times_mean_stress": 1.1}).groupby("hot")["boundaries"].sum()
    assert traits.to_dict() == (boundaries["simulated_relative_stress"] > 1.1).value_counts().to_dict()
    both_ways = "MATCH (:Grain {study: $study})-[r]->(:Grain) RETURN count(r.simulated_strain_step) AS n"
    assert study.query(both_ways)["n"][0] == 2 * len(boundaries)
