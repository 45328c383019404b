"""A simulated lab with its own workbook, from `ingest` to `predict`."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import grainkg
from grainkg import GrainKGError
from grainkg.demo.lab import write_lab
from grainkg_kg.grains.pooling import pooled_descriptors
from grainkg_kg.study.hall_petch import hall_petch_fit
from tests import made

pytestmark = pytest.mark.neo4j

YIELD, ZE10 = "Rp0.2 (MPa)", "ZE10 350 °C 1 h"


@pytest.fixture(scope="module")
def lab(server, tmp_path_factory):
    write_lab(folder := tmp_path_factory.mktemp("lab"), fields=3)
    tensile = pd.read_excel(folder / "tests.xlsx", header=2)
    tensile[["Alloy", "Anneal", "Direction"]] = tensile[["Alloy", "Anneal", "Direction"]].ffill()
    tensile["condition"] = tensile["Alloy"] + " " + tensile["Anneal"].str[:3] + " °C 1 h"
    tensile["direction"] = tensile["Direction"].map({"0°": "RD", "45°": "45", "90°": "TD"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEO4J_PASSWORD", server.password)
        study = grainkg.Study.create(folder / "study", server.address, simulated=True)
        assert not study.ingest(folder / "maps", sheet=folder / "tests.xlsx").failed
        means = (
            tensile[tensile["Comment"].isna()].groupby(["condition", "direction"])[YIELD].agg(["mean", "std", "count"])
        )
        yield SimpleNamespace(folder=folder, study=study, tensile=tensile, means=means)


@pytest.fixture
def copy(lab, tmp_path):
    """The same study with no graph, to be changed."""
    study = grainkg.Study(shutil.copytree(lab.study.path, tmp_path / "copy"))
    study.graph.use("off")
    return study


def test_each_condition_has_its_maps_and_the_mean_of_each_test(lab, cli):
    rows = cli("conditions", "--json", "--study", lab.study.path).json
    assert [row["samples"] for row in rows] == [3] * 6
    results = pd.DataFrame(result | {"condition": row["condition"]} for row in rows for result in row["measurements"])
    yields = results[results["property"] == YIELD].set_index(["condition", "direction"]).sort_index()
    np.testing.assert_allclose(yields[["mean", "sd", "n"]], lab.means)
    assert results.query("property == 'IE (mm)'")["n"].tolist() == [3] * 6
    assert [row["disagreeing"] for row in rows] == [{}] * 6
    printed = cli("conditions", "--study", lab.study.path, "--out", lab.folder / "out").out
    assert all(words in printed for words in ("(2, 1 excluded)", "Hall-Petch", "simulated"))
    assert len(pd.read_csv(lab.folder / "out" / "measurements.csv")) == 54 * 4 + 18


def test_the_descriptors_are_of_the_pooled_grains(lab):
    row = lab.study.conditions().set_index("condition").loc[ZE10]
    grains = pd.concat(lab.study.microstructure(name).grains for name in row["maps"])
    assert row["diameter_area_weighted_um"] == pytest.approx(
        np.average(grains["diameter_um"], weights=grains["area_um2"])
    )
    assert row["diameter_median_um"] == pytest.approx(grains["diameter_um"].median())
    tilts = lab.study.samples().loc[row["maps"], "basal_tilt_mean_deg"]
    assert row["basal_tilt_mean_deg_ci95"] == pytest.approx(
        stats.t.interval(0.95, 2, tilts.mean(), tilts.sem()), rel=0.002
    )


def test_fields_from_two_vendors_pool_as_one_phase():
    first = made.microstructure(0)
    renamed = first.grain_columns | {"phase": np.full(len(first.grains), "Magnesium", object)}
    header = first.header() | {"phases": [first.header()["phases"][0] | {"name": "Magnesium"}]}
    pooled = pooled_descriptors([first, grainkg.Microstructure.from_header(header, renamed, first.boundary_columns)])
    assert (pooled["phase_shares"], pooled["texture_grains"]) == ([pytest.approx(1)], 2 * len(first.grains))


def test_the_graph_has_every_test_and_the_same_results(lab):
    tests = lab.study.query(
        "MATCH (c:Condition {study: $study})-[:MEASURED]->(m:Measurement {property: $name}) "
        "RETURN m.value AS value, m.replicate AS replicate, m.excluded AS excluded, m.comment AS comment, "
        "c.comment AS of_condition, m.mode AS mode ORDER BY m.line",
        {"name": YIELD},
    )
    assert tests[["value", "replicate"]].to_numpy().tolist() == lab.tensile[[YIELD, "Specimen"]].to_numpy().tolist()
    assert tests[tests["excluded"]]["comment"].tolist() == ["broke at grip, exclude"]
    assert (tests["of_condition"].isna().all(), set(tests["mode"])) == (True, {"tension"})
    answer = lab.study.query("hall_petch").set_index(["condition", "direction"]).sort_index()
    np.testing.assert_allclose(answer[["value", "sd", "n"]], lab.means)
    pooled = lab.study.conditions().set_index("condition")["diameter_area_weighted_um"]
    assert answer["grain_size_um"].tolist() == pooled[answer.index.get_level_values(0)].tolist()
    assert answer["value"].tolist() == pytest.approx(
        (answer["sigma0"] + answer["k"] * answer["inverse_root_diameter"]).tolist()
    )
    assert lab.study.query("weak_textures", {"under_mrd": 99})["n"].tolist() == [3] * 6


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("element_effect", {"element": "Zinc"}, "no element 'Zinc'. It has: Al, Zn, Mn, Ce, Ca, Mg"),
        ("element_effect", {"element": "Gd"}, "no element 'Gd'"),
        ("best_conditions", {"property": "hardness"}, r"It has: Rp0.2 \(MPa\), UTS"),
        ("weak_textures", {"property": "Alloy"}, "no measured property 'Alloy'"),
        ("grain_neighbours", {"sample": "AZ31"}, "no sample 'AZ31'. It has: AZ31_350C"),
        ("grain_neighbours", {"grain": 99_999}, "has no grain 99999"),
        ("soft_beside_hard", {"family": "base"}, "It has: basal, prismatic"),
        ("orientations_by_anneal", {"by": "heat"}, "anneal_temperature_C"),
        ("largest_grains", {"limit": "ten"}, "takes a number"),
    ],
)
def test_a_parameter_that_names_nothing_gets_the_list(lab, name, parameters, words):
    with pytest.raises(GrainKGError, match=words):
        lab.study.query(name, parameters)


def test_an_unknown_property_is_passed_on_and_rows_can_be_written(lab, cli, tmp_path):
    text = "MATCH (c:Condition {study: $study}) RETURN c.name AS name, c.grian_size AS size"
    assert "grian_size" in cli("query", text, "--out", tmp_path / "rows.csv", "--study", lab.study.path).err
    assert ZE10 in pd.read_csv(tmp_path / "rows.csv")["name"].tolist()
    assert lab.study.query(text.replace("grian_size", "grains")).attrs["notices"] == []


def test_training_uses_every_map_and_predictions_are_of_conditions(lab, cli):
    trained = cli("train", "--target", "yield_MPa", "--model", "ridge", "--json", "--study", lab.study.path).json
    assert (trained["samples"], trained["conditions"]) == (list(lab.study.samples().index), 6)
    model, condition = lab.study.model(), lab.study.query("samples").set_index("sample")["condition"]
    held_out = model.held_out.assign(condition=lambda rows: rows["sample"].map(condition))
    assert held_out["measured"].tolist() == pytest.approx(
        held_out.join(lab.means, ["condition", "direction"])["mean"].tolist()
    )
    predicted = model.predict()
    assert len(predicted) == len(predicted.drop_duplicates(["sample", "direction"])) == 18 * 3
    assert predicted["value"].tolist() == pytest.approx(
        predicted.groupby(["condition", "direction"])["map_value"].transform("mean").tolist()
    )
    assert cli("predict", "--study", lab.study.path).out.count(ZE10) == 3
    from_files = model.predict(lab.folder / "maps", sheet=lab.folder / "tests.xlsx")
    assert sorted(from_files["value"]) == pytest.approx(sorted(predicted["value"]))


@pytest.mark.parametrize(
    ("targets", "options", "rows"), [(["IE"], {}, 18), (["IE", "yield"], {}, 108), (["yield"], {"model": "table"}, 18)]
)
def test_other_targets_and_kinds_of_model(copy, targets, options, rows):
    model = copy.train(*targets, **{"model": "hall-petch"} | options)
    assert (model.card["conditions"], len(model.held_out), len(model.predict())) == (6, rows, rows)


@pytest.mark.parametrize("returned", ["c", "c.name", "c.name AS condition, c.grains AS grains"])
def test_a_query_that_returns_conditions_selects_all_their_maps(lab, returned):
    text = f"MATCH (c:Condition {{study: $study, anneal_temperature_C: 350}}) RETURN {returned}"
    assert list(lab.study.microstructures(text)) == [name for name in lab.study.samples().index if "350" in name]


def test_a_selection_is_resolved_once_and_recorded(lab):
    text = "MATCH (s:Sample {study: $study}) RETURN s ORDER BY rand() LIMIT 14"
    card = lab.study.train("IE", model="mean", select=text).card
    assert list(card["samples"]) == list(card["selection"])
    assert list(lab.study.train("IE", model="mean", select=text, samples=card["selection"]).card["samples"]) == list(
        card["samples"]
    )


def test_a_field_mounted_another_way_is_flagged(copy, tmp_path):
    (tmp_path / "axes.csv").write_text("file,map_axes\nAZ31_350C_1h Site 2,RD ND\nZE10_450C_1h Site 1,TD -RD\n")
    (warning,) = [text for text in copy.ingest(sheet=tmp_path / "axes.csv").warnings if "disagrees" in text]
    flagged = [name for names in copy.conditions()["disagreeing"] for name in names]
    assert flagged == ["AZ31_350C_1h Site 2", "ZE10_450C_1h Site 1"]
    assert all(name in warning for name in flagged)
    (tmp_path / "axes.csv").write_text(
        "file,map_axes,note\nAZ31_350C_1h Site 2,RD ND,exclude\nZE10_450C_1h Site 1,RD TD,\n"
    )
    copy.ingest(sheet=tmp_path / "axes.csv")
    assert copy.conditions()["samples"].tolist() == [2, 3, 3, 3, 3, 3]
    assert copy.train("IE", model="mean").card["left_out"] == {"AZ31_350C_1h Site 2": "it is marked to be excluded"}


def test_a_copy_of_a_map_is_no_further_evidence(lab, copy, tmp_path):
    before = copy.conditions()
    for name in ("again", "elsewhere"):
        shutil.copy(lab.folder / "maps" / "ZE10_350C_1h Site 1.ctf", tmp_path / f"{name}.ctf")
    (tmp_path / "more.csv").write_text(
        "file,Alloy,Anneal,IE (mm)\nagain,ZE10,350°C/1h,\nelsewhere,ZE10,400°C/1h,7\n", "utf-8"
    )
    report = copy.ingest(*tmp_path.glob("*.ctf"), sheet=tmp_path / "more.csv")
    assert sum("a copy of" in text for text in report.warnings) == 2
    pd.testing.assert_frame_equal(
        *(table.filter(regex="^samples|^grains$|^diameter")[:6] for table in (before, copy.conditions()))
    )
    model = copy.train("IE", model="mean")
    assert (model.card["conditions"], len(model.card["samples"])) == (6, 19)


@pytest.mark.parametrize("name", ["hall_petch", "best_conditions", "element_effect", "weak_textures", "anisotropy"])
def test_no_query_averages_unlike_tests(address, tmp_path, name):
    table = pd.read_csv((Path(__file__).parents[1] / "cases") / "hot_tests.csv").assign(
        **{"texture (mrd)": 4.5, "mode": "tension"}
    )
    pd.concat([table, table[:1].assign(mode="compression", yield_MPa=100)]).to_csv(tmp_path / "s.csv", index=False)
    study = grainkg.Study.create(tmp_path / "study", address)
    study.ingest(sheet=tmp_path / "s.csv")
    answer = study.query(name, {"property": "Yield (MPa)"}).query("condition == 'A'")
    if name == "anisotropy":
        assert answer[["test", "lowest", "highest"]].to_numpy().tolist() == [["tension, 25 °C", 220, 230]]
    else:
        expected = {"tension, 25 °C": 220, "tension, 250 °C": 60, "compression, 25 °C": 100}
        assert answer.query("direction == 'RD'").set_index("test")["value"].to_dict() == expected


def test_the_graph_keeps_a_curve_and_an_unknown_amount(address, tmp_path):
    (tmp_path / "s.csv").write_text("alloy,Mg,Zn,Ca,YS (MPa)\nA,bal,#N/A,1,150\nB,bal,,1,140\nC,bal,2,,130\n")
    study = grainkg.Study.create(tmp_path / "study", address)
    study.ingest(sheet=[tmp_path / "s.csv", (Path(__file__).parents[1] / "cases") / "raw_curve.csv"])
    np.testing.assert_array_equal(study.query("element_effect").sort_values("alloy")["amount_pct"], [np.nan, 0, 2])
    (points,) = study.query(
        "MATCH (m:Measurement {study: $study}) WHERE m.strain IS NOT NULL RETURN m.stress_MPa AS s"
    )["s"]
    assert (len(points), points[-1]) == (60, 203.1)


@pytest.mark.parametrize("conditions", [2, 5])
def test_hall_petch_intervals_cover_the_truth(conditions):
    random, diameter, covered = np.random.default_rng(0), np.geomspace(5, 30, conditions), []
    for _ in range(400):
        tests = random.normal(60 + 250 / np.sqrt(diameter), 4, (3, conditions))
        points = {"mean": tests.mean(0), "sd": tests.std(0, ddof=1), "n": 3, "diameter_error_um": 0.0}
        fit = hall_petch_fit(pd.DataFrame(points).assign(diameter_um=diameter))
        covered.append([low < truth < high for truth, (low, high) in ((60, fit["sigma0_ci95"]), (250, fit["k_ci95"]))])
    # With more than two conditions it is the wider of two intervals, which errs on the safe side.
    assert np.mean(covered, axis=0) == pytest.approx(0.95 if conditions == 2 else 0.975, abs=0.02)
