"""The pages that learn and predict, through Streamlit's AppTest."""

import numpy as np
import pandas as pd
import pytest

import grainkg
from grainkg.demo.formability import simulated_table
from grainkg.report import sections
from grainkg_dashboard.services import jobs
from grainkg_dashboard.services.assessment import assess, input_labels
from tests import made
from tests.dashboard.pages import as_uploads, by_label, go_to, press, rerun, run_job, text_of, wait_for


def test_training_runs_apart_from_the_page_and_survives_a_reload(open_page, study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    app = open_page(study, "models")
    by_label(app.selectbox, "Kind of model").select("ridge")
    press(app, "Start training")
    assert "under way already" in text_of(press(app, "Start training").error)
    assert "ou stopped it" in text_of(press(app, "Stop").error) and not study.status()["models"]

    press(app, "Start training")
    app = open_page(study, "models")
    assert "Training for Yield" in text_of(app.markdown) and wait_for(study, "train").outcome == {"version": 1}
    league = rerun(app).dataframe[0].value
    assert league["mae"].tolist() == sorted(study.model().scores["mae"]) and "mean" in set(league["model"])

    study.train("yield_MPa", model="mean")
    press(go_to(app, "models", models="Versions"), "Delete it")
    assert study.models.table()["version"].tolist() == [2]


def test_a_job_that_dies_says_so(study):
    jobs.start(study.path, "train", "Training", {"targets": ["yield_MPa"]})
    jobs._process(study.path / ".jobs" / "train").kill()
    assert "ended early" in wait_for(study, "train").error


def test_a_new_map_is_predicted_flagged_and_explained(open_page, trained, tmp_path):
    twin, coarse = made.map_file(tmp_path / "again.ctf", 40, 1.93), made.map_file(tmp_path / "coarse.ctf", 7, 30.0)
    inputs = {"Zn": 1, "Mg": 99, "anneal_temperature_C": 450}
    expected, app = trained.model().predict(twin, sheet=inputs).iloc[0], open_page(trained, "predict")
    by_label(app.selectbox, "Start from").select("C4")
    app.file_uploader[0].set_value(as_uploads(twin))
    press(rerun(app), "Predict")
    assert float(by_label(app.metric, "Yield").value) == pytest.approx(expected["value"], rel=1e-3)
    assert f"{expected['low']:.4g} to {expected['high']:.4g}" in text_of(app.text)
    assert app.dataframe[0].value["sample"][0] == "c4_0" and "Out of range" not in text_of(app.warning)

    press(app, "Clear").file_uploader[0].set_value(as_uploads(coarse))
    assert "Out of range" in text_of(press(rerun(app), "Predict").warning)
    value = by_label(app.metric, "Yield").value
    assert by_label(press(app, "Explain this").metric, "Prediction").value == value and len(app.image) == 2
    assert "coarse" not in trained.samples().index


def test_a_typed_alloy_is_predicted_and_explained_by_shap(open_page, alloys):
    app = open_page(alloys, "predict")
    for label, value in {"Zn": 1.5, "Ca": 0.2, "Anneal time": 2.0}.items():
        by_label(app.number_input, label).set_value(value)
    typed = {"Zn": 1.5, "Ca": 0.2, "anneal_time_h": 2.0}
    expected = alloys.model().predict(sheet=typed)["value"][0]
    assert float(by_label(press(app, "Predict").metric, "Erichsen").value) == pytest.approx(expected, rel=1e-3)
    assert len(press(app, "Explain this").image) == 1
    assert app.session_state["to explain"][0].explanations(0)[0].predicted == pytest.approx([expected])
    go_to(app, "explain").radio[0].set_value("The study's samples")
    for tab in ("Waterfall", "Beeswarm", "Dependence", "Ranking"):
        assert len(go_to(app, "explain", SHAP=tab).image) == 1
    assert set(app.dataframe[0].value["input"]) == set(typed)
    with pytest.raises(grainkg.GrainKGError, match="form is empty"):
        assess(alloys.model(), typed={})


def test_suggestions_keep_to_their_bounds_and_their_route(open_page, tmp_path):
    table = simulated_table()[["sample", "Mg (wt%)", "Zn (wt%)", "Ca (wt%)", "anneal time (h)", "erichsen_mm"]][:18]
    table.assign(route=["rolled", "extruded"] * 9).to_csv(tmp_path / "alloys.csv", index=False)
    study = grainkg.Study.create(tmp_path / "study", "off", simulated=True)
    study.ingest(sheet=tmp_path / "alloys.csv")
    app = open_page(study, "suggest")
    by_label(app.multiselect, "Bounds").set_value(["anneal_time_h", "route"])
    rerun(app).number_input("at most anneal_time_h").set_value(0.4)
    app.multiselect("one of route").select("rolled")
    suggested = run_job(rerun(app), study, "Suggest", "suggest").table[0].value
    hours = suggested["Anneal time (h)"].str.replace("\\", "").astype(float)
    assert len(suggested) > 1 and np.all(hours <= 0.4) and set(suggested["Route"]) == {"rolled"}
    app.number_input("at most anneal_time_h").set_value(0.5)
    assert not rerun(app).table and "other choices" in text_of(app.caption)


def test_simulated_grains_are_shown_learned_predicted_and_explained(open_page, study, lab):
    study.ingest(*lab.maps.glob("*.ctf"))
    app = open_page(study, "simulate")
    by_label(app.number_input, "Strain").set_value(0.5)
    assert len(run_job(rerun(app), study, "Simulate", "simulate").table[-1].value) == 3
    assert "Simulated strain" in by_label(go_to(app, "microstructure").selectbox, "Colour by").options
    by_label(go_to(app, "models").multiselect, "Properties").set_value(["simulated_strain"])
    by_label(app.selectbox, "Kind of model").select("trees")
    run_job(rerun(app), study, "Start training", "train")
    press(go_to(app, "predict", predict="A sample of the study"), "Predict")
    assert app.image and len(app.dataframe[0].value) == len(study.microstructure("c0_0").grains)
    assert press(app, "Explain this").image and not app.error


def test_doubts_and_range_flags_follow_a_model_to_its_explanations_and_report(open_page, study, lab, tmp_path):
    study.ingest(lab.maps, made.map_file(tmp_path / "coarse.ctf", 7, 30.0), sheet=lab.sheet)
    model = study.train("yield_MPa", model="mean", group="sample")
    doubts, app = ("so the scores flatter", "nothing beats the mean"), open_page(study)
    for page in ("predict", "explain"):
        assert all(cause in text_of(go_to(app, page).warning) for cause in doubts), page
    assert "Out of range" not in text_of(app.warning)
    by_label(app.selectbox, "Sample").set_value("coarse")
    assert "Out of range" in text_of(rerun(app).warning)

    blocks = sections.explanations(model, ["coarse"])
    notes = " ".join(block.content for block in blocks if block.kind == "note")
    assert all(cause in notes for cause in (*doubts, "Out of range"))


def test_a_model_of_grains_asks_for_composition_in_its_own_unit(study, lab):
    sheet = pd.read_csv(lab.sheet).drop(columns=["Mg (wt%)", "alloy"])  # with no base, it cannot become wt%
    sheet.rename(columns={"Zn (wt%)": "Zn (at%)"}).to_csv(lab.sheet, index=False)
    study.ingest(lab.maps, sheet=lab.sheet)
    assert input_labels(study.train("yield_MPa", model="mean"))["Zn"] == "Zn (at%)"
