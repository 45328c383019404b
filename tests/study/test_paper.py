"""Regions in a study, the paper set, robustness and similar samples."""

import re
import warnings
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import grainkg
from grainkg.demo.lab import write_lab
from grainkg.demo.writers import write_ctf
from grainkg.report.paper import plates
from grainkg.report.paper.data import PaperData
from grainkg.report.snapshot import Snapshot
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.plotting.files import figure_bytes
from grainkg_kg.study.folder import StudyFolder
from tests import made


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    write_lab(folder := tmp_path_factory.mktemp("practice"), fields=2)
    study = grainkg.Study.create(folder / "study", "off", simulated=True)
    study.ingest(folder / "maps", sheet=folder / "tests.xlsx")
    study.train("yield_MPa", model="hall-petch", baselines="none")
    return study


def plate(study, name, **options):
    makers = plates(PaperData(Snapshot(StudyFolder(study.path)), **options))
    return next(make for key, make in makers.items() if key.startswith(name))()


def contents(study):
    return {path: path.read_bytes() for path in study.path.rglob("*.*") if path.is_file() and "/." not in str(path)}


def test_a_region_is_stored_survives_redoing_and_can_be_undone(study, lab, cli):
    study.ingest(lab.maps, sheet=lab.sheet)
    whole, file = study.microstructure("c1_0"), lab.maps / "c1_0.ctf"
    assert cli("crop", "C1_0", "--to", "10,10 50,60", "--mask", "20,20 30,25", "--study", study.path).code == 0
    study.configure(recipe := grainkg.Recipe(remove_spikes=True, denoise_rounds=2))
    expected = grainkg.reconstruct(
        grainkg.mask(grainkg.crop(grainkg.read_map(file), (10, 10, 50, 60)), (20, 20, 30, 25)), recipe
    )
    stored = study.microstructure("c1_0")
    assert stored == expected and np.array_equal(stored.grain_map.grain, expected.grain_map.grain)
    assert stored.grain_map.map.raw.points == 32 * 32 and not study.ingest().redone
    made.map_file(file, 77, 2.1)
    assert study.ingest(file).replaced and study.microstructure("c1_0").steps == stored.steps
    made.map_file(file, 10, 2.1)
    study.ingest(file), study.configure(grainkg.Recipe())
    with pytest.raises(grainkg.GrainKGError, match="c1_0: no point lies"):
        study.crop("c1_0", (500, 500, 600, 600))
    assert study.crop("c1_0", undo=True) == whole


def test_the_paper_set_has_vector_figures_of_column_width_with_their_tables(practice, tmp_path, cli):
    files = cli("export", tmp_path, "--paper", "--format", "pdf", "--study", practice.path, "--json").json["files"]
    figures = {path.stem: path for path in (tmp_path / "paper").glob("*.pdf")}
    wanted = (
        "ipf_maps pole_figures odf grain_size misorientation kam fractions schmid tests hall_petch anisotropy parity"
    )
    assert all(any(name.startswith(f"figure_{start}") for name in figures) for start in wanted.split())
    captions = (tmp_path / "paper/captions.txt").read_text(encoding="utf-8")
    for name, path in figures.items():
        width_mm = float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", path.read_bytes())[1]) / 72 * 25.4
        assert round(width_mm) in (90, 179) and str(path) in files and f"{name}\n" in captions
        assert pd.read_csv(path.with_suffix(".csv"))["simulated"].all()
    book = pd.read_excel(tmp_path / "paper/tables.xlsx", sheet_name=None)
    assert book["results"]["mean"].tolist() == pytest.approx(practice.test_results()["mean"].tolist())
    methods = (tmp_path / "paper/methods.txt").read_text(encoding="utf-8")
    assert all(words in methods for words in ("indexing rate", "{10-12} extension (86.3°)", "KAM", "jackknife"))
    assert "stale" not in methods + captions


