import socket
import time

import neo4j
import pandas as pd
import pytest
import torch

import grainkg
from grainkg import GrainKGError
from grainkg_kg.graph import export, load, sync
from grainkg_kg.graph.query import check_plan
from grainkg_kg.graph.sample_rows import SampleLoad
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.features import hetero
from tests import made

pytestmark = pytest.mark.neo4j


def from_folder(study):
    folder = StudyFolder(study.path)
    return {name: folder.load(name) for name in folder.records()}


def rows(study, text, **parameters):
    return study.query(text, parameters).to_numpy().tolist()


@pytest.fixture
def admin(server):
    with neo4j.GraphDatabase.driver(server.address, auth=("neo4j", server.password)) as driver:
        yield lambda text, **parameters: [record.values() for record in driver.execute_query(text, parameters).records]


def test_the_export_equals_what_was_ingested(graph_study, tmp_path):
    (tables := tmp_path / "tables").mkdir()
    (tables / "grains.csv").write_text(
        "sample,grain,phi1,Phi,phi2,volume,phase\n"
        "x'}) //,5,10,20,30,4,Ti\nx'}) //,2,10,60,30,5,Ti\nx'}) //,3,10,20,30,6,beta-Ti\nlone,1,10,20,30,4,Ti\n"
    )
    (tables / "boundaries.csv").write_text("sample,grain_a,grain_b\nx'}) //,5,2\nx'}) //,3,2\n")
    assert len(graph_study.ingest(tables).added) == 2
    exported = graph_study.microstructures()
    assert len(exported) == 8
    assert exported == from_folder(graph_study)


def test_hetero_data_has_the_relations_that_the_graph_has(graph_study):
    data = graph_study.graphs("MATCH (s:Sample {study: $study, name: 'c1_0'}) RETURN s")["c1_0"]
    assert data.validate()
    assert set(data.edge_types) == set(hetero.RELATIONS)
    for relation in (hetero.STRONG, hetero.WEAK, hetero.SIZE_IS, hetero.ORIENTATION_IS):
        source, target = data[relation].edge_index
        ours = sorted(torch.stack([data["grain"].number[source], data[relation[2]].number[target]], 1).tolist())
        theirs = rows(
            graph_study,
            f"MATCH (a:Grain {{study: $study, sample: 'c1_0'}})-[:{relation[1].upper()}]->(b) "
            "RETURN a.grain AS a, coalesce(b.grain, b.number) AS b ORDER BY a, b",
        )
        assert ours == theirs
        assert ours
    assert torch.equal(data[hetero.SIZE_OF].edge_index, data[hetero.SIZE_IS].edge_index.flip(0))


def test_shares_classes_and_normals_obey_their_definitions(graph_study):
    links = graph_study.query(
        "MATCH (c:SizeClass)<-[:SIZE_IS]-(a:Grain {study: $study})-[r]->(b:Grain)-[back]->(a) "
        "RETURN type(r) AS type, r.share AS share, r.length_um / a.perimeter_um AS expected, "
        "r.normal_x + back.normal_x AS normals, c.min_um <= a.diameter_um < c.max_um AS fits"
    )
    assert len(links) == 2 * graph_study.status()["pairs"]
    assert links["share"].tolist() == pytest.approx(links["expected"].tolist())
    assert (links["type"] == "STRONGLY_CONNECTS").equals(links["share"].round(6) >= 0.3)
    assert links["fits"].all()
    assert not links["normals"].any()


def test_alloys_conditions_and_measurements_follow_the_sheet(graph_study, lab):
    question = (
        "MATCH (:Sample {study: $study})-[:TAKEN_FROM]->(c:Condition {name: 'C1'})-[:OF_ALLOY]->(a:Alloy) "
        "WITH c, a, count(*) AS maps MATCH (a)-[r:CONTAINS]->(:Element {symbol: 'Mg'}), "
        "(c)-[:MEASURED]->(m:Measurement {property: 'yield_MPa'}) "
        "RETURN maps, a.name, r.wt_pct, c.anneal_temperature_C, m.value, m.unit"
    )
    assert rows(graph_study, question) == [[2, "Z2", 98, 300, 129, "MPa"]]
    lab.sheet.write_text(lab.sheet.read_text("utf-8").replace("129.0", "131").replace("C2", "hot"), "utf-8")
    graph_study.ingest(sheet=lab.sheet)
    assert rows(graph_study, question) == [[2, "Z2", 98, 300, 131, "MPa"]]
    assert rows(graph_study, "MATCH (c:Condition {study: $study}) RETURN c.name AS n ORDER BY n") == [
        ["C0"],
        ["C1"],
        ["hot"],
    ]


