"""Sharing a loop between threads, in parts that do not depend on how many threads there are."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

_LEAST_CELLS_FOR_A_THREAD = 16_000  # with fewer, handing out the work takes longer than doing it


class Share(Protocol):
    """Call `work(first, last, *arguments)` for each part of `range(count)`, and return the results in order."""

    def __call__(self, work: Callable[..., Any], count: int, part: int, *arguments: Any) -> list[Any]: ...


@contextmanager
def sharing(threads: int, cells: int) -> Iterator[Share]:
    """Yield the function that shares a loop between as many of these threads as the grid is worth."""
    threads = max(1, min(threads, cells // _LEAST_CELLS_FOR_A_THREAD))
    with ThreadPoolExecutor(threads) as pool:

        def share(work: Callable[..., Any], count: int, part: int, *arguments: Any) -> list[Any]:
            if count <= part:
                return [work(0, count, *arguments)]
            each = map if threads == 1 else pool.map
            return list(each(lambda first: work(first, min(first + part, count), *arguments), range(0, count, part)))

        yield share
