"""The Cypher page, through Streamlit's AppTest."""

import re
import socket
from importlib.resources import files

import pandas as pd
import pytest

import grainkg
from grainkg_dashboard.services import answers, saved_queries, schema
from grainkg_kg.study.folder import StudyFolder
from tests.dashboard.pages import by_label, go_to, press, rerun, text_of

pytestmark = pytest.mark.neo4j


def test_without_neo4j_it_says_so_and_the_other_pages_work(open_page, study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    assert "graph is off" in text_of(open_page(study, "cypher").info)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        study.graph.use(f"bolt://127.0.0.1:{deaf.getsockname()[1]}")
        app = press(open_page(study, "cypher"), "Run")
        assert "Neo4j is down" in text_of(app.error)
        for page in ("study", "microstructure", "models"):
            assert not go_to(app, page).error


def test_queries_are_guarded_shown_in_each_form_and_remembered(open_page, graph_study):
    app = open_page(graph_study, "cypher")
    by_label(app.number_input, "Limit").set_value(3)
    sizes = pd.concat(sample.grains["diameter_um"] for sample in graph_study.microstructures().values())
    assert press(app, "Run").dataframe[0].value["diameter_um"].tolist() == sizes.nlargest(3).tolist()
    graph_study.train("yield_MPa", model="mean")
    assert "study has changed" in text_of(go_to(app, "cypher").warning)
    by_label(app.selectbox, "Question").select("element_effect")
    assert by_label(rerun(app).selectbox, "Element").options == ["Mg", "Zn"]

    press(go_to(app, "cypher", cypher="Editor"), "Run")
    table = app.dataframe[0].value
    assert set(table["g.diameter_um"]) == {sizes.max()} and "{" not in table.to_csv()
    for tab, kind in (("Chart", "plotly_chart"), ("Map", "image")):
        assert go_to(app, "cypher", cypher="Editor", answer=tab).get(kind) and not app.error

    def ask(text):
        go_to(app, "cypher", cypher="Editor", schema="History").text_area[0].set_value(text)
        return press(app, "Run")

    assert "refused" in text_of(ask("MATCH (g:Grain {study: $study}) DETACH DELETE g").error)
    assert "(line 2, column 1)" in text_of(ask("MATCH (g:Grain)\nRETRN g").error) and "^" in text_of(app.code)
    assert "cut at 10,000" in text_of(ask(last := "UNWIND range(1, 20000) AS n RETURN n, {a: [n, 1.5]} AS m").warning)
    assert len(app.code) == 4 and app.code[0].value == last
    app.text_input("query name").set_value("many")
    press(app, "Save with")
    assert saved_queries.read(StudyFolder(graph_study.path)) == {"many": last}


@pytest.mark.parametrize(
    "columns", ["g.sample, g.grain", "s.name, g.grain", "g.sample, collect(g.grain)", "g.sample AS sample, g.grain"]
)
def test_grains_are_known_without_aliases(graph_study, columns):
    text = "MATCH (s:Sample {study: $study, name: 'c1_0'})-[:HAS_GRAIN]->(g) WHERE g.grain < 3 RETURN "
    assert answers.ask(StudyFolder(graph_study.path), text + columns, {}).grains == {"c1_0": {1, 2}}


def test_an_empty_result_says_why(graph_study):
    reasons = {
        "MATCH (s:Sample {study: $study, name: 'C1_0'}) RETURN s": "called 'C1_0'. The nearest: 'c1_0' (Sample)",
        "MATCH (g:Grain {study: $study})-[:HAS_GRAIN]->(s:Sample) RETURN g": "does not run that way",
        "worst_predictions": "no model has been trained",
        "MATCH (g:Grain {study: $study}) WHERE g.diameter_um > 1e6 RETURN g": "conditions and limits",
    }
    for text, reason in reasons.items():
        assert reason in " ".join(answers.ask(StudyFolder(graph_study.path), text, {}).why_empty), text


def test_the_schema_help_has_all_that_is_loaded(graph_study):
    statements = " ".join(path.read_text() for path in files("grainkg_cypher").joinpath("load").rglob("*.cypher"))
    assert set(re.findall(r"(?:CREATE|MERGE) \(\w+\)-\[\w*:(\w+)\]", statements)) <= set(schema.TYPES)
    found = graph_study.query("MATCH (a {study: $study})-[r]->(b) RETURN DISTINCT labels(a)[0], type(r), labels(b)[0]")
    assert set(map(tuple, found.to_numpy())) <= set(schema.RELATIONS)
    properties = schema.properties_of(StudyFolder(graph_study.path), "Condition")
    assert properties["anneal_temperature_C"] == "Anneal temperature (°C)" and "grainkg_id" not in properties


def test_a_selection_of_grains_is_dropped_when_they_are_numbered_anew(open_page, graph_study):
    app = open_page(graph_study, "cypher")
    assert "10 grains" in press(press(app, "Run"), "Train on this").checkbox[0].label
    graph_study.configure(grainkg.Recipe(min_points=30))
    assert "selection is dropped" in text_of(go_to(app, "models").warning)
