"""Commands that are killed, and power that is lost."""

import itertools
import os
import random
import shutil
import stat
import time
from functools import partial

import numpy as np
import pytest

import grainkg
from tests import faults, kills, made
from tests.faults import Command, GraphObserver, in_folder, in_graph, kill_inside, leftovers, run, wait_until


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    return faults.two_versions(tmp_path_factory.mktemp("versions"))


@pytest.fixture(scope="module")
def truth(versions):
    return [{path.stem: grainkg.reconstruct(grainkg.read_map(path)) for path in maps.iterdir()} for maps in versions]


def stored_versions(study, truth):
    """Return which version each sample is. It must be one of them, in its tables and in its map."""
    present = {}
    for name in study.samples().index:
        stored = study.microstructure(name)
        present[name] = [version[name] for version in truth].index(stored)
        assert np.array_equal(stored.grain_map.grain, truth[present[name]][name].grain_map.grain)
    return present


def test_an_ingest_killed_at_any_moment_leaves_whole_samples_and_the_next_finishes(study, versions, truth):
    names = sorted(truth[0])
    study.ingest(versions[0])

    def study_files():
        return {path.name for path in study.path.glob("[ps]*/*")}

    def attempt(seed):
        dice, new = random.Random(seed), 1 - seed % 2
        study.remove(absent := dice.choice(names))
        seen, command = study_files(), Command(study, "ingest", versions[new], "--replace")
        enough = len(seen) + dice.randint(1, len(names))
        wait_until(lambda: seen.update(study_files()) or len(seen) >= enough or not command.running, pause=0.001)
        time.sleep(dice.choice([0, dice.uniform(0, 0.01)]))
        killed, present = command.kill().killed, stored_versions(study, truth)
        assert set(present) | {absent} == set(names)
        begun = leftovers(study) or new in present.values()

        report = study.ingest(versions[new], replace=True)
        assert (report.failed, stored_versions(study, truth), leftovers(study)) == ([], dict.fromkeys(names, new), [])
        return killed and begun and report.replaced

    kill_inside(attempt)


def test_a_process_that_dies_in_the_middle_of_a_file_leaves_the_old_one(study, versions, truth, lab):
    study.ingest(versions[0], sheet=lab.sheet)
    lab.sheet.write_text(lab.sheet.read_text().replace("C2", "C1"))
    for kind, arguments in {"sheets": ["--sheet", lab.sheet], "points": [], "samples": []}.items():
        size = min(path.stat().st_size for path in (study.path / kind).glob("*.parquet")) * 3 // 4
        before = partial(faults.limit_files, size, fatal=True)
        assert run(study, "ingest", versions[1], "--replace", *arguments, before=before).code
        assert list((study.path / kind).glob(".*.partial"))
        assert (stored_versions(study, truth), study.status()["conditions"]) == (dict.fromkeys(truth[0], 0), 3)
    assert (len(study.ingest(versions[1], replace=True).replaced), leftovers(study)) == (len(truth[1]), [])