def test_a_sheet_alone_reaches_the_graph_in_standard_units(tmp_path, address):
    (sheet := tmp_path / "s.csv").write_text(
        "alloy,Annealing temp (K),time (min),Grain size (mm),YS (MPa)\n"
        "Mg-2Zn,573.15,30,0.004,150\nMg-2Zn,673.15,90,0.025,90\n"
    )
    study = grainkg.Study.create(tmp_path / "alone", address)
    study.ingest(sheet=sheet)
    question = "MATCH (c:Condition {study: $study}) RETURN c.anneal_temperature_C AS t, c.time_h ORDER BY t"
    assert rows(study, question) == [[300, 0.5], [400, 1.5]]
    for spelling in ("YS", "ys_MPa", "YS [MPa]"):
        answer = study.query("hall_petch", {"property": spelling})
        assert answer[["inverse_root_diameter", "value"]].to_numpy().tolist() == [[0.5, 150], [0.2, 90]]


def test_only_changes_are_loaded_and_nothing_is_left_behind(graph_study, lab):
    assert graph_study.graph.sync() == sync.SyncReport([], [])
    made.map_file(lab.maps / "c0_0.ctf", seed=99)
    graph_study.ingest(lab.maps)
    graph_study.remove("c2_0", "c2_1")
    assert graph_study.microstructures() == from_folder(graph_study)
    assert rows(graph_study, "MATCH (g:Grain {study: $study}) RETURN count(g)") == [[graph_study.status()["grains"]]]
    assert rows(graph_study, "MATCH (n {study: $study}) WHERE NOT n:Study AND NOT (n)--() RETURN count(n)") == [[0]]


def test_samples_come_and_go_by_parts_as_they_do_whole(graph_study, address, lab, admin, tmp_path, monkeypatch):
    def census(study):
        text = """MATCH (a {study: $study})-[r]->(b) RETURN labels(a), type(r), labels(b), a.sample, a.grain,
            coalesce(b.grain, b.number), properties(r)"""
        relations = admin(text, study=study.graph.status()["study_id"])
        return sorted(repr([*row, sorted(properties.items())]) for *row, properties in relations)

    def changed(study):
        study.ingest(lab.maps, sheet=lab.sheet)
        study.remove("c2_0")
        return census(study)

    by_parts = grainkg.Study.create(tmp_path / "by parts", address)
    with monkeypatch.context() as patch:
        patch.setattr(load, "ROWS_AT_ONCE", 16)
        patch.setattr(export, "_GRAINS_AT_ONCE", 20)
        by_parts.ingest(lab.maps)
        made.map_file(lab.maps / "c0_0.ctf", seed=99, grains=3)
        made.map_file(lab.maps / "c1_0.ctf", seed=98, grains=30)
        loaded_by_parts = changed(by_parts)
        assert by_parts.microstructures() == dict(by_parts.stream()) == from_folder(by_parts)
    assert loaded_by_parts == changed(graph_study)


@pytest.mark.parametrize("rows_at_once", [8, 1000])
def test_a_replacement_that_fails_in_the_database_keeps_the_old_sample(
    graph_study, lab, admin, monkeypatch, rows_at_once
):
    monkeypatch.setattr(load, "ROWS_AT_ONCE", rows_at_once)
    count = "MATCH (g:Grain {study: $study, sample: 'c0_0'}) RETURN count(g)"
    before, real = rows(graph_study, count), SampleLoad._relations
    made.map_file(lab.maps / "c0_0.ctf", seed=99, grains=5)
    with monkeypatch.context() as patch:
        patch.setattr(
            SampleLoad, "_relations", lambda *given: real(*given) | {"weak": [[0, 1, {"share": {"not": "storable"}}]]}
        )
        with pytest.raises(GrainKGError, match="Neo4j"):
            graph_study.ingest(lab.maps)
    assert admin(count, study=graph_study.graph.status()["study_id"]) == before
    assert rows(graph_study, count) == [[5]]
    assert rows(graph_study, "MATCH (g:StagedGrain {study: $study}) RETURN count(g)") == [[0]]


def test_studies_and_strangers_share_a_database_untouched(graph_study, address, lab, admin, tmp_path):
    admin(
        "CREATE (:Sample {name: 'c0_0', lab: 'theirs'})-[:HAS_GRAIN]->(:Grain {grain: 1}), (:SizeClass {lab: 'theirs'})"
    )
    other = grainkg.Study.create(tmp_path / "other", address)
    other.ingest(made.map_file(tmp_path / "c0_0.ctf", seed=5), sheet=lab.sheet)
    assert other.microstructures("MATCH (s:Sample) RETURN s") == from_folder(other)
    other.remove("c0_0", "tests.csv")
    assert graph_study.graph.sync().loaded == []
    assert graph_study.query("samples")["condition"].notna().sum() == 6
    assert admin("MATCH (n {lab: 'theirs'}) RETURN count(n), sum(COUNT { (n)--() })") == [[2, 1]]


