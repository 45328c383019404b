import json
import signal
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from filelock import FileLock

from grainkg import GrainKGError
from grainkg.workflows.saving import save_model
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.evaluation.promotion import contest
from grainkg_learning.store.fitted import FittedModel
from tests import made


@pytest.fixture
def growing(study, tmp_path):
    """A study with four of its twelve conditions in, and a model of them that cannot know the rest."""
    lab = made.lab(tmp_path, conditions=12, maps=1)
    study.ingest(*(lab.maps / f"c{n}_0.ctf" for n in range(8, 12)), sheet=lab.sheet)
    study.train("yield_MPa", model="hall-petch")
    return lab


def logged(study):
    return [json.loads(line) for line in (study.path / "retrain.log").read_text().splitlines()]


def test_it_does_nothing_until_the_data_change_and_then_keeps_the_better_model(study, growing, cli):
    def run(*options):
        result = cli("retrain", *options, "--json", "--study", study.path)
        return result.code, result.json["trained"], result.json["promoted"], study.model().version

    assert run() == (0, False, False, 1)
    assert run("--from", growing.maps, "--settle", 0) == (0, True, True, 2)
    assert run("--from", growing.maps, "--settle", 0) == (0, False, False, 2)
    assert (study.model().card["name"], study.model().card["conditions"]) == ("hall-petch", 12)
    assert [len(line["ingested"]) for line in logged(study)] == [0, 8, 0]
    assert "8 of them new" in logged(study)[1]["jobs"][0]["verdict"]


def test_a_model_spoiled_by_a_typing_error_is_kept_but_not_used_or_tried_again(study, growing):
    study.retrain(growing.maps, settle=0)
    rows = pd.read_csv(growing.sheet)
    rows.assign(yield_MPa=rows["yield_MPa"].mask(rows.index == 5, 12900)).to_csv(growing.sheet, index=False)
    report = study.retrain(sheet=growing.sheet, settle=0)
    assert (report.trained, report.promoted, study.model().version) == (True, False, 2)
    assert study.models.table()["status"].tolist() == ["replaced", "current", "not in use"]
    assert not study.retrain().trained


def test_a_new_map_of_a_condition_that_the_champion_knew_is_no_test():
    def rows(samples, values, **columns):
        return pd.DataFrame({"sample": samples, "target": "y", "value": values, **columns})

    challenger = rows(["a", "a2", "b"], [1.5, 1.5, 3.5], measured=[1.0, 1, 3], group=[0, 0, 1])
    result = contest(challenger, rows(["a"], [2.0], fold=0), rows(["a", "a2", "b"], [1.0, 1.0, 5.0]), [])
    assert (result.groups, result.new_groups, result.champion / result.challenger) == (2, 1, pytest.approx(3))


def test_pinning_and_rolling_back(study, growing, cli):
    def current(*action):
        rows = cli("models", *action, "--json", "--study", study.path).json
        return [(row["version"], row["status"]) for row in rows if row["status"] in ("pinned", "current")]

    assert current("pin") == [(1, "pinned")]
    report = study.retrain(growing.maps, settle=0)
    assert (report.trained, report.promoted, "pinned" in report.jobs[0]["verdict"]) == (True, False, True)
    assert (study.train("yield_MPa", model="mean").version, study.model().version) == (3, 1)
    with pytest.raises(GrainKGError, match="pinned"):
        study.models.roll_back()
    assert [current(*action) for action in (["pin", 2], ["unpin"], ["rollback"])] == [
        *([(2, "pinned")], [(2, "current")], [(3, "current")])
    ]
    assert "no model 9" in cli("models", "pin", 9, "--study", study.path).err


def test_each_job_is_repeated_and_the_current_one_stays_current(study, growing):
    study.train("elongation_pct", model="mean")
    report = study.retrain(growing.maps, settle=0)
    assert [job["targets"] for job in report.jobs] == [["yield_MPa"], ["elongation_pct"]]
    assert study.model().card["targets"] == ["elongation_pct"]


def test_two_spellings_of_a_target_are_one_job(study, growing):
    study.train("yield", model="hall-petch")
    assert study.models.table()["status"].tolist() == ["replaced", "current"]
    assert [job["targets"] for job in study.retrain(growing.maps, settle=0).jobs] == [["yield"]]


def test_saving_a_model_reads_no_other_card(study, growing):
    (study.model().path / "model.json").write_text("unreadable")
    assert (study.train("yield_MPa", model="mean").version, study.model().version) == (2, 2)


