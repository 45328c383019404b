"""A disk that is full, and files that may not grow."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

import grainkg
from tests import faults, made
from tests.faults import in_folder, in_graph, leftovers, run

TRAIN = ["train", "--target", "yield_MPa", "--model", "hall-petch"]
DISK = "GRAINKG_TEST_SMALL_DISK"


def is_refused(result, cause):
    assert (result.code, len(result.errors)) == (1, 1), result.err
    return "no room" in result.errors[0] and cause in result.errors[0]


def logged(study):
    return [json.loads(line) for line in (study.path / "retrain.log").read_text().splitlines()]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return made.lab(tmp_path_factory.mktemp("lab"), conditions=12, maps=1)


@pytest.fixture(scope="module")
def outgrown(lab):
    return faults.outgrown(lab)


@pytest.mark.parametrize("command", ["ingest", "train", "retrain", "graph sync"])
def test_a_limit_on_files_gives_one_message_and_loses_nothing(outgrown, lab, tmp_path, command):
    before = in_folder(study := grainkg.Study(shutil.copytree(outgrown.path, tmp_path / "study")))
    if command == "graph sync":
        study.graph.use("local")
    words = {"ingest": ["ingest", lab.maps], "train": TRAIN}
    try:
        result = run(study, *words.get(command, command.split()), before=partial(faults.limit_files, 2000))
    finally:
        study.graph.use("off")
    assert is_refused(result, "File too large")
    assert (in_folder(study), study.status()["models"], leftovers(study)) == (before, 1, [])


def test_a_log_that_cannot_grow_keeps_whole_lines(study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    study.train("yield_MPa", model="mean")
    study.retrain()
    (log := study.path / "retrain.log").write_text(log.read_text() * 10)
    assert is_refused(run(study, "retrain", before=partial(faults.limit_files, log.stat().st_size + 20)), "too large")
    study.retrain()
    assert len(logged(study)) == 11


@contextmanager
def filled(disk, but=0):
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))
        ballast.truncate(ballast.tell() - but)
    try:
        yield
    finally:
        (disk / "ballast").unlink()


def on_a_small_disk(disk, outgrown, lab):
    cause = "No space left on device"
    study = grainkg.Study(shutil.copytree(outgrown.path, disk / "study"))
    before = in_folder(study)
    with filled(disk):
        for command in (["ingest", lab.maps / "c0_0.ctf"], TRAIN, ["retrain"], ["models", "pin"]):
            assert is_refused(run(study, *command), cause), command
        assert (in_folder(study), study.model().version, leftovers(study)) == (before, 1, [])
        assert run(study, "remove", "c2_0").code == 0
    assert study.retrain(lab.maps, settle=0).promoted

    study.graph.use("local")
    try:
        with filled(disk, but=100_000):
            assert is_refused(run(study, "graph", "sync"), cause)
        study.graph.sync()
        with faults.graph_off(study):
            study.ingest(faults.two_versions(lab.maps.parent, side=64, grains=150)[0])
        with filled(disk, but=300_000):  # it runs out in mid-write
            assert is_refused(run(study, "graph", "sync"), cause)
            assert is_refused(run(study, "query", "samples"), cause)
        assert in_graph(study) == in_folder(study)
    finally:
        study.graph.stop()


@pytest.mark.neo4j
@pytest.mark.skipif(not shutil.which("unshare"), reason="there is no unshare to mount a small disk with")
def test_a_full_disk_gives_one_message_and_the_next_command_recovers(lab, tmp_path, request):
    """It runs itself again in a mount namespace, where the disk is a tmpfs that ends with the process."""
    if DISK in os.environ:
        on_a_small_disk(Path(os.environ[DISK]), request.getfixturevalue("outgrown"), lab)
        return
    request.getfixturevalue("server")  # skips if Neo4j cannot be had
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size=64m tmpfs "${DISK}" && exec "$@"', "sh"]
    options = {"env": os.environ | {DISK: str(disk)}, "cwd": request.config.rootpath}
    if subprocess.call([*mounted, "true"], **options):
        pytest.skip("mounting a tmpfs is not permitted here")
    again = ["pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}", request.node.nodeid]
    assert subprocess.call([*mounted, sys.executable, "-m", *again], **options) == 0
