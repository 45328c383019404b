"""The pages' logic, through Streamlit's AppTest."""

import re
import socket
import time

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import grainkg
from grainkg.demo.formability import simulated_table
from grainkg.report import sections
from grainkg_dashboard.server import APP, STUDY_VARIABLE
from grainkg_dashboard.services import background
from grainkg_dashboard.services.assessment import input_labels
from grainkg_dashboard.widgets import show
from tests import made

PAGES = ("study", "microstructure", "cypher", "models", "predict", "explain", "report")


@pytest.fixture
def open_page(monkeypatch):
    def open_app(study, page="study", **tabs):
        monkeypatch.setenv(STUDY_VARIABLE, str(study.path))
        return go_to(AppTest.from_file(str(APP), default_timeout=240).run(), page, **tabs)

    return open_app


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    lab, study = made.lab(folder, conditions=10, maps=1), grainkg.Study.create(folder / "study", "off", simulated=True)
    study.ingest(lab.maps, sheet=lab.sheet)
    study.train("yield_MPa", model="ridge")
    return study


@pytest.fixture(scope="module")
def alloys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alloys")
    kept = ["sample", "Mg (wt%)", "Zn (wt%)", "Ca (wt%)", "anneal time (h)", "erichsen_mm", "yield_MPa"]
    simulated_table()[kept][:18].to_csv(folder / "alloys.csv", index=False)
    study = grainkg.Study.create(folder / "study", "off", simulated=True)
    study.ingest(sheet=folder / "alloys.csv")
    study.train("erichsen_mm", model="ridge")
    return study


def go_to(app, page, **tabs):
    app.switch_page(f"views/{page}.py")
    app.open_tabs = {f"{key} tab": name for key, name in tabs.items()}
    return rerun(app)


def rerun(app):
    for key, name in app.open_tabs.items():  # AppTest does not send a tab back as a browser does
        app.session_state[key] = name
    app.run()
    assert not app.exception and "went wrong" not in text_of(app.error)
    return app


def by_label(elements, label):
    return next(element for element in elements if text_of([element], "label").startswith(label))


def press(app, label):
    by_label(app.button, label).click()
    return rerun(app)


def text_of(elements, part="value"):
    return re.sub(r"\\(.)|\u2060", r"\1", " ".join(getattr(element, part) for element in elements))


def as_uploads(*paths):
    return [(path.name, path.read_bytes(), "text/plain") for path in paths]


def wait_for_training(study):
    deadline = time.monotonic() + 200
    while (run := background.latest(study)).running and time.monotonic() < deadline:
        time.sleep(0.2)
    return run


def test_every_page_of_an_empty_study_says_what_to_do_first(open_page, study):
    app = open_page(study)
    for page in PAGES:
        assert re.search("first|Start by|Add a", text_of(go_to(app, page).info)), page
        assert not app.error


def test_uploads_join_the_study_and_what_fails_is_named(open_page, study, lab):
    app = open_page(study)
    app.file_uploader[0].set_value(
        [*as_uploads(*sorted(lab.maps.iterdir())[:5]), ("notes.ctf", b"hello", "text/plain")]
    )
    app.file_uploader[1].set_value(as_uploads(lab.sheet)[0])
    press(rerun(app), "Add to the study")
    assert "Added (5)" in text_of(app.success)
    assert text_of(app.error).startswith("notes.ctf: ")
    assert by_label(app.metric, "Maps").value == "5" and len(app.image) == 5
    assert "Rows with no map (1): c2_1" in text_of(go_to(app, "study", study="Sheet").warning)

    by_label(app.selectbox, "Column").select("elongation_pct")
    by_label(rerun(app).selectbox, "Role").select("label")
    press(rerun(app), "Correct the role")
    assert study.status()["columns"]["elongation_pct"] == "label"

    go_to(app, "study", study="Remove").multiselect[0].select("c0_0")
    press(rerun(app), "Remove")
    assert "c0_0" not in study.samples().index


def test_a_map_takes_every_colouring_and_lists_a_grains_neighbours(open_page, trained):
    app = open_page(trained, "microstructure")
    for by in ("ipf_RD", "diameter_um", "schmid_basal", "parent"):
        by_label(app.selectbox, "Colour by").set_value(by)
        assert rerun(app).get("plotly_chart") and not app.error
    app.number_input[0].set_value(3)
    pairs = trained.microstructure("c0_0").boundaries.query("grain_a == 3 or grain_b == 3")
    shown = rerun(app).dataframe[0].value.set_index("grain")["misorientation_deg"]
    assert shown.to_dict() == dict(
        zip(pairs["grain_a"] + pairs["grain_b"] - 3, pairs["misorientation_deg"], strict=True)
    )
    for tab, figures in (("Texture and distributions", 4), ("Conditions", 2), ("Hall-Petch", 1)):
        assert len(go_to(app, "microstructure", microstructure=tab).image) == figures


