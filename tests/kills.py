"""Killing every command that writes, at seeded steps of its work, on a simulated study.

`python -m tests.kills 1000` does so a thousand times, and prints the count for each command.
"""

import random
import shutil
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import grainkg
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.overlays import overlay_fingerprints
from tests import faults, made

FILE_STEPS = ["open", "os.rename", "os.mkdir", "os.remove", "os.rmdir"]
ADD_ONCE_MORE = {"train", "models rollback"}  # running one of these twice does more than running it once


def make_project(folder):
    """Make a study with samples, sheets, values of grains and three models, beside files that it has yet to take."""
    lab = made.lab(folder, conditions=4)
    study = grainkg.Study.create(folder / "study", "off", simulated=True)
    for name, value in {"hardness": 50, "strain": 0.1}.items():
        rows = "".join(f"{sample},{n},{value + n}\n" for sample in ("c0_0", "c1_0") for n in (1, 2, 3))
        (folder / f"{name}.csv").write_text(f"sample,grain,{name}\n{rows}")
    study.ingest(*lab.maps.glob("c[012]_*"), sheet=[lab.sheet, folder / "hardness.csv"])
    for _ in range(3):
        study.train("yield_MPa", model="mean", baselines="none")
    study.crop("c1_1", (0, 0, 40, 40))
    for number in range(2):
        made.map_file(folder / "again" / f"c0_{number}.ctf", 100 + number)
    (folder / "edited").mkdir()
    (folder / "edited" / "tests.csv").write_text(lab.sheet.read_text("utf-8").replace(",11\n", ",11.5\n"), "utf-8")


def commands(folder):
    """Return the arguments of each command, by its name."""
    return {
        "ingest maps": ["ingest", folder / "maps"],
        "ingest --replace": ["ingest", folder / "again", "--replace"],
        "ingest an edited sheet": ["ingest", "--sheet", folder / "edited" / "tests.csv", "--replace"],
        "ingest grains' values": ["ingest", "--sheet", folder / "strain.csv"],
        "ingest after a change of recipe": ["ingest"],
        "crop": ["crop", "c2_0", "--to", "0,0 50,50"],
        "remove": ["remove", "c0_0", "c1_1", "tests.csv", "hardness"],
        "repair": ["repair"],
        "notices accept": ["notices", "accept", "all"],
        "simulate": ["simulate", "--sample", "c0_0", "--coarsen", "4", "--strain", "0.005"],
        "train": faults.TRAIN,
        "retrain": ["retrain", "--from", folder / "maps", "--settle", "0"],
        "models pin": ["models", "pin", "1"],
        "models rollback": ["models", "rollback"],
        "models delete": ["models", "delete", "1", "2"],
        "graph use": ["graph", "use", "bolt://127.0.0.1:7687"],
        "graph sync": ["graph", "sync"],
    }


def items(study):
    """Return the content of each thing that the study holds, having read all of it."""
    folder = StudyFolder(study.path)
    records, registry = folder.records(), ModelVersions.of(folder)
    held = {("sample", name): record.fingerprint for name, record in records.items()}
    held |= {("sheet", sheet.path.name.split("-")[0]): sheet.fingerprint for sheet in folder.sheets()}
    held |= {("overlays", name): value for name, value in overlay_fingerprints(folder, records).items()}
    held |= {("model", version): len(study.model(version).held_out) for version in registry.versions}
    settings = folder.settings.model_dump(mode="json")
    return held | {"current": registry.current, "accepted": study.status()["accepted_notices"], **settings}


def graph_counts(study):
    text = """MATCH (n {study: $study}) RETURN labels(n)[0] AS kind, count(*) AS n
        UNION ALL MATCH ({study: $study})-[r]->() RETURN type(r) AS kind, count(*) AS n"""
    return dict(study.query(text).to_numpy())


class Trial:
    """One command, with the study before it and after it when nothing interrupts it."""

    def __init__(self, name, project, work, address):
        self.name, self._project, self._work, self._address = name, project, work, address
        study = self._fresh_study()
        self.before, self._arguments = items(study), commands(work)[name]
        (counter := work / "steps").write_text("")
        assert faults.run(study, *self._arguments, before=self._hook(study, None, counter)).code == 0
        self.steps, self.after = len(counter.read_text()), self._outcome(study)

    def kill(self, seed):
        """Kill the command at one of its steps, check what it left, and finish its work."""
        study = self._fresh_study()
        step = random.Random(seed).randrange(self.steps)
        was_killed = faults.run(study, *self._arguments, before=self._hook(study, step)).killed
        left = items(study)
        for key in self.before.keys() | self.after.keys() | left.keys():
            is_between = self.name == "remove" and key[0] == "overlays"  # a sample's values go column by column
            assert (
                key == "graph counts" or is_between or left.get(key) in (self.before.get(key), self.after.get(key))
            ), key
        assert self.name == "repair" or not study.status()["damaged"]
        if not (self.name in ADD_ONCE_MORE and left == self.after):
            again = faults.run(study, *self._arguments)
            assert again.code == 0, again.err
        outcome = self._outcome(study)
        assert outcome == self.after, [key for key in outcome | self.after if outcome.get(key) != self.after.get(key)]
        assert not study.status()["damaged"]
        return was_killed

    def _hook(self, study, step, counter=None):
        if self.name == "graph sync":
            return partial(faults.kill_after_transaction, step, counter)
        return partial(faults.kill_at_step, study.path, step, FILE_STEPS, counter)

    def _outcome(self, study):
        return items(study) | ({"graph counts": graph_counts(study)} if self.name == "graph sync" else {})

    def _fresh_study(self):
        shutil.rmtree(self._work, ignore_errors=True)
        study = grainkg.Study(shutil.copytree(self._project, self._work) / "study")
        if self.name == "ingest after a change of recipe":
            StudyFolder(study.path).change_settings(recipe=grainkg.Recipe(min_points=9))
        elif self.name == "repair":
            for pattern in ("samples/c0-0*.parquet", "sheets/*.parquet"):
                next(study.path.glob(pattern)).write_bytes(b"PAR1")
        elif self.name == "graph sync":
            study.graph.use(self._address)
            study.graph.sync()
            with faults.graph_off(study):
                study.remove("c1_0")
                study.ingest(self._work / "maps" / "c3_0.ctf", sheet=self._work / "edited" / "tests.csv", replace=True)
                study.models.delete(1)
                study.train("yield_MPa", model="mean", baselines="none")
        return study


def kill_all(count, scratch, address):
    """Share out the kills among the commands, and return how many of each fell inside its work."""
    make_project(project := scratch / "project")
    names, killed = list(commands(scratch)), Counter()
    for place, name in enumerate(names):
        trial = Trial(name, project, scratch / "work", address)
        for seed in range(place, count, len(names)):
            try:
                killed[name] += trial.kill(seed)
            except AssertionError as error:
                raise AssertionError(f"{name}, seed {seed}") from error
        print(f"{name}: {killed[name]} kills among {trial.steps} steps", flush=True)
    return killed


if __name__ == "__main__":
    import logging
    import os

    logging.getLogger("grainkg").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        host = grainkg.Study.create(Path(folder) / "host")
        StudyFolder(host.path).change_settings(idle_minutes=600)
        host.graph.sync()
        try:
            status = host.graph.status()
            os.environ["NEO4J_PASSWORD"] = Path(status["password_file"]).read_text()
            print(kill_all(int(sys.argv[1]), Path(folder), status["address"]).total(), "kills, and no fault")
        finally:
            host.graph.stop()
