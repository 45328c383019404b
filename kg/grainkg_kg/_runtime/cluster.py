"""Workers of a Dask cluster."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from grainkg_kg._runtime.workers import TASKS_AHEAD, Item, Result, Workers, current_workers, results_in_order
from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import log, progress

_CONNECT_SECONDS = 5


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Run `ingest`, `train`, `retrain` and `compare` on a Dask cluster, within a `with` block.

    The workers need the same version of grainkg, and must see the map files at the same paths. Only this process
    writes to the study.

    Parameters
    ----------
    scheduler
        The scheduler's address, such as "tcp://head:8786", or a cluster object such as dask-jobqueue's
        `SLURMCluster`. With None, the work stays on this machine.

    Raises
    ------
    GrainKGError
        When the first task is sent, if Dask is not installed, or the cluster does not answer or has another version.

    Examples
    --------
    >>> with grainkg.cluster("tcp://head:8786"):  # doctest: +SKIP
    ...     study.ingest("maps")
    """
    with ExitStack() as stack:
        if scheduler is not None:
            stack.callback(current_workers.reset, current_workers.set(_DaskWorkers(scheduler, stack)))
        yield


class _DaskWorkers(Workers):
    remote = True

    def __init__(self, scheduler: Any, stack: ExitStack) -> None:
        self._scheduler, self._stack = scheduler, stack
        self._name = f"the Dask cluster at {getattr(scheduler, 'scheduler_address', scheduler)}"

    def map(self, work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1) -> Iterator[Result]:
        """Yield the results in order. `work` and all that it refers to are sent to the cluster only once."""
        client = self._client
        with self._translating_errors():
            of_cluster = _count_threads(client)
            remote_work = self._submit(partial(_identity, work))
            futures = (self._submit(partial(_run_and_capture_log, item), remote_work) for item in items)
            for result, messages in results_in_order(futures, TASKS_AHEAD * max(of_cluster, 8)):
                for level, message in messages:
                    log.log(level, "%s", message)
                yield result

    @cached_property
    def _client(self) -> Any:
        """Connect on first use, so that a run with nothing to do needs no cluster."""
        try:
            from distributed import Client
        except ImportError as error:
            raise GrainKGError('a cluster needs Dask. In the clone of grainkg: pip install ".[dask]"') from error
        try:
            client = self._stack.enter_context(Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise GrainKGError(f"{self._name} does not answer. An address looks like tcp://HOST:8786") from error
        with self._translating_errors(), progress("Waiting for a worker of the cluster"):
            try:
                remote_version = client.submit(version, "grainkg", pure=False).result()
            except PackageNotFoundError:
                remote_version = "no"
        if remote_version != version("grainkg"):
            raise GrainKGError(f"{self._name} has {remote_version} grainkg, and needs {version('grainkg')} as here")
        return client

    def _submit(self, *call: Any) -> Any:
        # Through the scheduler, which can then send it again when a worker's time runs out.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError

        try:
            yield
        except KilledWorker as error:
            raise GrainKGError(f"workers of {self._name} keep dying at one task. Give them more memory") from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise GrainKGError(f"{self._name} stopped before the work was done") from error


def _count_threads(client: Any) -> int:
    try:
        return int(sum(client.nthreads().values()))
    except OSError as error:  # caught only here, since one that a task raises is about that task's files
        raise CancelledError from error


def _identity(value: Item) -> Item:
    return value


def _run_and_capture_log(item: Item, work: Callable[[Item], Result]) -> tuple[Result, list[tuple[int, str]]]:
    """Return the result and what was logged meanwhile, which the user would not see in a worker's log."""
    messages, thread = [], threading.get_ident()

    def capture(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return True
        messages.append((record.levelno, record.getMessage()))
        return False

    log.addFilter(capture)
    try:
        return work(item), messages
    finally:
        log.removeFilter(capture)
