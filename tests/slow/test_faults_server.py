"""A local Neo4j that is killed, deleted, damaged, moved or sent away.

A start takes seconds, so the tests share one study, and each leaves its server running for the next.
"""

import os
import random
import shutil
import socket
import sys
import time
from types import SimpleNamespace

import pytest

import grainkg
from grainkg_kg._runtime.files import cache_folder
from grainkg_kg.graph.local.distribution import find_java
from grainkg_kg.graph.local.home import Home, process_tree
from tests import faults
from tests.faults import KILLS, Command, GraphObserver, in_folder, in_graph, is_alive, kill_inside, run, wait_until

pytestmark = pytest.mark.neo4j


@pytest.fixture(scope="module")
def local(local_neo4j, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    versions = faults.two_versions(folder, side=64, grains=150)
    local = SimpleNamespace(study=grainkg.Study.create(folder / "study"), versions=versions)
    try:
        assert not local.study.ingest(versions[0]).failed
        yield local
    finally:
        local.study.graph.stop()


@pytest.fixture
def study(local):
    local.study.graph.sync()
    return local.study


def home(study):
    return Home(study.path / ".graph")


def processes(study):
    return [home(study).process(role) for role in ("keeper", "java")]


def wait_for_the_end(processes):
    wait_until(lambda: not any(map(is_alive, processes)))


def test_neo4j_killed_in_mid_write_keeps_what_it_committed_and_the_next_command_finishes(study, local):
    def attempt(seed):
        dice, old, running = random.Random(seed), in_folder(study), processes(study)
        with GraphObserver(study) as observer:
            fingerprints, enough = observer.fingerprints().items(), dice.randint(1, 3)
            command = Command(study, "ingest", local.versions[1 - seed % 2], "--replace")
            wait_until(
                lambda: len(observer.fingerprints().items() - fingerprints) >= enough or not command.running,
                pause=0.001,
            )
        time.sleep(dice.uniform(0, 0.05))
        running[1].kill()
        result, new = command.result(), in_folder(study)
        assert all(new[name] != old[name] for name in old)
        assert result.code == 0 or (len(result.errors) == 1 and "try again" in result.errors[0].lower())

        loaded = study.graph.sync().loaded
        assert len(loaded) < len(new)
        assert in_graph(study) == new
        wait_for_the_end(running)
        return result.code and loaded

    kill_inside(attempt, max(1, KILLS // 5))


def test_deleting_the_database_under_a_running_server(study):
    running = processes(study)
    shutil.rmtree(study.path / ".graph")
    assert in_graph(study) == in_folder(study)
    wait_for_the_end(running)
    assert (study.path / ".graph").stat().st_mode & 0o777 == 0o700


def test_moving_the_study_of_a_running_server(study, local):
    running = processes(study)
    with home(study).lease():  # as a command at work would hold
        local.study = grainkg.Study(study.path.rename(study.path.with_name("moved")))
    assert in_graph(local.study) == in_folder(local.study)
    wait_for_the_end(running)
    assert not study.path.exists()


def test_a_zip_of_a_running_study_works_on_another_machine_and_leaves_the_original_alone(study, tmp_path, monkeypatch):
    running, expected = processes(study), in_folder(study)
    archive = shutil.make_archive(tmp_path / "sent", "zip", study.path)
    shutil.unpack_archive(archive, tmp_path / "home" / "study")
    copy = grainkg.Study(tmp_path / "home" / "study")
    home(copy).stop_request.touch()
    shutil.copytree(cache_folder(), tmp_path / "cache", copy_function=os.symlink)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GRAINKG_CACHE", str(tmp_path / "cache"))
    try:
        assert run(copy, "remove", "s0").code == 0
        assert in_graph(copy) == {name: counts for name, counts in expected.items() if name != "s0"}
        assert home(copy).password_file.read_text() != home(study).password_file.read_text()
    finally:
        copy.graph.stop()
    with GraphObserver(study) as observer:
        assert (observer.samples(), processes(study)) == (expected, running)


def scramble(paths):
    files = [path for path in paths if path.is_file()]
    assert files
    for path in files:
        path.write_bytes(random.Random(0).randbytes(path.stat().st_size))


def database_files(study, pattern):
    return (home(study).database / "data").glob(pattern)


@pytest.mark.parametrize(
    ("ending", "damage"),
    [
        pytest.param("kill", "databases/neo4j/*", id="its store after a crash"),
        pytest.param("kill", "databases/system/*", id="its users after a crash"),
        pytest.param("stop", "databases/neo4j/neostore.relationshipstore.db", id="one file"),
        pytest.param("stop", "../../**/*", id="every file"),
        pytest.param(None, "../../password", id="its password while it runs"),
    ],
)
def test_a_damaged_database_is_rebuilt_by_the_next_command(study, ending, damage):
    running = processes(study)
    if ending == "kill":
        running[1].kill()
    elif ending == "stop":
        study.graph.stop()
    if ending:
        wait_for_the_end(running)
    scramble(database_files(study, damage))
    assert in_graph(study) == in_folder(study)


def test_a_database_that_was_stopped_is_not_loaded_again(study):
    study.graph.stop()
    assert study.graph.sync().loaded == []


def test_a_first_start_that_is_killed_at_any_moment_is_made_again(study):
    def attempt(seed):
        study.graph.stop()
        shutil.rmtree(study.path / ".graph")
        command = Command(study, "graph", "start")
        keeper = wait_until(lambda: home(study).process("keeper"))
        if seed % 2 == 0:  # while Neo4j makes its database, and otherwise while its password is set
            wait_until(lambda: list(database_files(study, "databases/system/*")))
        time.sleep(random.Random(seed).uniform(0, 0.5))
        running, starting = [keeper, *keeper.children()], not study.graph.status()["running"]
        keeper.kill()
        assert len(command.result().errors) <= 1
        assert in_graph(study) == in_folder(study)
        wait_for_the_end(running)
        return starting

    kill_inside(attempt, max(1, KILLS // 20))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the next command stops it")
def test_java_does_not_outlive_a_killed_keeper(study):
    (running := processes(study))[0].kill()
    wait_for_the_end(running)
    assert not study.graph.status()["running"]


@pytest.mark.parametrize("state", [b"\xff\x00", b"[]", b"{}", b'{"home": "HOME", "port": PORT, "java": 1}'])
def test_a_damaged_note_of_the_server_means_that_none_is_running(tmp_path, state):
    study = grainkg.Study.create(tmp_path / "study")
    home(study).prepare()
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        state = state.replace(b"PORT", b"%d" % stranger.getsockname()[1]).replace(b"HOME", bytes(home(study).path))
        home(study).state_file.write_bytes(state)
        assert (study.graph.status()["running"], study.graph.stop()) == (False, False)


def test_a_java_that_is_a_launcher_is_served_stopped_in_order_and_leaves_nothing(tmp_path, local_neo4j, monkeypatch):
    (launcher := tmp_path / "java").write_text(f'#!/bin/sh\n"{find_java()}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("GRAINKG_JAVA", str(launcher))
    study = grainkg.Study.create(tmp_path / "study")
    try:
        assert study.query("RETURN 1").iloc[0, 0] == 1
        tree = process_tree(home(study).process("java"))
    finally:
        study.graph.stop()
    assert len(tree) == 2 and not any(map(is_alive, tree))
    assert "Stopped." in home(study).log.read_text() and home(study).seal.exists()