def test_without_neo4j_the_cypher_page_says_so_and_the_others_work(open_page, study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    assert "graph is off" in text_of(open_page(study, "cypher").info)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        study.graph.use(f"bolt://127.0.0.1:{deaf.getsockname()[1]}")
        app = press(open_page(study, "cypher"), "Run")
        assert "Neo4j is down" in text_of(app.error)
        for page in PAGES:
            assert not go_to(app, page).error


@pytest.mark.neo4j
def test_queries_are_guarded_shown_in_each_form_and_handed_to_training(open_page, graph_study, monkeypatch):
    app = open_page(graph_study, "cypher")
    by_label(app.number_input, "Limit").set_value(3)
    sizes = pd.concat(sample.grains["diameter_um"] for sample in graph_study.microstructures().values())
    assert press(app, "Run").dataframe[0].value["diameter_um"].tolist() == sizes.nlargest(3).tolist()

    assert not app.warning
    graph_study.train("yield_MPa", model="mean")
    assert "study has changed" in text_of(go_to(app, "cypher").warning)

    press(go_to(app, "cypher", cypher="Editor"), "Run")
    table, answer = app.dataframe[0].value, app.session_state["answer"]
    assert set(table["g.diameter_um"]) == {sizes.max()} and "{" not in table.to_csv()
    assert len(answer.network.edges) == len(table) == len(answer.network.nodes) - 1
    assert answer.grains == {table["g.sample"][0]: {table["g.grain"][0], *table["other.grain"].dropna()}}
    for tab, kind in (("Chart", "plotly_chart"), ("Graph", "plotly_chart"), ("Map", "image")):
        assert go_to(app, "cypher", cypher="Editor", answer=tab).get(kind) and not app.error

    def ask(text):
        go_to(app, "cypher", cypher="Editor").text_area[0].set_value(text)
        return press(app, "Run")

    assert "refused" in text_of(ask("MATCH (g:Grain {study: $study}) DETACH DELETE g").error)
    assert "(line 2, column 1)" in text_of(ask("MATCH (g:Grain)\nRETRN g").error) and "^" in text_of(app.code)
    assert "cut at 10,000" in text_of(ask("UNWIND range(1, 20000) AS n RETURN n, {a: [n, 1.5]} AS m").warning)

    started = []
    monkeypatch.setattr(background, "start", lambda study, targets, **options: started.append(options))
    press(ask(chosen := "MATCH (s:Sample {study: $study}) WHERE s.name ENDS WITH '0' RETURN s"), "Train on this")
    assert "3 samples" in go_to(app, "models").checkbox[0].label
    press(app, "Start training")
    assert started[0]["select"] == chosen


def test_training_runs_apart_from_the_page_and_survives_a_reload(open_page, study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    app = open_page(study, "models")
    by_label(app.selectbox, "Kind of model").select("ridge")
    press(app, "Start training")
    with pytest.raises(grainkg.GrainKGError, match="already"):
        background.start(study, ["yield_MPa"])
    assert "you stopped it" in text_of(press(app, "Stop training").error) and not study.status()["models"]

    background.start(study, ["yield_MPa"], model="ridge")
    app = open_page(study, "models")
    assert "Training for Yield" in text_of(app.subheader)
    assert "Validating the regressions" in wait_for_training(study).steps
    assert "saved as model 1" in text_of(rerun(app).success)
    league = app.dataframe[0].value
    assert league["mae"].tolist() == sorted(study.model().scores["mae"]) and "mean" in set(league["model"])

    press(app, "Pin model 1")
    study.train("yield_MPa", model="mean")
    assert rerun(app).dataframe[-1].value["status"].tolist()[1] == "pinned"
    assert by_label(go_to(app, "predict").selectbox, "Model").value == 1


def test_a_training_that_is_refused_or_dies_says_so(open_page, study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    background.start(study, ["yield_MPa"], model="ridge", group="alloy")
    wait_for_training(study)
    assert "needs at least 3" in text_of(open_page(study, "models").error)
    background.start(study, ["yield_MPa"])
    background._process(study.path / ".training").kill()
    assert "ended early" in wait_for_training(study).error


def test_a_new_map_is_predicted_flagged_and_explained(open_page, trained, tmp_path):
    twin, coarse = made.map_file(tmp_path / "again.ctf", 40, 1.93), made.map_file(tmp_path / "coarse.ctf", 7, 30.0)
    expected, app = trained.model().predict(twin).iloc[0], open_page(trained, "predict")
    app.file_uploader[0].set_value(as_uploads(twin))
    press(rerun(app), "Predict")
    assert float(by_label(app.metric, "Yield").value) == pytest.approx(expected["value"], rel=1e-3)
    assert f"{expected['low']:.4g} to {expected['high']:.4g}" in text_of(app.text)
    assert app.dataframe[0].value["sample"][0] == "c4_0" and "Out of range" not in text_of(app.warning)

    app.number_input("input 1 Zn").set_value(2.0)
    assert "Mg (wt%): 98; Zn (wt%): 2;" in text_of(press(rerun(app), "Predict").caption)

    app.file_uploader[0].set_value(as_uploads(coarse))
    assert "Out of range" in text_of(press(rerun(app), "Predict").warning)
    value = by_label(app.metric, "Yield").value
    assert by_label(go_to(app, "explain").metric, "Prediction").value == value and len(app.image) == 2
    assert "coarse" not in trained.samples().index


def test_a_typed_alloy_is_predicted_and_explained_by_shap(open_page, alloys):
    app = open_page(alloys, "predict")
    typed = {"Zn": 1.5, "Ca": 0.2, "anneal_time_h": 2.0}
    for name, value in typed.items():
        app.number_input(f"input 1 {name}").set_value(value)
    expected = alloys.model().predict(sheet=typed)["value"][0]
    assert float(by_label(press(app, "Predict").metric, "Erichsen").value) == pytest.approx(expected, rel=1e-3)
    assert "Zn (wt%): 1.5" in text_of(app.caption)
    assert app.session_state["assessment"].explanations()[0].predicted == pytest.approx([expected])
    for tab in ("Waterfall", "Beeswarm", "Dependence", "Ranking"):
        assert len(go_to(app, "explain", SHAP=tab).image) == 1
    assert set(app.dataframe[0].value["input"]) == set(typed)

    go_to(app, "predict").number_input("input 1 Zn").set_value(40.0)
    assert "Zn is 40" in text_of(press(app, "Predict").warning)


def test_suggestions_keep_to_their_bounds(open_page, alloys):
    app = open_page(alloys, "predict", predict="Suggested alloys")
    by_label(app.multiselect, "Bounds").select("anneal_time_h")
    rerun(app).number_input("at most anneal_time_h").set_value(0.4)
    suggested = press(rerun(app), "Suggest").dataframe[0].value
    assert len(suggested) > 1 and np.all(suggested["anneal_time_h"] <= 0.4)


def test_a_fault_of_our_own_shows_no_traceback(open_page, trained, monkeypatch):
    app = open_page(trained, "report")
    monkeypatch.setattr("grainkg.report.report_html", lambda *_: 1 / 0)
    by_label(app.button, "Write").click().run()
    assert not app.exception and "went wrong" in text_of(app.error) and "division" not in text_of(app.error)


def test_doubts_and_range_flags_follow_a_model_to_its_explanations_and_report(open_page, study, lab, tmp_path):
    study.ingest(lab.maps, made.map_file(tmp_path / "coarse.ctf", 7, 30.0), sheet=lab.sheet)
    model = study.train("yield_MPa", model="mean", group="sample")
    doubts, app = ("so the scores flatter", "nothing beats the mean"), open_page(study)
    for page in ("predict", "explain"):
        assert all(cause in text_of(go_to(app, page).warning) for cause in doubts), page
    assert "Out of range" not in text_of(app.warning)
    by_label(app.selectbox, "Sample").set_value(("coarse", False))
    assert "Out of range" in text_of(rerun(app).warning)

    blocks = sections.explanations(model, ["coarse"])
    notes = " ".join(block.content for block in blocks if block.kind == "note")
    assert all(cause in notes for cause in (*doubts, "Out of range"))


def test_a_model_of_grains_asks_for_composition_in_its_own_unit(study, lab):
    sheet = pd.read_csv(lab.sheet).drop(columns=["Mg (wt%)", "alloy"])  # with no base, it cannot become wt%
    sheet.rename(columns={"Zn (wt%)": "Zn (at%)"}).to_csv(lab.sheet, index=False)
    study.ingest(lab.maps, sheet=lab.sheet)
    assert input_labels(study.train("yield_MPa", model="mean"))["Zn"] == "Zn (at%)"


def test_a_message_shows_a_settings_name_as_code_and_all_else_as_text(study, monkeypatch):
    monkeypatch.setenv(STUDY_VARIABLE, str(study.path))
    assert show.message("the **x** needs `slice_um` set") == r"The \*\*x\*\* needs `slice_um` set\."
    assert show.message("`[x](y)` a`b`") == r"\`\[x\]\(y\)\` a\`b\`\."
