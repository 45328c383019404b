"""Where work is done: on this machine's threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar

from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

TASKS_AHEAD = 4  # for each thread; with no bound, results would pile up in memory


class Workers:
    """The threads of this machine. A subclass whose `remote` is true sends the work to other machines."""

    remote = False

    def map(self, work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1) -> Iterator[Result]:
        """Yield the results in order, using this many threads of this machine."""
        if threads == 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(threads)
        # Each task has a copy of the context, so that its notices reach whoever is collecting them.
        futures = (pool.submit(copy_context().run, work, item) for item in items)
        try:
            yield from results_in_order(futures, TASKS_AHEAD * threads)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


LOCAL_WORKERS = Workers()
current_workers: ContextVar[Workers] = ContextVar("workers", default=LOCAL_WORKERS)


def results_in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """Yield the results of futures in order, with no more than `ahead` of them submitted and unread."""
    waiting: deque[Any] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) >= ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def in_parallel(
    description: str,
    work: Callable[[Item], Result],
    items: Sequence[Item],
    faults: list[str],
    workers: Workers = LOCAL_WORKERS,
) -> Iterator[Result]:
    """Yield the results in order, with a progress bar. An item that fails adds its message to `faults`."""
    if not items:
        return
    with progress(description, len(items)) as advance:
        for result in workers.map(partial(_attempt, work), items, min(os.cpu_count() or 1, 8)):
            if isinstance(result, GrainKGError):
                faults.append(str(result))
            else:
                yield result
            advance()


def _attempt(work: Callable[[Item], Result], item: Item) -> Result | GrainKGError:
    try:
        return work(item)
    except GrainKGError as error:
        return GrainKGError(str(error))  # with no traceback, which would keep the item's data alive
