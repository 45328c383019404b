"""Two real worker processes, under Dask and under torchrun, against this process alone."""

import json
import shutil
import socket
import subprocess
import sys
from collections import Counter
from functools import partial

import pandas as pd
import pytest
import safetensors.numpy
from distributed import Client, LocalCluster, get_task_stream

import grainkg
from tests import made
from tests.faults import Command, become_rank, free_port

TRAIN = ["train", "--target", "yield_MPa", "--model", "hggat-sym", "--epochs", "2", "--device", "cpu", "--json"]


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def client(scheduler, tmp_path_factory):
    """Its workers start as they would on a node, in a folder of their own."""
    options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, *options]
    workers = [subprocess.Popen(command, cwd=tmp_path_factory.mktemp("node")) for _ in range(2)]
    try:
        with Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            yield client
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.fixture
def other(tmp_path):
    return grainkg.Study.create(tmp_path / "other", "off")


@pytest.fixture(scope="module")
def trained_alone(tmp_path_factory):
    lab = made.lab(folder := tmp_path_factory.mktemp("alone"), conditions=4)
    study = grainkg.Study.create(folder / "study", "off")
    study.ingest(lab.maps, sheet=lab.sheet)
    study.train("yield_MPa", model="hggat-sym", epochs=2, device="cpu")
    return study


@pytest.fixture
def trained(trained_alone, tmp_path):
    """A study whose model 1 is what `TRAIN` gives in one process."""
    return grainkg.Study(shutil.copytree(trained_alone.path, tmp_path / "trained"))


def on_cluster(client, cli, *arguments):
    """Return the command's result, and how many tasks each worker did for it."""
    with get_task_stream(client) as tasks:
        result = cli(*arguments, "--scheduler", client.scheduler.address)
    return result, Counter(task["worker"] for task in tasks.data if task["key"].startswith("_run_and_capture_log"))


def assert_same_model(ours, theirs):
    weights = [safetensors.numpy.load_file(model.path / "weights.safetensors") for model in (ours, theirs)]
    assert list(weights[0]) == list(weights[1])
    for name, values in weights[0].items():
        assert values == pytest.approx(weights[1][name], rel=1e-4, abs=1e-5), name
    pd.testing.assert_frame_equal(ours.held_out, theirs.held_out)
    pd.testing.assert_frame_equal(ours.scores, theirs.scores, rtol=1e-4)


def test_dask_ingests_what_one_process_does(client, cli, study, other, lab, monkeypatch):
    (lab.maps / "broken.ctf").write_text("Channel Text File\n")
    (cut := lab.maps / "c0_0.ctf").write_text(cut.read_text()[:-20])  # read, with a warning
    monkeypatch.chdir(lab.maps.parent)
    alone = cli("ingest", lab.maps, "--sheet", "tests.csv", "--study", study.path, "--json")
    spread, tasks = on_cluster(client, cli, "ingest", "maps", "--sheet", "tests.csv", "--study", other.path, "--json")
    assert tasks.total() == 7
    assert (spread.code, spread.json) == (1, alone.json)
    assert "c0_0: the last line is cut short" in alone.err
    assert set(alone.err.splitlines()) <= set(spread.err.splitlines())
    assert len(alone.json["added"]) == 6
    assert other.microstructures() == study.microstructures()

    (lab.maps / "broken.ctf").unlink()
    for path in (study.path, other.path):
        settings = path / "grainkg.toml"
        settings.write_text(settings.read_text().replace("min_points = 5", "min_points = 50"))
    assert len(on_cluster(client, cli, "ingest", "--study", other.path, "--json")[0].json["redone"]) == 6
    study.ingest()
    assert other.microstructures() == study.microstructures()


def test_dask_simulates_what_one_process_does(client, cli, trained_study, tmp_path):
    (material := tmp_path / "mine.toml").write_text('based_on = "Mg"')
    simulate = ["simulate", "--material", material, "--study", trained_study.path, "--json"]
    spread, tasks = on_cluster(client, cli, *simulate)
    assert tasks.total() == 9 and "simulated_strain" in trained_study.microstructure("c0_0").grains
    assert spread.json == cli(*simulate).json


def test_dask_trains_and_compares_as_one_process_does(client, cli, trained):
    study = trained
    result, tasks = on_cluster(client, cli, *TRAIN, "--study", study.path)
    assert "12 networks on the cluster" in result.err
    assert len(tasks) == 2
    assert_same_model(study.model(1), study.model(2))

    compare = ["compare", "--target", "yield_MPa", "--models", "ridge", "--group", "condition", "--study", study.path]
    result, tasks = on_cluster(client, cli, *compare)
    assert (result.code, result.out) == (0, cli(*compare).out)
    assert tasks


def test_a_cluster_that_does_not_answer_gives_one_message(cli, study, lab):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        for scheduler in (address, "no address"):
            result = cli("ingest", lab.maps, "--study", study.path, "--scheduler", scheduler)
            assert result.code == 1
            assert f"{scheduler} does not answer" in result.err.splitlines()[-1]
    assert study.status()["samples"] == 0


def test_a_cluster_that_stops_gives_one_message(study, lab):
    cluster = LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, grainkg.cluster(cluster.scheduler_address):
        study.ingest(lab.maps, sheet=lab.sheet)
        cluster.close()
        with pytest.raises(grainkg.GrainKGError, match="stopped before"):
            study.train("yield_MPa")
    assert study.status()["models"] == 0


def test_torchrun_trains_one_model_as_one_process_does(trained):
    meeting = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "--nproc-per-node=2"]
    command = [sys.executable, "-m", "torch.distributed.run", *meeting, "-m", "grainkg", *TRAIN]
    result = subprocess.run([*command, "--study", trained.path], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["version"] == trained.status()["models"] == 2
    assert result.stderr.count("Training ") == result.stderr.count("Training 6 networks") == 1  # its half of 12
    assert_same_model(trained.model(1), trained.model(2))


def test_ranks_save_nothing_if_they_see_different_data(trained, tmp_path):
    other, port = grainkg.Study(shutil.copytree(trained.path, tmp_path / "copy")), free_port()
    other.remove("c0_0")
    first = Command(trained, *TRAIN, before=partial(become_rank, 0, port))
    second = Command(other, *TRAIN, before=partial(become_rank, 1, port))
    results = [first.result(), second.result()]
    assert [result.code for result in results] == [1, 1]
    assert "different data" in results[0].errors[0]
    assert trained.status()["models"] == other.status()["models"] == 1
