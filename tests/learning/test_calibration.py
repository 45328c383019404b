"""Crystal plasticity as a model, on a simulated lab whose strengths are known and whose hardening law is not ours."""

import numpy as np
import pandas as pd
import pytest

import grainkg
from benchmarks.practice_labs import write_lab
from grainkg import GrainKGError
from grainkg_learning.data.mechanical import mechanical_results
from grainkg_learning.models.regression.fits import best_line
from tests import sheets


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    write_lab(folder := tmp_path_factory.mktemp("practice"), seed=1)
    return folder


def study_of(practice, folder, change=lambda tests: tests, graph="off"):
    tests = change(pd.read_csv(practice / "tested.csv"))
    tests.to_csv(folder / "tests.csv", index=False)
    study = grainkg.Study.create(folder / "study", graph, simulated=True)
    maps = [practice / "tested" / f"{name}.ang" for name in tests["sample"].unique()]
    assert not study.ingest(*maps, sheet=folder / "tests.csv").failed
    return study


def truth_of(practice):
    return pd.read_csv(practice / "truth.csv").replace({"direction": {0: "RD", 45: "45", 90: "TD"}})


@pytest.fixture(scope="module")
def calibrated(practice, tmp_path_factory):
    study = study_of(practice, tmp_path_factory.mktemp("calibrated"))
    return study, study.train("yield_MPa", "r_value", baselines="none")


def test_six_conditions_predict_other_anneals_within_their_intervals(practice, calibrated):
    model = calibrated[1]
    assert model.card.name == "physics"
    predicted = model.predict(practice / "others", sheet=practice / "others.csv")
    rows = predicted.drop_duplicates(["condition", "direction", "target"]).merge(
        truth_of(practice), on=["condition", "direction"]
    )
    yields, r_values = (rows[rows["target"] == target] for target in ("yield_MPa", "r_value"))
    assert len(yields) == len(r_values) == 27
    assert (yields["value"] / yields["true_yield_MPa"] - 1).abs().mean() < 0.035
    assert (r_values["value"] / r_values["true_r_value"] - 1).abs().median() < 0.12
    assert yields["true_yield_MPa"].between(yields["low"], yields["high"]).mean() > 0.8
    assert (yields["high"] / yields["low"]).max() < 1.12 / 0.88


def test_it_recovers_the_strengths_that_tension_can_show_and_names_a_test_for_another(practice, calibrated):
    strengths = calibrated[1].strengths.set_index(["family", "alloy"])
    truth = truth_of(practice).query("part == 'tested'").groupby("alloy")["prismatic"].mean()
    # The truth has another rate sensitivity, which shifts all its strengths alike.
    ratios = strengths.loc["prismatic", "crss_MPa"] / truth
    assert ratios.between(0.8, 1.25).all()
    assert ratios.max() / ratios.min() < 1.2 < truth.max() / truth.min()
    assert strengths.loc["prismatic", "fixed"].all()
    twin = strengths.loc["twin_1012"]
    assert not twin["fixed"].any()
    assert twin["best_test"].str.contains("compression|ND").all()


def test_simulate_uses_the_strengths_and_gives_what_predict_does(calibrated):
    study, model = calibrated
    samples = ["B0_0", "B0_1", "B0_2"]
    predicted = model.predict(samples=samples).query("target == 'yield_MPa' and direction == 'RD'")["value"].iloc[0]
    assert study.simulate(samples=samples).tables()["conditions"]["yield_MPa"][0] == pytest.approx(predicted, rel=0.04)


def test_an_explanation_adds_up_and_the_methods_name_only_what_was_used(calibrated, tmp_path):
    study, model = calibrated
    why = model.explain(samples=["A0_0"])[0]
    assert why.reference + why.grains["contribution"].sum() == pytest.approx(
        model.predict(samples=["A0_0"])["value"][0]
    )
    assert "Hall-Petch term" in study.report(tmp_path / "report.html", samples=["A0_0"]).read_text(encoding="utf-8")