@pytest.mark.parametrize("returned", ["g", "s, collect(g)", "s.name AS sample, g.grain AS grain"])
def test_a_query_selects_a_subset_of_grains(graph_study, returned):
    text = f"MATCH (s:Sample {{study: $study}})-[:HAS_GRAIN]->(g) WHERE g.diameter_um > $least RETURN {returned}"
    expected = {}
    for name, microstructure in from_folder(graph_study).items():
        if large := microstructure.grains.query("diameter_um > 20")["grain"].tolist():
            expected[name] = microstructure.subset(large)
    assert 0 < len(expected) < 6
    assert graph_study.microstructures(text, {"least": 20}) == expected


def test_queries_that_do_more_than_read_are_refused(graph_study, tmp_path, admin):
    (tmp_path / "mine.csv").write_text("a\n")
    before = admin("MATCH (n) RETURN count(n)")
    for text in (
        "CREATE (:Grain)",
        "MATCH (n:Grain) DETACH DELETE n",
        "MATCH (n) CALL (n) { SET n.x = 1 } IN TRANSACTIONS",
        f"LOAD CSV FROM '{(tmp_path / 'mine.csv').as_uri()}' AS row RETURN row",
        f"RETURN COLLECT {{ load /**/ csv FROM '{(tmp_path / 'mine.csv').as_uri()}' AS row RETURN row }}",
        "CALL dbms.listConfig()",
        "CALL db.labels() YIELD label RETURN label",
        "SHOW USERS",
        "SHOW SETTINGS",
        "SHOW TRANSACTIONS",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
        "CREATE USER other SET PASSWORD 'long enough'",
        "DROP CONSTRAINT grainkg_sample",
        "PROFILE CREATE (:Grain)",
        "RETURN 1; CREATE (:Grain)",
    ):
        with pytest.raises(GrainKGError, match=r"refused|Cypher:"):
            graph_study.query(text)
    assert admin("MATCH (n) RETURN count(n)") == before
    assert rows(graph_study, "RETURN 'CREATE LOAD CSV' AS call // DELETE") == [["CREATE LOAD CSV"]]


def test_a_plug_in_function_is_refused():
    plan = {"operatorType": "Projection", "args": {"Details": "apoc.cypher.runFirstColumnSingle($q, {}) AS x"}}
    with pytest.raises(GrainKGError, match="plug-in"):
        check_plan("r", plan, ["apoc.cypher.runFirstColumnSingle"])


def test_the_time_out_and_the_row_cap_are_reported(graph_study, cli):
    endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b"
    start = time.monotonic()
    stopped = cli("query", f"{endless} RETURN sum(a % b)", "--timeout", 1, "--study", graph_study.path)
    assert (stopped.code, "time-out of 1 s" in stopped.err) == (1, True)
    capped = cli("query", f"{endless} RETURN b", "--max-rows", 3, "--json", "--study", graph_study.path)
    assert capped.json == [{"b": 1}, {"b": 2}, {"b": 3}]
    assert "cap of 3 rows" in capped.err
    assert time.monotonic() - start < 30  # neither ran to its end


def test_values_travel_as_parameters_and_come_back_as_json(graph_study, cli):
    text = "UNWIND [$n, null] AS n RETURN n, $text AS text, date('2020-01-02') AS day, 0.0 / 0 AS nan"
    result = cli("query", text, "--param", "n=3", "--param", "text=' OR 1=1 [b]", "--json", "--study", graph_study.path)
    assert result.json[0] == {"n": 3, "text": "' OR 1=1 [b]", "day": "2020-01-02", "nan": None}
    assert '"n": 3,' in result.out
    with pytest.raises(GrainKGError, match=r"line 2, column 8"):
        graph_study.query("MATCH (n)\nRETURN )")


def test_training_from_the_graph_equals_training_from_the_folder(graph_study):
    from_graph = graph_study.train("yield_MPa", model="hggat-sym", ensemble=1, epochs=3, device="cpu").held_out
    graph_study.graph.use("off")
    pd.testing.assert_frame_equal(
        graph_study.train("yield_MPa", model="hggat-sym", ensemble=1, epochs=3, device="cpu").held_out, from_graph
    )


def test_a_wrong_password_or_a_dead_address_gives_one_message(graph_study, lab, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("NEO4J_PASSWORD", "not the password")
    refused = cli("query", "RETURN 1", "--study", graph_study.path)
    assert (refused.code, refused.err.count("\n"), "NEO4J_PASSWORD" in refused.err) == (1, 1, True)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        study = grainkg.Study.create(tmp_path / "dead", f"bolt://127.0.0.1:{closed.getsockname()[1]}")
        report = study.ingest(lab.maps)
    assert len(report.added) == 6
    assert "does not answer" in report.failed[0]
