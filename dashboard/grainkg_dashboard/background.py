"""Training in a process of its own, which outlives whoever started it. Its state is two files in the study."""

import json
import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import psutil

from grainkg.study import Study
from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import DiskFull, GrainKGError, described
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder

_FOLDER, _OWNER, _STATE, _LOG = ".training", "process.json", "state.json", "log.txt"


@dataclass
class Run:
    targets: list[str]
    options: dict[str, Any]  # of `Study.train`
    started: float
    steps: list[str] = field(default_factory=lambda: ["Reading the study"])
    share: float = 0.0  # of the last step
    note: str = ""
    version: int | None = None
    error: str | None = None

    @property
    def running(self) -> bool:
        return self.version is None and self.error is None


def start(study: Study, targets: list[str], **options: Any) -> None:
    home = study.path / _FOLDER
    if not targets:
        raise GrainKGError("choose at least one property to predict")
    with StudyFolder(study.path).locked("training"):
        if (run := _read(study)) and run.running:
            raise GrainKGError("a model is being trained already. Wait for it, or stop it")
        _write(home, Run(targets, options, time.time()))
        detached: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        with (home / _LOG).open("w") as file:
            command = [sys.executable, "-P", "-m", "grainkg_dashboard.background", str(study.path)]
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **detached)
        write_text(home / _OWNER, json.dumps([child.pid, psutil.Process(child.pid).create_time()]))
        threading.Thread(target=child.wait, daemon=True).start()  # or it would stay a zombie


def latest(study: Study) -> Run | None:
    """The run in progress, or else the last."""
    with StudyFolder(study.path).locked("training"):
        return _read(study)


def stop(study: Study) -> None:
    """A model is saved whole or not at all, so nothing is left of it."""
    with StudyFolder(study.path).locked("training"):
        if process := _process(study.path / _FOLDER):
            with suppress(psutil.Error):
                process.kill()
                process.wait(5)
            if (run := _stored(study.path / _FOLDER)) and run.running:
                run.error = "you stopped it"
                _write(study.path / _FOLDER, run)


def _read(study: Study) -> Run | None:
    home = study.path / _FOLDER
    alive = _process(home)  # first, since a process writes its result and then ends
    if (run := _stored(home)) and run.running and not alive:
        run.error = (
            f"its process ended early, perhaps for lack of memory or of room on the disk. Its log is {home / _LOG}"
        )
    return run


def _stored(home: Path) -> Run | None:
    with suppress(OSError, ValueError, TypeError):
        return Run(**json.loads((home / _STATE).read_text(encoding="utf-8")))
    return None


def _write(home: Path, run: Run) -> None:
    write_text(home / _STATE, json.dumps(asdict(run)))


def _process(home: Path) -> psutil.Process | None:
    with suppress(OSError, ValueError, psutil.Error):
        number, created = json.loads((home / _OWNER).read_text(encoding="utf-8"))
        process = psutil.Process(number)
        if abs(process.create_time() - created) < 2 and process.status() != psutil.STATUS_ZOMBIE:  # numbers are reused
            return process
    return None


class _Follower(logging.Handler):
    def __init__(self, home: Path, run: Run) -> None:
        super().__init__()
        self._home, self._run, self._written = home, run, 0.0

    def emit(self, record: logging.LogRecord) -> None:
        run, is_step = self._run, record.levelno > logging.DEBUG
        run.steps += [record.getMessage()] * is_step
        run.share, run.note = getattr(record, "share", 0.0), getattr(record, "note", "")
        if is_step or record.created - self._written > 0.5:
            self._written = record.created
            with suppress(PermissionError, DiskFull):  # the first on Windows, while the file is being read
                _write(self._home, run)


def _work(study: Study) -> None:
    run = _stored(home := study.path / _FOLDER)
    assert run
    log.addHandler(_Follower(home, run))
    log.setLevel(logging.DEBUG)
    try:
        run.version = study.train(*run.targets, **run.options).version
    except (GrainKGError, OSError) as error:
        run.error = described(error)
    with StudyFolder(study.path).locked("training"):
        _write(home, run)


if __name__ == "__main__":
    _work(Study(sys.argv[1]))