@pytest.mark.neo4j
def test_a_sync_killed_at_any_moment_leaves_whole_samples_and_the_next_finishes(tmp_path, address):
    versions = faults.two_versions(tmp_path, side=64, grains=150)
    (sheet := tmp_path / "tests.csv").write_text("sample,yield_MPa\n" + "".join(f"s{n},{n}\n" for n in range(8)))
    study = grainkg.Study.create(tmp_path / "study", address)
    study.ingest(versions[0], sheet=sheet)

    def attempt(seed):
        dice, old, fingerprints = random.Random(seed), in_folder(study), observer.fingerprints()
        with faults.graph_off(study):
            study.ingest(versions[1 - seed % 2], replace=True)
            study.remove(dice.choice(sorted(old)))
        new, commits = in_folder(study), []
        command = Command(study, "graph", "sync", before=faults.load_by_parts if seed // 2 % 2 else None)
        for count in range(1, dice.randint(2, 4) + 1):
            wait_until(
                lambda n=count: len(observer.fingerprints().items() - fingerprints.items()) >= n or not command.running
            )
            commits.append(time.monotonic())
        time.sleep(dice.random() * (commits[-1] - commits[-2]))  # anywhere in a sample, however slow the machine is
        killed, present = command.kill().killed, observer.samples()
        assert all(counts in (old.get(name), new.get(name)) for name, counts in present.items())
        assert set(present) >= set(old) & set(new)

        assert in_graph(study) == new
        assert observer.query("MATCH (g {study: $study}) WHERE g.grain IS NOT NULL RETURN count(g)") == [
            [sum(grains for grains, _ in new.values())]
        ]
        assert observer.query("RETURN COUNT { (:Sample {study: $study})-[:TAKEN_FROM]->() }") == [[len(new)]]
        return killed and present not in (old, new)

    with GraphObserver(study) as observer:
        kill_inside(attempt)


@pytest.mark.neo4j
def test_a_sync_killed_between_any_two_transactions_leaves_the_old_sample_or_the_new(tmp_path, address):
    study, outcomes = grainkg.Study.create(tmp_path / "study", address), set()
    study.ingest(path := made.map_file(tmp_path / "a.ctf", grains=4))
    with GraphObserver(study) as observer:
        for step in itertools.count():
            old = in_graph(study)
            with faults.graph_off(study):
                study.ingest(made.map_file(path, seed=step, grains=4 if step % 2 else 12))
            if not run(study, "graph", "sync", before=partial(faults.kill_after_transaction, step)).killed:
                break
            outcomes.add([old, in_folder(study)].index(observer.samples()))
    assert outcomes == {0, 1}


def test_a_retrain_killed_at_each_step_of_saving_still_ends_with_the_better_model_in_use(stale, tmp_path):
    kinds = ["os.rename", *(["open", "os.mkdir", "os.remove"] if faults.LONG else [])]
    expected, scratch = stale.study.model().predict(samples=["c2_0"])["value"].tolist(), []
    for step in itertools.count():
        study = grainkg.Study(shutil.copytree(stale.study.path, tmp_path / f"step {step}"))
        result = run(study, "retrain", before=partial(faults.kill_at_step, study.path / "models", step, kinds))
        scratch += leftovers(study)
        assert study.model(1).predict(samples=["c2_0"])["value"].tolist() == expected
        assert not study.retrain().failed
        assert (study.models.table()["status"].tolist(), leftovers(study)) == (["replaced", "current"], [])
        if not result.killed:
            break
    assert len({path.parent.parent for path in scratch}) > 3
    print(f"{step} steps")


def test_a_train_killed_at_any_moment_saves_a_whole_model_or_none(trained_study):
    study = trained_study
    expected = study.model().predict(samples=["c2_0"])["value"].tolist()

    def attempt(seed):
        last, before = study.model().version, set((study.path / "models").iterdir())
        command = Command(study, *faults.TRAIN)
        wait_until(lambda: set((study.path / "models").iterdir()) - before or not command.running, pause=0.001)
        time.sleep(random.Random(seed).uniform(0, 0.03))
        killed, model = command.kill().killed, study.model()
        assert model.version == study.status()["models"] and model.version in (last, last + 1)
        assert model.predict(samples=["c2_0"])["value"].tolist() == expected
        return killed and set(leftovers(study)) - before

    kill_inside(attempt)
    assert (run(study, *faults.TRAIN).code, leftovers(study)) == (0, [])


def test_what_is_acknowledged_has_been_flushed_with_its_name(tmp_path, lab, monkeypatch):
    """After a power cut a file has only the bytes, and a folder only the names, that it had at its last fsync."""
    flushed, fsync = {}, os.fsync

    def state(file):
        if not stat.S_ISDIR((status := os.stat(file)).st_mode):  # noqa: PTH116
            return status.st_size
        return {entry.name: entry.inode() for entry in os.scandir(file) if not entry.name.startswith(".")}

    def noting(file):
        flushed[os.fstat(file).st_ino] = state(file)
        fsync(file)

    def at_risk():
        paths = [study.path.parent, study.path, *study.path.glob("[!.]*"), *study.path.glob("[!.]*/**/*")]
        return [path for path in paths if flushed.get(path.stat().st_ino) != state(path)]

    monkeypatch.setattr(os, "fsync", noting)
    study = grainkg.Study.create(tmp_path / "new" / "study", "off")
    assert not at_risk()
    study.ingest(lab.maps / "c0_0.ctf", sheet=lab.sheet)
    assert not at_risk()
    study.ingest(lab.maps)
    study.train("yield_MPa", model="mean")
    assert not at_risk()
    study.remove("c0_0", "tests.csv")
    assert not at_risk()


@pytest.mark.neo4j
def test_every_command_that_writes_can_be_killed_and_run_again(tmp_path, address):
    killed = kills.kill_all(len(kills.commands(tmp_path)), tmp_path, address)
    assert killed.total() >= len(killed) - 2