def test_a_table_model_is_retrained_when_rows_are_added(study, tmp_path):
    def write(count):
        rows = [f"Bal.,{zinc},{100 + 30 * zinc + zinc % 2}" for zinc in range(count)]
        (tmp_path / "alloys.csv").write_text("\n".join(["Mg,Zn,yield_MPa", *rows]))
        return tmp_path / "alloys.csv"

    study.ingest(sheet=write(4))
    study.train("yield_MPa")
    assert "6 of them new" in study.retrain(sheet=write(10), settle=0).jobs[0]["verdict"]


def test_a_file_that_is_still_being_written_is_left_for_the_next_run(study, growing):
    whole, done = (path := growing.maps / "c0_0.ctf").read_bytes(), threading.Event()

    def acquire():
        for end in range(2000, len(whole), 20):
            path.write_bytes(whole[:end])
            if done.wait(0.05):
                return

    (writer := threading.Thread(target=acquire)).start()
    try:
        report = study.retrain(growing.maps, settle=1)
    finally:
        done.set()
        writer.join()
    assert (len(report.ingested), report.failed) == (7, [])
    path.write_bytes(whole)
    assert study.retrain(growing.maps, settle=0.1).ingested == ["c0_0"]


def test_a_failed_or_overlapping_run_leaves_the_model_and_says_so(study, growing, cli):
    study.remove("c8_0", "c9_0")
    with FileLock(study.path / ".locks" / "retrain"):
        assert cli("retrain", "--study", study.path).code == 75
    failed = cli("retrain", "--study", study.path)
    assert (failed.code, "at least 3" in failed.err, study.model().version) == (1, True, 1)
    assert [(line["busy"], len(line["failed"])) for line in logged(study)] == [(True, 0), (False, 1)]
    assert "not a schedule" in cli("retrain", "--cron", "nightly", "--study", study.path).err


def test_it_keeps_to_a_schedule_until_it_is_stopped(study, growing):
    command = [sys.executable, "-m", "grainkg", "retrain", "--cron", "* * * * * *", "--study", study.path]
    with subprocess.Popen([*command, "--from", growing.maps, "--settle", "0"]) as process:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and not ((study.path / "retrain.log").exists() and len(logged(study)) > 1):
            time.sleep(0.2)
        process.send_signal(signal.SIGTERM)
    assert (process.returncode, [line["trained"] for line in logged(study)[:2]]) == (0, [True, False])


def test_a_nightly_run_undoes_no_correction_and_no_removal(study, growing, tmp_path):
    (fix := tmp_path / "fix.csv").write_text("sample,yield_MPa\nc8_0,111\n")
    study.ingest(sheet=fix)
    study.remove("c9_0")
    assert "c9_0" not in study.retrain(growing.maps, sheet=growing.sheet, settle=0).ingested
    assert study.model(2).held_out.set_index("sample")["measured"]["c8_0"] == 111
    assert study.ingest(growing.maps).added == ["c9_0"]
    made.map_file(growing.maps / "c9_0.ctf", seed=1)
    assert study.retrain(growing.maps, settle=0).ingested == ["c9_0"]


def test_an_inbox_with_no_maps_is_no_fault_but_a_missing_one_is(study, growing, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    sheet = growing.sheet.rename(inbox / "tests.csv")
    assert study.retrain(inbox, sheet=sheet, settle=0).failed == []
    assert "unplugged" in study.retrain(tmp_path / "unplugged", settle=0).failed[0]


def test_a_change_of_recipe_makes_the_model_out_of_date_and_retraining_replaces_it(study, growing, caplog):
    settings = study.path / "grainkg.toml"
    settings.write_text(settings.read_text().replace("threshold_deg = 10.0", "threshold_deg = 55"))
    assert "another recipe" in study.model().predict().attrs["out_of_date"] and "out of date" in caplog.text
    assert not study.models.table()["up_to_date"].any()
    assert study.retrain().promoted and study.model().card["recipe"]["threshold_deg"] == 55
    assert study.model().out_of_date is None and not study.retrain().trained


def test_old_rejected_models_are_pruned_and_no_number_is_used_twice(trained_study, cli):
    study, folder = trained_study, StudyFolder(trained_study.path)
    folder.change_settings(keep_unpromoted=2)
    for _ in range(4):
        save_model(folder, FittedModel.load(study.model(1).path), promote=False, over=1)
    study.models.pin(2)
    study.models.pin(1)
    study.models.unpin()
    assert study.retrain().deleted == [3]
    assert "current" in cli("models", "delete", "1", "--study", study.path).err
    assert cli("models", "delete", "4-5", "--study", study.path).code == 0
    assert study.train("yield_MPa", model="mean", baselines="none").version == 6
    assert study.models.delete(unused=True) == [1, 2] and study.models.table()["version"].tolist() == [6]
