"""Commands as real processes, to be killed, starved of space, or run at once."""

import itertools
import multiprocessing
import os
import resource
import signal
import socket
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType, SimpleNamespace

import neo4j
import psutil
import pytest

from grainkg.cli import main
from grainkg_kg.graph import load
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.settings import change_settings
from tests import made

KILLS = int(os.environ.get("GRAINKG_TEST_KILLS", "3"))  # for each test that kills at random moments
LONG = KILLS > 20  # the long run also kills at more kinds of step
PATIENCE = 300  # seconds; only a test that is about to fail waits so long
TRAIN = ["train", "--target", "yield_MPa", "--model", "mean", "--baselines", "none"]  # the quickest of trainings

# Forked from a process that has done the imports, which take far longer than the work.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.faults", "grainkg.study", "grainkg.workflows.training", "pyarrow.dataset"])

_SAMPLES = """
MATCH (s:Sample {study: $study})
RETURN s.name AS name, COUNT { (s)-[:HAS_GRAIN]->() } AS grains,
  COUNT { (s)-[:HAS_GRAIN]->()-[:STRONGLY_CONNECTS|WEAKLY_CONNECTS]->() } / 2 AS pairs
UNION ALL
MATCH (g:Grain {study: $study}) WHERE NOT ()-[:HAS_GRAIN]->(g)
RETURN 'grains of no sample' AS name, 1 AS grains, 0 AS pairs
"""


class Command:
    """`grainkg ARGUMENTS --study STUDY`, running. `before` is called first, in the new process."""

    def __init__(self, study, *arguments, before=None):
        self._output = tempfile.TemporaryDirectory()
        for name in ("out", "err"):
            Path(self._output.name, name).touch()
        words = [str(word) for word in (*arguments, "--study", study.path)]
        self._process = _PROCESSES.Process(target=_run, args=(words, dict(os.environ), self._output.name, before))
        # The new process would run the main module again, and Streamlit's AppTest leaves its script there.
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
            self._process.start()

    @property
    def running(self):
        return self._process.is_alive()

    def kill(self):
        self._process.kill()
        return self.result()

    def result(self):
        self._process.join(PATIENCE)
        self._process.kill()
        wait_until(lambda: not _in_session(self._process.pid))  # it may leave no worker behind
        with self._output as folder:
            out, err = Path(folder, "out").read_text(), Path(folder, "err").read_text()
        assert "Traceback" not in err, err
        errors = [line for line in err.splitlines() if line.startswith("Error: ")]
        code = self._process.exitcode
        return SimpleNamespace(code=code, killed=code < 0, out=out, err=err, errors=errors)


def _run(words, environment, output, before):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(Path(output, name), os.O_WRONLY), descriptor)
    if before:
        before()
    main(words)


def _in_session(leader):
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == leader and is_alive(process):
                return True
    return False


def run(study, *arguments, before=None):
    return Command(study, *arguments, before=before).result()


def limit_files(size, fatal=False):
    """No file can grow beyond `size`. If `fatal`, the write that tries ends the process as abruptly as a kill."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    sys.dont_write_bytecode = True
    if fatal:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def become_rank(rank, port):
    """Set what torchrun sets for one of two processes."""
    os.environ.update(TORCHELASTIC_RUN_ID="test", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    os.environ.update(WORLD_SIZE="2", RANK=str(rank), LOCAL_RANK=str(rank))


def load_by_parts():
    """Load samples as if they were too large for one transaction."""
    load.ROWS_AT_ONCE = 200


def _is_last(steps, step, counter):
    """Count a step, in the file `counter` too if there is one."""
    if counter:
        os.write(counter, b".")
    return next(steps) == step


def kill_after_transaction(step, counter=None):
    """The process is killed as soon as its nth transaction has ended."""
    steps, end = itertools.count(), neo4j.Transaction.__exit__
    counter = counter and os.open(counter, os.O_WRONLY)

    def ending(*details):
        end(*details)
        if _is_last(steps, step, counter):
            os.kill(os.getpid(), signal.SIGKILL)

    neo4j.Transaction.__exit__ = ending


def kill_at_step(folder, step, kinds, counter=None):
    """The process is killed just before its nth operation of these kinds on a file in `folder`."""
    steps, counter = itertools.count(), counter and os.open(counter, os.O_WRONLY)

    def count(event, details):
        reads = event == "open" and not details[2] & os.O_ACCMODE
        is_step = event in kinds and not reads and str(details[0]).startswith(str(folder))
        if is_step and _is_last(steps, step, counter):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)


def wait_until(condition, pause=0.02):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def kill_inside(attempt, wanted=KILLS):
    """Repeat `attempt(seed)` until it has returned true `wanted` times, for a kill that fell inside the work."""
    inside = 0
    for seed in range(10 * wanted + 10):
        if attempt(seed):
            inside += 1
        if inside == wanted:
            print(f"{seed + 1} kills, {inside} of them inside the work")
            return
    raise AssertionError(f"only {inside} kills fell inside the work")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def graph_off(study):
    """Let the folder get ahead of the graph. A local server keeps running."""
    settings = (path := study.path / "grainkg.toml").read_bytes()
    change_settings(path, graph="off")
    yield
    path.write_bytes(settings)


def leftovers(study):
    """Return the scratch files, and the maps that no sample uses."""
    used = {record.fingerprint for record in StudyFolder(study.path).records().values()}
    unused = [path for path in study.path.glob("points/*") if path.stem not in used]
    return unused + [path for pattern in (".*.partial", "[!.]*/.*.partial") for path in study.path.glob(pattern)]


def in_folder(study):
    """Return each sample's counts of grains and boundaries."""
    records = StudyFolder(study.path).records()
    return {name: (record.summary["grains"], record.summary["pairs"]) for name, record in records.items()}


def in_graph(study):
    """Return the same counts by a query, which brings the graph up to date first."""
    return {name: (grains, pairs) for name, grains, pairs in study.query(_SAMPLES, timeout=PATIENCE).to_numpy()}


class GraphObserver:
    """A client that sees the graph as it is, with no sync, as any other Neo4j tool would."""

    def __init__(self, study):
        status = study.graph.status()
        file, self._study = status.get("password_file"), status["study_id"]
        password = Path(file).read_text() if file else os.environ["NEO4J_PASSWORD"]
        self._driver = neo4j.GraphDatabase.driver(
            status["address"], auth=("neo4j", password), notifications_min_severity="OFF"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._driver.close()

    def query(self, text):
        with self._driver.session() as session:
            return session.run(text, study=self._study).values()

    def fingerprints(self):
        return dict(self.query("MATCH (s:Sample {study: $study}) RETURN s.name, s.fingerprint"))

    def samples(self):
        """Return the counts once two reads agree, since the commit of a killed client may still be under way."""

        def is_steady():
            with suppress(neo4j.exceptions.Neo4jError):
                rows[:] = self.query(_SAMPLES)
                return rows == self.query(_SAMPLES)

        rows = []
        wait_until(is_steady)
        return {name: (grains, pairs) for name, grains, pairs in rows}


def two_versions(folder, count=8, side=48, grains=30):
    """Write two folders of maps with the same names and different grains."""
    for version in (0, 1):
        for n in range(count):
            made.map_file(folder / str(version) / f"s{n}.ctf", 100 * version + n, side=side, grains=grains + version)
    return [folder / "0", folder / "1"]
