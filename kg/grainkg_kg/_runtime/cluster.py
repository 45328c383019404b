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

from grainkg_kg._runtime.workers import AHEAD, Item, Result, Workers, current_workers, in_order
from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import log, progress

_CONNECT_SECONDS = 5


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Within this block, `ingest`, `train`, `retrain` and `compare` work on a Dask cluster.

    `scheduler` is its address, or a cluster object such as dask-jobqueue's `SLURMCluster`. None changes nothing.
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
        """`work` and all that it refers to travel once, however many items there are."""
        client = self._client
        with self._explained():
            shared, ahead = self._submit(partial(_same, work)), AHEAD * max(sum(client.nthreads().values()), 8)
            for result, notes in in_order((self._submit(partial(_noting, item), shared) for item in items), ahead):
                for level, note in notes:
                    log.log(level, "%s", note)
                yield result

    @cached_property
    def _client(self) -> Any:
        """Connected on first use, so that a run with nothing to do needs no cluster."""
        try:
            from distributed import Client
        except ImportError as error:
            raise GrainKGError('a cluster needs Dask. In the clone of grainkg: pip install ".[dask]"') from error
        try:
            client = self._stack.enter_context(Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise GrainKGError(f"{self._name} does not answer. An address looks like tcp://HOST:8786") from error
        with self._explained(), progress("Waiting for a worker of the cluster"):
            try:
                theirs = client.submit(version, "grainkg", pure=False).result()
            except PackageNotFoundError:
                theirs = "no"
        if theirs != version("grainkg"):
            raise GrainKGError(f"{self._name} has {theirs} grainkg, and needs {version('grainkg')} as here")
        return client

    def _submit(self, *call: Any) -> Any:
        # Through the scheduler, which can then send it again when a worker's time runs out.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError

        try:
            yield
        except KilledWorker as error:
            raise GrainKGError(f"workers of {self._name} keep dying at one task. Give them more memory") from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise GrainKGError(f"{self._name} stopped before the work was done") from error


def _same(value: Item) -> Item:
    return value


def _noting(item: Item, work: Callable[[Item], Result]) -> tuple[Result, list[tuple[int, str]]]:
    """The result, and the warnings that the user would otherwise never see."""
    notes, thread = [], threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if own := record.thread == thread:
            notes.append((record.levelno, record.getMessage()))
        return not own

    log.addFilter(note)
    try:
        return work(item), notes
    finally:
        log.removeFilter(note)
