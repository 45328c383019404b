"""The graph of a study with many versions: what is written when little has changed."""

import threading

import pytest

import grainkg
from grainkg_kg.graph import batches, connection, query
from grainkg_kg.study.folder import StudyFolder
from tests import kills

pytestmark = pytest.mark.neo4j

PREDICTIONS = """MATCH (m:Model {study: $study})-[r:PREDICTED]->(n)
RETURN m.version AS version, m.current AS current, labels(n)[0] AS label, n.name AS name, r.value AS value
ORDER BY version, label, name, value"""


@pytest.fixture
def written(monkeypatch):
    """The name and the number of rows of each write."""
    writes, write = [], connection.Graph.write

    def noting(graph, *names, **parameters):
        rows = parameters.get("rows")
        writes.append((names[-1], len(rows) if isinstance(rows, list) else 1))
        write(graph, *names, **parameters)

    monkeypatch.setattr(connection.Graph, "write", noting)
    return writes


def rebuilt(study, ask):
    """Ask a graph that is made from nothing."""
    folder, own = StudyFolder(study.path), study.graph.status()["study_id"]
    folder.change_settings(id=f"{own}-{folder.data_fingerprint()}-{study.status()['models']}")
    try:
        return ask(study)
    finally:
        folder.change_settings(id=own)


def test_a_new_map_writes_its_own_condition_and_no_prediction(graph_study, lab, written):
    graph_study.remove("c0_0")
    for _ in range(3):
        graph_study.train("yield_MPa", model="mean", baselines="none")
    written.clear()
    graph_study.ingest(lab.maps)
    assert [count for name, count in written if name == "load/sheet/conditions"] == [1]
    assert not [name for name, _ in written if name.startswith("load/models")]


def test_after_any_changes_the_graph_is_what_a_new_one_would_be(graph_study, lab, monkeypatch):
    study = graph_study
    monkeypatch.setattr(batches, "ROWS_IN_BATCH", 2)
    study.train("yield_MPa", model="mean", baselines="none")
    study.remove("c2_0", "c2_1")
    study.train("yield_MPa", model="robust-ridge", baselines="none", inputs=["Zn"], group="condition")

    def rename_a_condition():
        lab.sheet.write_text(lab.sheet.read_text("utf-8").replace(",C2,", ",soft,"), "utf-8")
        study.ingest(sheet=lab.sheet)

    def everything(study):
        return kills.graph_counts(study), study.query(PREDICTIONS).to_dict("records")

    changes = [rename_a_condition, lambda: study.ingest(lab.maps), lambda: study.remove("c0_0", "c0_1")]
    for change in [*changes, lambda: (study.models.pin(1), study.models.delete(2))]:
        change()
        assert everything(study) == rebuilt(study, everything)
    assert set(study.query(PREDICTIONS)["name"]) == {"c1_0", "c1_1", "c2_0", "c2_1"}


def test_a_query_holds_no_lock_and_is_repeated_if_the_study_changed_beneath_it(graph_study, monkeypatch):
    run, answers = query.run_read_only, []

    def slow(*arguments):
        answers.append(run(*arguments))
        if len(answers) == 1:
            other = threading.Thread(target=grainkg.Study(graph_study.path).remove, args=["c0_0"])
            other.start()
            other.join(60)
            assert not other.is_alive()
        return answers[-1]

    monkeypatch.setattr(query, "run_read_only", slow)
    assert graph_study.query("MATCH (s:Sample {study: $study}) RETURN count(s)").iloc[0, 0] == 5
    assert len(answers) == 2
    with StudyFolder(graph_study.path).locked():
        assert len(grainkg.Study(graph_study.path).query("samples")) == 5
