"""What a newer grainkg has written, and servers that cannot be used."""

import json
import socket
import time

import pytest

import grainkg
from tests.faults import GraphObserver, in_folder, in_graph


def refused(result, *words):
    errors = [line for line in result.err.splitlines() if line.startswith("Error: ")]
    return result.code == 1 and len(errors) == 1 and all(word in errors[0] for word in words)


def contents(study):
    return {path: path.read_bytes() for path in study.path.glob("[!.]*/**/*") if path.is_file()}


def test_a_newer_study_is_refused_by_every_command_and_left_alone(study, lab, cli):
    study.ingest(lab.maps, sheet=lab.sheet)
    (study.path / "grainkg.toml").write_text('format = 99\nnew_setting = "unknown"\n')
    before = contents(study)
    for command in (["status"], ["ingest"], ["remove", "c0_0"], ["graph", "use", "off"], ["retrain"], ["models"]):
        assert refused(cli(*command, "--study", study.path), "study has format 99", "Upgrade"), command
    assert contents(study) == before


def test_a_newer_model_is_refused_by_name_whatever_its_card_holds(trained_study, cli):
    study = trained_study
    (study.train("yield_MPa", model="mean").path / "model.json").write_text(json.dumps({"format": 99}))
    before = contents(study)
    for command in (["predict"], ["retrain"]):
        assert refused(cli(*command, "--study", study.path), "0002", "model has format 99", "Upgrade"), command
    assert "format 99" in cli("models", "--study", study.path).err
    assert contents(study) == before
    assert len(study.model(1).predict()) == 6


@pytest.mark.neo4j
def test_a_newer_graph_is_refused_by_name_and_left_alone(graph_study, cli):
    with GraphObserver(graph_study) as observer:
        observer.query("MATCH (n:Study {study: $study}) SET n.format = 99")
        before = observer.samples()
        for command in (["remove", "c0_0"], ["graph", "sync"], ["query", "samples"]):
            assert refused(cli(*command, "--study", graph_study.path), "graph has format 99", "Upgrade"), command
        assert observer.samples() == before


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_server_that_refuses_the_connection_gives_one_message(tmp_path, cli, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        study = grainkg.Study.create(tmp_path / "s", address := f"{scheme}://127.0.0.1:{closed.getsockname()[1]}")
        for command in (["graph", "status"], ["query", "samples"]):
            assert refused(cli(*command, "--study", study.path), address, "does not answer")


def test_a_server_that_says_nothing_is_not_waited_for(tmp_path, cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        study = grainkg.Study.create(tmp_path / "s", f"bolt://127.0.0.1:{silent.getsockname()[1]}")
        began = time.monotonic()
        assert refused(cli("graph", "sync", "--study", study.path), "does not answer")
    assert time.monotonic() - began < 50  # the driver's own default is 60


@pytest.mark.neo4j
def test_a_sample_removed_while_the_server_cannot_be_used_leaves_the_graph_later(graph_study, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("NEO4J_PASSWORD")
        assert refused(cli("remove", "c0_0", "--study", graph_study.path), "NEO4J_PASSWORD")
    assert "c0_0" not in (counts := in_graph(graph_study))
    assert counts == in_folder(graph_study)