def test_a_held_out_result_barely_moves_its_own_prediction(practice, calibrated, tmp_path):
    """The folds share the strengths at which the slopes were simulated, and nothing else."""

    def raised(tests):
        return tests.assign(yield_MPa=tests["yield_MPa"] * np.where(tests["condition"] == "A1", 1.2, 1))

    second = study_of(practice, tmp_path, raised).train("yield_MPa", model="physics", baselines="none").held_out
    both = calibrated[1].held_out.merge(second, on=["sample", "direction", "target"])
    moved = (both["value_y"] / both["value_x"] - 1).abs().groupby(both["sample"].str[:2]).mean()
    assert moved["A1"] < 0.005 < 0.05 < moved["A0"], moved


def test_a_negative_yield_in_compression_counts_by_its_size(practice, tmp_path):
    def compressed(tests):
        pulled = tests.query("sample == 'A0_0' and direction == 0").assign(mode="tension")
        return pd.concat([pulled, pulled.assign(mode="compression", yield_MPa=-85, r_value=np.nan)])

    model = study_of(practice, tmp_path, compressed).train("yield_MPa")
    assert model.held_out["measured"].min() == 85
    assert model.predict()["value"].min() == pytest.approx(85, rel=0.05)


def test_one_condition_in_one_direction_predicts_the_others(practice, tmp_path, address, cli):
    study = study_of(practice, tmp_path, lambda tests: tests.query("condition == 'A0' and direction == 0"), address)
    model = study.train("yield_MPa")
    assert model.card.name == "physics"
    assert model.card.doubts
    rows = cli("predict", "--study", study.path, "--load", "45", "--load", "TD", "--json").json
    rows = pd.DataFrame(rows).drop_duplicates("direction").merge(truth_of(practice), on=["condition", "direction"])
    assert len(rows) == 2
    assert rows["true_yield_MPa"].between(rows["low"], rows["high"]).all()
    assert (rows["high"] / rows["low"]).max() < 2
    in_graph = study.query("strengths").set_index("family")["crss_MPa"]
    assert in_graph.to_dict() == pytest.approx(model.strengths.set_index("family")["crss_MPa"].to_dict(), rel=1e-3)


def test_auto_falls_back_where_cold_work_sets_the_strength(practice, tmp_path):
    def rolled(tests):
        reduction = tests["condition"].map({"A0": 0, "A1": 40, "B0": 30, "B1": 5, "C0": 10, "C1": 50})
        return tests.assign(**{"rolling reduction (%)": reduction, "yield_MPa": 150 + 5 * reduction}).drop(
            columns="r_value"
        )

    study = study_of(practice, tmp_path, lambda tests: rolled(tests[tests["sample"].str.endswith("_0")]))
    model = study.train("yield_MPa", baselines="none")
    assert model.card.name != "physics"
    assert "does not fit" in " ".join(model.card.notes)
    with pytest.raises(GrainKGError, match="no calibrated strengths"):
        study.calibrated_model()


def test_the_newest_model_of_each_target_answers(practice, tmp_path, cli):
    study = study_of(practice, tmp_path, lambda tests: tests[tests["sample"].str.endswith("_0")])
    for target in ("yield_MPa", "r_value"):
        study.train(target, model="mean", baselines="none")
    assert {row["target"] for row in cli("predict", "--study", study.path, "--json").json} == {"yield_MPa", "r_value"}
    asked = cli("predict", "--study", study.path, "--target", "YIELD_MPa", "--json").json
    assert {row["target"] for row in asked} == {"yield_MPa"}
    assert "r_value" in cli("predict", "--study", study.path, "--target", "hardness").err


def test_hot_tests_stay_out_of_a_calibration_and_blank_settings_stay_in(tmp_path):
    text = """condition,direction,mode,test temperature (°C),strain rate (/s),yield_MPa
    A,RD,tension,20,0.001,150
    A,RD,tension,20,0.001,152
    A,TD,tension,250,0.001,60
    A,45,tension,20,1000,260
    A,RD,compression,,,80
    """
    results = mechanical_results(sheets.read_text(tmp_path, text), "RD", [0, 1])
    assert dict(zip(results["load"], results["value"], strict=True)) == {"RD": 151, "RD compression": 80}


def test_a_later_descriptor_must_be_clearly_better():
    y, noise = np.arange(6.0), np.array([1, -1, 1, -1, 1, -1])
    for scatter, chosen in ((0.27, 0), (0.1, 1)):
        line = best_line(2, np.c_[y + 0.3 * noise, y + scatter * noise], y, np.arange(6), 0)
        assert np.flatnonzero(line.weights).tolist() == [chosen]