def test_the_figures_show_the_conditions_own_numbers_on_one_scale(practice):
    conditions = practice.conditions().set_index("condition")
    figure, table, _ = plate(practice, "pole_figures")
    highest = table[table["panel"] == "{0001}"].groupby("condition", sort=False)["mrd"].max()
    assert highest.tolist() == pytest.approx(conditions["texture_max_mrd_10deg"].tolist(), rel=0.02)
    assert len({tuple(axes.collections[0].levels) for axes in figure.axes[:-1]}) == 1
    twins = plate(practice, "fractions").table.query("panel.str.startswith('Twins')")
    assert twins["value"].tolist() == pytest.approx((100 * conditions["twin_area_share"]).tolist())
    kam = plates(PaperData(Snapshot(StudyFolder(practice.path))))["kam"]().table
    means = (kam["percent"] * (kam["low"] + kam["high"]) / 200).groupby(kam["condition"], sort=False).sum()
    assert means.tolist() == pytest.approx(conditions["kam_mean_deg"].tolist(), rel=0.03)
    assert all(axes.get_xlim() == (0, 0.5) for axes in plate(practice, "schmid").figure.axes if axes.axison)
    parity = plate(practice, "parity").table
    assert len(parity) == 18 and parity["alloy"].nunique() == 3
    anisotropy = plate(practice, "anisotropy").table.sort_values("measured")
    assert anisotropy["predicted"].tolist() == pytest.approx(parity.sort_values("measured")["predicted"].tolist())
    chosen = plate(practice, "fractions", named=list(conditions.index[[3, 0]]), subset="recrystallised")
    assert list(chosen.table["condition"].unique()) == list(conditions.index[[3, 0]])
    assert chosen.table["value"][:2].min() > 95 and "subset “recrystallised”" in chosen.caption


