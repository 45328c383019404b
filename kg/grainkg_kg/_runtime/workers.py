"""Where work is done: on this machine's threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 4  # tasks for each thread; with no bound, results would pile up in memory


class Workers:
    remote = False

    def map(self, work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1) -> Iterator[Result]:
        """The results in order. `threads` is how many this machine should use."""
        if threads == 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from in_order((pool.submit(work, item) for item in items), AHEAD * threads)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


HERE = Workers()
current_workers: ContextVar[Workers] = ContextVar("workers", default=HERE)


def in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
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
    workers: Workers = HERE,
) -> Iterator[Result]:
    """The results in order. An item that fails leaves its message in `faults`, and the others go on."""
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
