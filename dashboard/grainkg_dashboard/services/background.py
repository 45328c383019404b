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
from grainkg_kg.errors import DiskFull, GrainKGError, error_message
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder

_FOLDER, _PROCESS, _STATE, _LOG = ".training", "process.json", "state.json", "log.txt"


@dataclass
class Run:
    """A training's request, its progress and, at the end, either its model's version or its error."""

    targets: list[str]
    options: dict[str, Any]  # the arguments of `Study.train`
    started: float
    steps: list[str] = field(default_factory=lambda: ["Reading the study"])
    share: float = 0.0  # how much of the last step is done, from 0 to 1
    note: str = ""
    version: int | None = None
    error: str | None = None

    @property
    def running(self) -> bool:
        return self.version is None and self.error is None


def start(study: Study, targets: list[str], **options: Any) -> None:
    """Start training in a new process and return at once. Only one training runs at a time."""
    home = study.path / _FOLDER
    if not targets:
        raise GrainKGError("choose at least one property to predict")
    with StudyFolder(study.path).locked("training"):
        if (run := _checked_run(study)) and run.running:
            raise GrainKGError("a model is being trained already. Wait for it, or stop it")
        _write_state(home, Run(targets, options, time.time()))
        detached: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        with (home / _LOG).open("w") as file:
            command = [sys.executable, "-P", "-m", "grainkg_dashboard.services.background", str(study.path)]
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **detached)
        write_text(home / _PROCESS, json.dumps([child.pid, psutil.Process(child.pid).create_time()]))
        threading.Thread(target=child.wait, daemon=True).start()  # or it would stay a zombie


def latest(study: Study) -> Run | None:
    """Return the run in progress, or else the last one."""
    with StudyFolder(study.path).locked("training"):
        return _checked_run(study)


def stop(study: Study) -> None:
    """Kill the training process. A model is saved whole or not at all, so nothing is left of it."""
    with StudyFolder(study.path).locked("training"):
        if process := _process(study.path / _FOLDER):
            with suppress(psutil.Error):
                process.kill()
                process.wait(5)
            if (run := _read_state(study.path / _FOLDER)) and run.running:
                run.error = "you stopped it"
                _write_state(study.path / _FOLDER, run)


def _checked_run(study: Study) -> Run | None:
    home = study.path / _FOLDER
    alive = _process(home)  # first, since a process writes its result and then ends
    if (run := _read_state(home)) and run.running and not alive:
        run.error = (
            f"its process ended early, perhaps for lack of memory or of room on the disk. Its log is {home / _LOG}"
        )
    return run


def _read_state(home: Path) -> Run | None:
    with suppress(OSError, ValueError, TypeError):
        return Run(**json.loads((home / _STATE).read_text(encoding="utf-8")))
    return None


def _write_state(home: Path, run: Run) -> None:
    write_text(home / _STATE, json.dumps(asdict(run)))


def _process(home: Path) -> psutil.Process | None:
    with suppress(OSError, ValueError, psutil.Error):
        pid, created = json.loads((home / _PROCESS).read_text(encoding="utf-8"))
        process = psutil.Process(pid)
        if abs(process.create_time() - created) < 2 and process.status() != psutil.STATUS_ZOMBIE:  # ids are reused
            return process
    return None


class _ProgressWriter(logging.Handler):
    """A log handler that saves the run's progress, for the page to read."""

    def __init__(self, home: Path, run: Run) -> None:
        super().__init__()
        self._home, self._run, self._written = home, run, 0.0

    def emit(self, record: logging.LogRecord) -> None:
        run, is_step = self._run, record.levelno > logging.DEBUG
        if is_step:
            run.steps.append(record.getMessage())
        run.share, run.note = getattr(record, "share", 0.0), getattr(record, "note", "")
        if is_step or record.created - self._written > 0.5:
            self._written = record.created
            with suppress(PermissionError, DiskFull):  # the first on Windows, while the file is being read
                _write_state(self._home, run)


def _train(study: Study) -> None:
    home = study.path / _FOLDER
    run = _read_state(home)
    assert run
    log.addHandler(_ProgressWriter(home, run))
    log.setLevel(logging.DEBUG)
    try:
        run.version = study.train(*run.targets, **run.options).version
    except (GrainKGError, OSError) as error:
        run.error = error_message(error)
    with StudyFolder(study.path).locked("training"):
        _write_state(home, run)


if __name__ == "__main__":
    _train(Study(sys.argv[1]))