def test_a_stale_model_is_marked_and_any_script_is_drawn_as_text(trained_study, tmp_path):
    sheet = trained_study.path.parent / "tests.csv"
    sheet.write_text(
        sheet.read_text(encoding="utf-8").replace("C0", "镁合金 $x$").replace("C1", "=1+1"), encoding="utf-8"
    )
    trained_study.ingest(sheet=sheet, replace=True)
    figure, _, caption = plate(trained_study, "parity")
    assert "stale" in caption and any("stale" in text.get_text() for text in figure.texts)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        for name in ("ipf_maps", "pole_figures", "grain_size", "tests"):
            assert "镁合金" in figure_bytes(plate(trained_study, name).figure, "svg", 50).decode()
            figure_bytes(plate(trained_study, name).figure, "pdf", 50)
    trained_study.export_paper(tmp_path, "xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "tables.xlsx")["conditions"] for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_robustness_finds_the_ranking_that_depends_on_the_threshold(study, tmp_path):
    """`cells` has large grains that are each four cells 7° apart, so a 5° threshold makes it the finest."""
    rows, columns = np.indices((48, 48))
    for name, side in {"cells": 8, "plain": 12, "coarse": 24}.items():
        grain = rows // side * 6 + columns // side
        orientations = Rotation.random(36, 1)
        if name == "cells":
            row, column = np.divmod(np.arange(36), 6)
            tilts = Rotation.from_rotvec(np.c_[row % 2, column % 2, 0 * row] * 7, degrees=True)
            orientations = tilts * orientations[row // 2 * 3 + column // 2]
        write_ctf(tmp_path / f"{name}.ctf", grain, orientations.as_euler("ZXZ", degrees=True), 1)
    (tmp_path / "t.csv").write_text("sample,condition\ncells,cells\nplain,plain\ncoarse,coarse\n")
    study.ingest(*tmp_path.glob("*.ctf"), sheet=tmp_path / "t.csv")
    before, thresholds = contents(study), {f"threshold {angle}°": {"threshold_deg": angle} for angle in (5, 15)}
    found = study.robustness(thresholds, ["diameter_mean_um"], out=tmp_path / "out")
    assert found.rankings["ranking"].tolist() == ["coarse > cells ≈ plain"]
    assert found.pairs.query("verdict == 'reverses'")["reversed_by"].tolist() == [["threshold 5°"]]
    assert contents(study) == before and (tmp_path / "out/robustness_values.png").exists()


def test_a_difference_within_the_scatter_of_fields_does_not_hold(practice):
    found = practice.robustness({"7°": {"threshold_deg": 7}}, ["texture_index", "diameter_area_weighted_um"])
    verdicts = found.pairs.groupby("descriptor")["verdict"].agg(set)
    assert "within scatter" in verdicts["texture_index"] and "holds" in verdicts["diameter_area_weighted_um"]
    as_set = found.hall_petch.query("variant == 'as set'")
    assert as_set["k"].tolist() == pytest.approx(practice.hall_petch()["k"].tolist())


def test_a_variant_that_gives_no_value_proves_nothing(practice):
    found = practice.robustness({"none": {"min_points": 10**6}}, ["diameter_mean_um"])
    assert "untested" in set(found.pairs["verdict"]) and not found.rankings["hold"].any() and len(found.notes) == 6
    assert len(
        practice.robustness({"3°": {"recrystallised_spread_deg": 30}}, ["kam_mean_deg"], subset="deformed").values
    )


def test_conditions_of_two_phases_are_compared_in_the_same_one(study, tmp_path):
    phases, grain = (parse_phase("Fe"), parse_phase("austenite")), made.voronoi(0, 80, 64)[0].ravel()
    for seed, (name, ferrite) in enumerate({"a": 30, "b": 70, "c": 60}.items()):
        ebsd = made.ebsd(grain.reshape(64, 64), made.voronoi(seed, 80)[1])
        ebsd = replace(ebsd, phases=phases, phase=(grain >= ferrite).astype(np.int8))
        grainkg.write_map(grainkg.reconstruct(ebsd), tmp_path / "maps" / f"{name}.ctf")
    (tmp_path / "t.csv").write_text("sample,condition\na,A\nb,B\nc,C\n")
    study.ingest(tmp_path / "maps", sheet=tmp_path / "t.csv")
    assert set(study.conditions()["texture_phase"]) == {"Ferrite"}
    assert "gamma fibre (%)" in set(plate(study, "texture_components").table["panel"])
    assert "All are of Austenite" in plate(study, "pole_figures_Austenite").caption
    study.export(tmp_path / "maps/out", formats="ang,tesr")
    assert len(list(tmp_path.glob("maps/out/*.ang"))) == 3 and not study.ingest(tmp_path / "maps").added


def test_sisters_come_first(practice):
    condition_of = {name: row["condition"] for _, row in practice.conditions().iterrows() for name in row["maps"]}
    for name, condition in condition_of.items():
        nearest = practice.similar(name, 1).iloc[0]
        assert nearest["condition"] == condition and nearest["sample"] != name and nearest["measurements"]


def test_similarity_respects_symmetry_and_tells_rd_from_td(study, tmp_path, cli):
    grain, random = made.voronoi(0, 150, 90)[0], np.random.default_rng(0)
    tilts = np.c_[random.normal(30, 5, 150) * random.choice([-1, 1], 150), random.normal(0, 5, (150, 2))]
    split = Rotation.from_rotvec(tilts, degrees=True) * Rotation.from_euler("z", random.uniform(0, 7, (150, 1)))
    equivalents = Rotation.from_quat(made.MG.operators[random.integers(12, size=150)], scalar_first=True)
    turned_over, quarter = Rotation.from_euler("x", 180, degrees=True), Rotation.from_euler("z", 90, degrees=True)
    for name, orientations in {"new": split, "same": turned_over * split * equivalents, "rd": quarter * split}.items():
        write_ctf(tmp_path / f"{name}.ctf", grain, orientations.as_euler("ZXZ", degrees=True), 1)
    study.ingest(tmp_path / "same.ctf", tmp_path / "rd.ctf")
    same, rd = cli("similar", tmp_path / "new.ctf", "--study", study.path, "--json").json
    assert (same["sample"], rd["sample"]) == ("same", "rd") and same["distance"] < 0.03
    assert rd["texture_distance"] > 1 and rd["size_distance"] < 0.03


@pytest.mark.neo4j
def test_the_graph_has_the_components_the_point_measures_and_the_same_neighbours(graph_study):
    asked, expected = graph_study.query("similar", {"sample": "c1_0"}), graph_study.similar("c1_0")
    assert asked["sample"].tolist() == expected["sample"].tolist()
    assert asked["distance"].tolist() == pytest.approx(expected["distance"].tolist())
    shares = graph_study.query("texture_components").query("component == 'c along TD'").set_index("condition")["share"]
    pooled = graph_study.conditions().set_index("condition")["component_c_along_td_share"]
    assert len(shares) and shares.to_dict() == pytest.approx(pooled[shares.index].to_dict())
    graph_study.configure(grainkg.Recipe(components={"mine": "<0001> || ND within 90"}))
    counts = graph_study.query(
        "MATCH (g {study: $study})-->(:TextureComponent {name: 'mine'}) RETURN count(g.kam_deg) AS n"
    )
    assert counts["n"][0] == graph_study.status()["grains"]


def test_a_new_component_reaches_explanations_and_leaves_the_model_in_date(trained_study):
    model = trained_study.train("yield_MPa", model="ridge", baselines="none")
    trained_study.configure(grainkg.Recipe(components={"mine": "<0001> || ND within 60"}))
    explained = model.explain(samples=["c0_0"])[0]
    assert "mine" in set(explained.by_component["texture_component"]) and model.out_of_date is None
    assert explained.by_component["contribution"].sum() == pytest.approx(explained.value - explained.reference)
