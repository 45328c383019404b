"""Long work in a process of its own, which outlives its page and can be stopped. Each kind runs once at a time."""

import json
import logging
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import psutil

from grainkg_dashboard.services import listening
from grainkg_dashboard.services.state import change_stamp
from grainkg_kg._runtime.files import delete, write_text
from grainkg_kg._runtime.processes import DETACHED
from grainkg_kg.errors import DiskFull, GrainKGError, error_message
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder

RESULT, ARCHIVE, REPORT = "result", "files.zip", "report.html"  # among a job's files. The first starts many names

_FOLDER, _PROCESS, _STATE, _LOG = ".jobs", "process.json", "state.json", "log.txt"


@dataclass
class Job:
    """A request in words and as arguments, its progress and, at the end, either its outcome or its error."""

    kind: str
    title: str
    request: dict[str, Any]
    started: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    step: str = "Starting"
    share: float = 0.0  # how much of the step is done, from 0 to 1
    warnings: list[str] = field(default_factory=list)
    outcome: dict[str, Any] | None = None
    error: str | None = None
    stamp: str = ""  # of the study that the outcome is of

    @property
    def running(self) -> bool:
        return self.outcome is None and self.error is None


def stamp_for(study: Path, kind: str) -> str:
    """Return a hash of what a job's outcome depends on. A simulation writes overlays, and depends on none."""
    return change_stamp(study, with_overlays=kind != "simulate")


def files_of(study: Path, kind: str) -> Path:
    """Return the folder of the files that a job reads and writes."""
    return study / _FOLDER / kind / "files"


def start(
    study: Path, kind: str, title: str, request: dict[str, Any], prepare: Callable[[Path], None] | None = None
) -> Job:
    """Start a job of `tasks` and return at once. `prepare` first puts its input in the folder of its files."""
    home = study / _FOLDER / kind
    with StudyFolder(study).locked("jobs"):
        if (earlier := _checked(home)) and earlier.running:
            raise GrainKGError(f"this is under way already: {earlier.title}. Wait for it, or stop it")
        delete(home / _STATE)
        shutil.rmtree(files_of(study, kind), ignore_errors=True)
        files_of(study, kind).mkdir(parents=True)
        if prepare:
            prepare(files_of(study, kind))
        _write(home, job := Job(kind, title, request))
        with (home / _LOG).open("wb") as file:
            command = [sys.executable, "-P", "-m", "grainkg_dashboard.services.tasks", str(study), kind]
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **DETACHED)
        write_text(home / _PROCESS, json.dumps([child.pid, psutil.Process(child.pid).create_time()]))
        threading.Thread(target=child.wait, daemon=True).start()  # or it would stay a zombie
    return job


def latest(study: Path, kind: str) -> Job | None:
    """Return the job of this kind that is under way, or else the last one."""
    if not (study / _FOLDER / kind / _STATE).exists():
        return None
    with StudyFolder(study).locked("jobs"):
        return _checked(study / _FOLDER / kind)


def under_way(study: Path) -> list[Job]:
    """List the jobs that are running."""
    found = (latest(study, path.parent.name) for path in sorted(study.glob(f"{_FOLDER}/*/{_STATE}")))
    return [job for job in found if job and job.running]


def stop(study: Path, kind: str) -> None:
    """Kill a job. Each sample, sheet and model is stored whole or not at all, so the study stays sound."""
    home = study / _FOLDER / kind
    with StudyFolder(study).locked("jobs"):
        if process := _process(home):
            with suppress(psutil.Error):
                # On Windows a virtual environment's Python is a launcher. A Neo4j that the job started must live on.
                for twin in [child for child in process.children() if child.cmdline()[1:] == process.cmdline()[1:]]:
                    twin.kill()
                process.kill()
                process.wait(5)
            if (job := _read(home)) and job.running:
                job.error = "you stopped it. What it had finished is kept"
                _write(home, job)
                shutil.rmtree(files_of(study, kind), ignore_errors=True)


def dismiss(study: Path, kind: str) -> None:
    """Forget a job that has ended."""
    with StudyFolder(study).locked("jobs"):
        if (job := _checked(study / _FOLDER / kind)) and not job.running:
            delete(study / _FOLDER / kind / _STATE)


def carry_out(study: Path, kind: str, task: Callable[..., dict[str, Any]]) -> None:
    """Do a job that has been started, in its own process, and keep its state up to date."""
    home, writing, written = study / _FOLDER / kind, threading.Lock(), 0.0
    job = _read(home)
    assert job

    def note(step: str, share: float) -> None:
        nonlocal written
        is_due, job.step, job.share = step != job.step or time.time() - written > 0.5, step, share
        if is_due:
            with writing, suppress(DiskFull):
                written = time.time()
                _write(home, job)

    log.setLevel(logging.DEBUG)
    stamp = stamp_for(study, kind)
    with listening.listen() as warnings, listening.follow(note):
        try:
            outcome, error = task(**job.request), None
        except (GrainKGError, OSError) as fault:
            outcome, error = None, error_message(fault)
    with writing, StudyFolder(study).locked("jobs"):
        job.outcome, job.error, job.warnings, job.stamp = outcome, error, warnings, stamp
        if kind in ("ingest", "redo"):  # its outcome is of the study that it leaves
            job.stamp = stamp_for(study, kind)
        _write(home, job)


def _checked(home: Path) -> Job | None:
    alive = _process(home)  # first, since a process writes its result and then ends
    if (job := _read(home)) and job.running and not alive:
        where = f"{_FOLDER}/{home.name}/{_LOG}"
        job.error = f"its process ended early, perhaps for lack of memory or of room on the disk. See {where}"
    return job


def _read(home: Path) -> Job | None:
    with suppress(OSError, ValueError, TypeError):
        return Job(**json.loads((home / _STATE).read_bytes()))
    return None


def _write(home: Path, job: Job) -> None:
    # The study's own path is left out, since the study may be sent to someone.
    study = json.dumps(str(home.parents[1] / "x"))[1:-2]
    write_text(home / _STATE, json.dumps(asdict(job)).replace(study, ""))


def _process(home: Path) -> psutil.Process | None:
    with suppress(OSError, ValueError, psutil.Error):
        pid, created = json.loads((home / _PROCESS).read_bytes())
        process = psutil.Process(pid)
        if abs(process.create_time() - created) < 2 and process.status() != psutil.STATUS_ZOMBIE:  # ids are reused
            return process
    return None
