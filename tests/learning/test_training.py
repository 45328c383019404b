import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import grainkg
from grainkg import GrainKGError
from grainkg_learning.evaluation.intervals import Interval
from grainkg_learning.evaluation.selection import choose
from grainkg_learning.models.registry import GRAIN_BASELINES
from tests import made


def edit_sheet(lab, change):
    change(pd.read_csv(lab.sheet)).to_csv(lab.sheet, index=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    lab = made.lab(folder, conditions=12, maps=3)
    study = grainkg.Study.create(folder / "study", "off", recipe=grainkg.Recipe(threshold_deg=15, size_class_um=6))
    study.ingest(lab.maps, sheet=lab.sheet)
    return study, study.train("Yield_MPa", "elongation_pct")


def test_it_learns_hall_petch_and_scores_as_scikit_learn_does(trained):
    _, model = trained
    rows = model.held_out.query("target == 'Yield_MPa'")
    scores = model.scores.set_index(["target", "model"]).loc["Yield_MPa"]
    for name, metric in {
        "r2": metrics.r2_score,
        "mse": metrics.mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "explained_variance": metrics.explained_variance_score,
    }.items():
        assert scores.loc["auto", name] == pytest.approx(metric(rows["measured"], rows["value"]))
    mean_of_others = [rows.loc[rows["fold"] != fold, "measured"].mean() for fold in rows["fold"]]
    assert scores.loc["mean", "mae"] == pytest.approx(metrics.mean_absolute_error(rows["measured"], mean_of_others))
    assert scores.loc["auto", "mae"] < 0.7 * scores.loc["mean", "mae"]


def test_a_saved_model_predicts_in_physical_units_by_its_own_recipe(trained, tmp_path):
    study, model = trained
    assert {path.suffix for path in model.path.iterdir()} == {".json", ".safetensors", ".parquet"}
    path = made.map_file(tmp_path / "new.ctf", seed=777, step=2.0)
    before = model.predict(path)
    assert before["value"][0] == pytest.approx(60 + 100 / 2**0.5, rel=0.12)
    assert before["low"][0] < before["value"][0] < before["high"][0]
    settings = study.path / "grainkg.toml"
    settings.write_text(settings.read_text().replace("size_class_um = 6.0", "size_class_um = 1.0"))
    pd.testing.assert_frame_equal(grainkg.Study(study.path).model().predict(path), before)


def test_a_sample_unlike_the_training_data_is_flagged_or_refused(trained, tmp_path):
    _, model = trained
    coarse, cubic = made.map_file(tmp_path / "coarse.ctf", step=20), made.map_file(tmp_path / "cubic.ang")
    cubic.write_text(cubic.read_text().replace("Symmetry 62", "Symmetry 43").replace("LatticeConstants", "Info"))
    table = model.predict(coarse, cubic)
    assert set(table["sample"]) == {"coarse"}
    assert "diameter" in table["outside"][0]
    assert "knows only 6/mmm" in table.attrs["failed"][0]


@pytest.mark.parametrize("dropped", [[], ["condition"], ["condition", "anneal temperature (°C)"]])
def test_maps_of_one_condition_are_held_out_together(study, lab, dropped):
    edit_sheet(lab, lambda rows: rows.drop(columns=dropped).assign(map_quality=range(6)))
    study.ingest(lab.maps, sheet=lab.sheet)
    model = study.train("elongation_pct", baselines="none")
    assert model.card.conditions == 3
    assert model.held_out.groupby("fold")["sample"].agg(lambda names: names.str[:2].nunique()).tolist() == [1, 1, 1]
    assert model.predict()["low"].isna().all()


@pytest.mark.parametrize("name", ["auto", "hggat-sym", "hggat", "boosted-trees"])
def test_a_held_out_label_cannot_reach_its_own_prediction(study, tmp_path, name):
    lab, options = made.lab(tmp_path, conditions=5), {"model": name, "epochs": 5, "ensemble": 1, "device": "cpu"}
    options["baselines"] = "none"
    study.ingest(lab.maps, sheet=lab.sheet)
    first = study.train("elongation_pct", **options).held_out
    edit_sheet(lab, lambda rows: rows.assign(elongation_pct=rows["elongation_pct"].mask(rows["condition"] == "C1", 90)))
    study.ingest(sheet=lab.sheet)
    second = study.train("elongation_pct", **options).held_out
    assert (first["value"] == second["value"]).tolist() == first["sample"].str.startswith("c1").tolist()


def test_a_result_given_once_serves_all_maps_of_its_condition(study, lab):
    edit_sheet(lab, lambda rows: rows.assign(yield_MPa=rows["yield_MPa"].where(rows.index % 2 == 0)))
    study.ingest(lab.maps, sheet=lab.sheet)
    assert study.train("yield_MPa", baselines="none").held_out["measured"].tolist() == [
        189.1,
        189.1,
        129,
        129,
        112.7,
        112.7,
    ]


def test_split_and_group(study, tmp_path):
    lab = made.lab(tmp_path, conditions=6)
    edit_sheet(lab, lambda rows: rows.assign(part=["Train"] * 7 + ["seen"] + ["unseen"] * 4))
    study.ingest(lab.maps, sheet=lab.sheet)
    model = study.train("yield_MPa", split="part", model="ggat", epochs=1)
    assert model.scores[["model", "split", "n"]].to_numpy().tolist() == [
        [name, *test] for test in (["seen", 1], ["unseen", 4]) for name in ("ggat", *GRAIN_BASELINES)
    ]
    assert len(model.card.samples) == 7
    assert "1 condition both in training and in a test set" in model.card.notes[0]
    assert "cuts through 6 conditions" in study.train("yield_MPa", group="sample", baselines="none").card.notes[0]


def test_test_directions_are_inputs_and_named_inputs_are_asked_for(study, lab, tmp_path):
    def in_two_directions(rows):
        return pd.concat([rows.assign(direction="RD"), rows.assign(direction="TD", yield_MPa=rows["yield_MPa"] + 200)])

    edit_sheet(lab, in_two_directions)
    study.ingest(lab.maps, sheet=lab.sheet)
    path = made.map_file(tmp_path / "new.ctf")
    along = study.train("yield_MPa").predict(path).set_index("direction")["value"]
    assert along["TD"] - along["RD"] == pytest.approx(200, abs=60)
    model = study.train("yield_MPa", inputs=["Zn"], baselines="none")
    with pytest.raises(GrainKGError, match="needs 'Zn' for new"):
        model.predict(path)
    (tmp_path / "new.csv").write_text("file,Zn (wt%),direction\nnew.ctf,9,td\n")
    (outside,) = model.predict(path, sheet=tmp_path / "new.csv")["outside"]
    assert "Zn is 9" in outside


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("strength", {}, "no column strength. The sheet has: sample.*The grains have"),
        ("alloy", {}, "not a column of numbers"),
        ("yield_MPa", {"inputs": ["yield_MPa"]}, "both a target and an input"),
        ("yield_MPa", {"group": "alloy"}, "2 independent groups"),
        ("yield_MPa", {"split": "alloy"}, "must mark some rows `train`"),
        ("yield_MPa", {"model": "best"}, "no model 'best'"),
        ("yield_MPa", {"select": "MATCH (s) RETURN s"}, "graph is off"),
    ],
)
def test_a_mistake_in_training_is_named(study, lab, target, options, cause):
    study.ingest(lab.maps, sheet=lab.sheet)
    with pytest.raises(GrainKGError, match=cause):
        study.train(target, **options)
    assert study.status()["models"] == 0


