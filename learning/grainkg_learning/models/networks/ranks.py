"""Training under torchrun. Every process runs the same command, and each trains its share of the ensemble."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from grainkg_kg._runtime.files import digest
from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import log

if TYPE_CHECKING:
    from torch import Tensor

_LONGEST_WAIT = timedelta(days=30)  # for the slowest process; if one dies, torchrun ends the others


@dataclass(frozen=True)
class Ranks:
    """This process's place among those that torchrun started. Only numbers pass between them."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @classmethod
    def of_process(cls) -> "Ranks":
        if "TORCHELASTIC_RUN_ID" not in os.environ:
            return cls()
        return cls(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))

    def members_here(self, members: int) -> list[int]:
        return list(range(self.rank, members, self.size))

    def gather(self, weights: Iterable["Tensor"]) -> None:
        """Give each process every member's weights, in place. Members are on the first axis."""
        if self.size == 1:
            return
        from torch import distributed

        for values in weights:
            values[[member for member in range(len(values)) if member % self.size != self.rank]] = 0
            distributed.all_reduce(values)

    def highest(self, number: int) -> int:
        """Return the highest of the numbers that the processes give."""
        if self.size == 1:
            return number
        import torch

        torch.distributed.all_reduce(value := torch.tensor(number), torch.distributed.ReduceOp.MAX)
        return int(value)

    def check_same(self, *about: object) -> None:
        fingerprint = int(digest(*about)[:15], 16)
        if self.highest(fingerprint) != -self.highest(-fingerprint):
            raise GrainKGError("the processes were given different data or options, or the study changed. Run it again")


ALONE = Ranks()
current_ranks: ContextVar[Ranks] = ContextVar("ranks", default=ALONE)


@contextmanager
def process_group() -> Iterator[Ranks]:
    """Meet the other processes, if torchrun started any. Only the first one talks to the user."""
    ranks, level = Ranks.of_process(), log.level
    if ranks.size > 1:
        from torch import distributed

        if not distributed.is_initialized():
            distributed.init_process_group("gloo", timeout=_LONGEST_WAIT)
    token = current_ranks.set(ranks)
    log.setLevel(logging.ERROR if ranks.rank else level)
    try:
        yield ranks
    finally:
        log.setLevel(level)
        current_ranks.reset(token)
