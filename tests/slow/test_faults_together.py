"""Commands and readers that use one study at the same time."""

import copy
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from streamlit.testing.v1 import AppTest

import grainkg
from grainkg_dashboard.server import APP, STUDY_VARIABLE
from grainkg_dashboard.services.state import StudyState
from grainkg_kg.study import records
from grainkg_kg.study.folder import StudyFolder
from tests import faults, made
from tests.faults import Command, GraphObserver, in_folder, in_graph, leftovers


@pytest.mark.neo4j
def test_two_ingests_a_retrain_the_dashboard_and_queries_at_once(tmp_path, address, monkeypatch):
    lab, study = made.lab(tmp_path, conditions=12), grainkg.Study.create(tmp_path / "study", address)
    maps = sorted(lab.maps.iterdir())
    study.ingest(*maps[:8], sheet=lab.sheet)
    study.train("yield_MPa", model="hall-petch")
    monkeypatch.setenv(STUDY_VARIABLE, str(study.path))
    dashboard, seen = AppTest.from_file(str(APP), default_timeout=faults.PATIENCE).run(), []

    commands = [
        Command(study, "ingest", *maps[8:18], "--json"),
        Command(study, "ingest", *maps[12:22], "--json"),
        Command(study, "retrain", "--from", maps[22], "--from", maps[23], "--settle", 0, "--json"),
        Command(study, "remove", maps[0].stem, "--json"),
    ]
    while not seen or any(command.running for command in commands):
        seen.append(in_graph(study))
        for page in ("study", "models"):
            dashboard.switch_page(f"views/{page}.py").run()
            assert [element.value for element in (*dashboard.exception, *dashboard.error)] == []
    results = [command.result() for command in commands]
    assert [(result.code, result.errors) for result in results] == [(0, [])] * 4

    first, second, retrain, _ = (json.loads(result.out) for result in results)
    assert sorted(first["added"] + second["added"] + retrain["ingested"]) == [path.stem for path in maps[8:]]
    assert (retrain["trained"], leftovers(study)) == (True, [])
    with GraphObserver(study) as observer:
        assert observer.samples() == (final := in_folder(study))
    assert sorted(final) == [path.stem for path in maps[1:]]
    assert all(counts == final[name] for answer in seen for name, counts in answer.items() if name in final)


@pytest.mark.neo4j
def test_a_query_never_sees_half_of_a_sample_that_is_being_replaced(tmp_path, address):
    """Neo4j lets a running query see what others commit, so such a query is made again."""
    study = grainkg.Study.create(tmp_path / "study", address)
    study.ingest(path := made.map_file(tmp_path / "a.ctf", grains=30))
    slow = """MATCH (:Sample {study: $study})-[:HAS_GRAIN]->(g)
        WHERE reduce(sum = 0, n IN range(g.grain, 1000000) | (sum + n) % 7) >= 0 RETURN count(g.diameter_um) AS n"""
    running = "SHOW TRANSACTIONS YIELD currentQuery AS text WHERE text STARTS WITH 'MATCH (:Sample' RETURN text"
    with GraphObserver(study) as observer, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(grainkg.Study(study.path).query, slow, timeout=faults.PATIENCE)
        assert faults.wait_until(lambda: (observer.query(running) and "seen") or answer.done(), pause=0.001) == "seen"
        assert study.ingest(made.map_file(path, seed=1, grains=5)).replaced == ["a"]
        assert answer.result()["n"].tolist() == [in_folder(study)["a"][0]]


def test_two_trainings_at_once_both_keep_their_model(study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    targets = ["yield_MPa", "elongation_pct"]
    commands = [Command(study, "train", "--target", target, "--model", "mean", "--json") for target in targets]
    versions = [json.loads(command.result().out)["version"] for command in commands]
    assert [study.model(version).predict()["target"][0] for version in versions] == targets
    assert study.models.table()["status"].tolist() == ["best for its targets", "current"]


@pytest.fixture
def meanwhile(monkeypatch):
    """Let something happen just before the reader's next look at a file in this folder."""

    def arrange(kind, action):
        waiting = [action]

        def late(read):
            def reading(path, *rest):
                if waiting and path.parent.name == kind:
                    waiting.pop()()
                return read(path, *rest)

            return reading

        for name in ("read_record", "read_table"):
            monkeypatch.setattr(records, name, late(getattr(records, name)))

    return arrange


@pytest.mark.parametrize("read", [grainkg.Study.status, lambda study: StudyState(study).status], ids=["status", "page"])
def test_a_reader_passes_over_what_is_removed_under_it(study, lab, meanwhile, read):
    study.ingest(lab.maps, sheet=lab.sheet)
    meanwhile("samples", lambda: grainkg.Study(study.path).remove("c0_0", "c2_1"))
    assert read(grainkg.Study(study.path))["samples"] == 4
    meanwhile("sheets", lambda: grainkg.Study(study.path).remove("tests.csv"))
    assert read(grainkg.Study(study.path))["conditions"] == 0


def test_a_reader_whose_map_is_tidied_away_gets_the_new_sample_or_is_told_that_it_is_gone(study, tmp_path, meanwhile):
    study.ingest(path := made.map_file(tmp_path / "a.ctf"))
    meanwhile("points", lambda: grainkg.Study(study.path).ingest(made.map_file(path, seed=1)))
    assert study.microstructure("a") == grainkg.reconstruct(grainkg.read_map(path))
    meanwhile("points", lambda: grainkg.Study(study.path).remove("a"))
    with pytest.raises(grainkg.GrainKGError, match="has no sample 'a'"):
        study.microstructure("a")


def test_a_map_that_is_really_lost_is_named(study, lab, caplog):
    study.ingest(lab.maps / "c0_0.ctf")
    shutil.rmtree(study.path / "points")
    assert study.microstructure("c0_0").grain_map is None and "is missing. Run `repair`" in caplog.text
    with pytest.raises(grainkg.GrainKGError, match="is missing"):
        study.crop("c0_0", (0, 0, 9, 9))


def test_a_folder_can_be_sent_to_a_worker_while_it_is_locked(study, lab):
    study.ingest(lab.maps)
    with (folder := StudyFolder(study.path)).locked():
        assert copy.deepcopy(folder).records() == folder.records()