def test_a_newer_or_damaged_model_is_refused(study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    model = study.train("yield_MPa", baselines="none")
    (model.path / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(GrainKGError, match="damaged"):
        model.predict()
    (model.path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(GrainKGError, match="format 99"):
        study.model().predict()


def test_intervals_need_nine_conditions_and_then_cover_nine_in_ten():
    random = np.random.default_rng(0)
    assert Interval.of(random.normal(size=80), np.zeros(80), np.arange(80) % 8).half_width is None
    for draw, centre in ((random.normal, 0.0), (random.lognormal, 1.0)):
        ends = [Interval.of(draw(size=9), np.full(9, centre), np.arange(9)).around(centre) for _ in range(1500)]
        (low, high), fresh = np.concatenate(ends, axis=1), draw(size=1500)
        assert np.mean((low <= fresh) & (fresh <= high)) == pytest.approx(0.9, abs=0.025)


def test_six_conditions_get_a_simple_model_and_are_told_so(cli, study, tmp_path):
    lab = made.lab(tmp_path, conditions=6, maps=3)
    edit_sheet(lab, lambda rows: rows.assign(noise=np.repeat([5, 9, 4, 8, 3, 7], 3)))
    study.ingest(lab.maps, sheet=lab.sheet)
    told = cli("train", "--target", "yield_MPa", "--inputs", "none", "--study", study.path).out
    assert all(words in told for words in ("hall-petch on 18 samples of 6 independent", "simple models", "takes nine"))
    assert "nothing beats the mean" in " ".join(study.train("noise", inputs="none").card.notes)


def test_with_few_conditions_a_slight_lead_does_not_beat_a_simpler_model():
    lead = np.tile([0.5, -0.4], 20)
    for count, expected in ((6, "simple"), (40, "flexible")):
        measured = np.arange(count) * 1.0
        predictions = {"simple": measured + 1, "flexible": measured + 1 - lead[:count]}
        assert choose(predictions, measured, np.arange(count)) == expected


def test_composition_and_processing_are_inputs_and_their_absence_is_flagged(study, tmp_path):
    lab = made.lab(tmp_path, conditions=12, maps=1)
    edit_sheet(lab, lambda rows: rows.assign(yield_MPa=100 + 80 * rows["Zn (wt%)"] + rows.index / 10))
    study.ingest(lab.maps, sheet=lab.sheet)
    model, path = study.train("yield_MPa", model="ridge"), made.map_file(tmp_path / "new.ctf", seed=3, step=2)
    assert [spec.name for spec in model.card.inputs] == ["Mg", "Zn", "anneal_temperature_C"]
    assert "no sheet gives its Mg, Zn" in model.predict(path)["outside"][0]
    (tmp_path / "new.csv").write_text("file,Mg,Zn,annealing temp (K)\nnew.ctf,Bal.,2,773.15\n")
    (row,) = model.predict(path, sheet=tmp_path / "new.csv").to_dict("records")
    assert (row["anneal_temperature_C"], row["value"]) == (500, pytest.approx(260, abs=15))


def test_results_that_agree_by_chance_do_not_join_different_treatments(study, tmp_path):
    lab = made.lab(tmp_path, conditions=6, maps=1)
    edit_sheet(lab, lambda rows: rows.drop(columns="condition").assign(elongation_pct=[12, 12, 12, 14, 14, 12]))
    study.ingest(lab.maps, sheet=lab.sheet)
    assert study.train("yield_MPa", "elongation_pct").card.conditions == 6


@pytest.mark.parametrize("name", GRAIN_BASELINES)
def test_a_saved_baseline_predicts_what_it_was_scored_on(study, tmp_path, name):
    lab = made.lab(tmp_path, conditions=5, maps=1)
    edit_sheet(lab, lambda rows: rows.assign(part=["train"] * 4 + ["test"]))
    study.ingest(lab.maps, sheet=lab.sheet)
    model = study.train("yield_MPa", model=name, split="part", baselines="none")
    assert model.predict(samples="C4_0")["value"].item() == pytest.approx(model.held_out["value"].iloc[-1])


def test_an_interval_widens_for_a_texture_far_from_training(trained, tmp_path):
    grain, euler = made.voronoi(0)
    made.write_ctf(tmp_path / "sharp.ctf", grain, euler * [0, 0, 1], 2.0)
    rows = trained[1].predict(tmp_path / "sharp.ctf", made.map_file(tmp_path / "usual.ctf", 0, 2.0))
    width = rows.assign(width=rows["high"] / rows["low"]).query("target == 'elongation_pct'").set_index("sample")
    assert width["width"]["sharp"] > width["width"]["usual"]
