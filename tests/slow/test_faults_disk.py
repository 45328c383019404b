"""A disk that is full, and files that may not grow."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

import grainkg
from tests import faults
from tests.faults import TRAIN, in_folder, in_graph, leftovers, run


def is_refused(result, cause):
    assert (result.code, len(result.errors)) == (1, 1), result.err
    return "no room" in result.errors[0] and cause in result.errors[0]


def logged(study):
    return [json.loads(line) for line in (study.path / "retrain.log").read_text().splitlines()]


@pytest.mark.parametrize("command", ["ingest", "train", "retrain", "graph sync"])
def test_a_limit_on_files_gives_one_message_and_loses_nothing(stale, command):
    before = in_folder(study := stale.study)
    if command == "graph sync":
        study.graph.use("local")
    words = {"ingest": ["ingest", stale.maps], "train": TRAIN}
    try:
        result = run(study, *words.get(command, command.split()), before=partial(faults.limit_files, 2000))
    finally:
        study.graph.use("off")
    assert is_refused(result, "File too large")
    assert (in_folder(study), study.status()["models"], leftovers(study)) == (before, 1, [])


def test_a_log_that_cannot_grow_keeps_whole_lines(trained_study):
    study = trained_study
    study.retrain()
    (log := study.path / "retrain.log").write_text(log.read_text() * 10)
    assert is_refused(run(study, "retrain", before=partial(faults.limit_files, log.stat().st_size + 20)), "too large")
    study.retrain()
    assert len(logged(study)) == 11


@contextmanager
def filled(disk, room=0):
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))
        ballast.truncate(ballast.tell() - room)
    try:
        yield
    finally:
        (disk / "ballast").unlink()


def on_a_small_disk(disk, study_path, maps):
    cause = "No space left on device"
    study = grainkg.Study(shutil.copytree(study_path, disk / "study"))
    before = in_folder(study)
    with filled(disk):
        for command in (["ingest", maps / "c0_0.ctf"], TRAIN, ["retrain"], ["models", "pin"]):
            assert is_refused(run(study, *command), cause), command
        assert (in_folder(study), study.model().version, leftovers(study)) == (before, 1, [])
        assert run(study, "remove", "c2_0").code == 0
    assert study.retrain(maps, settle=0).promoted

    study.graph.use("local")
    try:
        with filled(disk, room=100_000):
            assert is_refused(run(study, "graph", "sync"), cause)
        study.graph.sync()
        with faults.graph_off(study):
            study.ingest(faults.two_versions(maps.parent, side=64, grains=150)[0])
        with filled(disk, room=300_000):  # it runs out in mid-write
            assert is_refused(run(study, "graph", "sync"), cause)
            assert is_refused(run(study, "query", "samples"), cause)
        assert in_graph(study) == in_folder(study)
    finally:
        study.graph.stop()


@pytest.mark.neo4j
def test_a_full_disk_gives_one_message_and_the_next_command_recovers(
    stale, tmp_path, local_neo4j, unavailable, request
):
    """This file runs as a script in a mount namespace, where the disk is a tmpfs that ends with the process."""
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.call([*mounted, "true"]):
        unavailable("a tmpfs cannot be mounted here with unshare")
    script = [sys.executable, "-m", __name__, disk, stale.study.path, stale.maps]
    assert subprocess.call([*mounted, *script], cwd=request.config.rootpath) == 0


if __name__ == "__main__":
    on_a_small_disk(*map(Path, sys.argv[1:]))
