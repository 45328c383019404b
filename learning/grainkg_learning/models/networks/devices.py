"""Where the networks run. One setting governs training and prediction, and a GPU that fails gives way to the CPU."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import torch

from grainkg_kg._runtime.device import Device, wanted_device
from grainkg_kg.errors import GrainKGError
from grainkg_kg.notices import notify
from grainkg_learning.models.networks.ranks import current_ranks

CPU = torch.device("cpu")

_Result = TypeVar("_Result")


def choose_device(wanted: Device | None = None) -> torch.device:
    """Return the GPU if one is wanted and works, and else the CPU. With "cpu", CUDA is never touched."""
    wanted = wanted or wanted_device()
    if wanted == "cpu":
        return CPU
    if not torch.cuda.is_available():
        if wanted == "cuda":
            raise GrainKGError("no CUDA device is available")
        return CPU
    gpu = torch.device("cuda", current_ranks.get().local_rank % torch.cuda.device_count())
    if fault := _fault_of(gpu):
        notify("GPU", f"this build of torch cannot use it ({fault}), so the CPU is used", "Set `device` to cpu")
        return CPU
    return gpu


def falling_back(work: Callable[[torch.device], _Result], device: torch.device) -> _Result:
    """Do the work on the device, or if a GPU runs out of memory, do it again on the CPU."""
    if device.type == "cuda":
        try:
            return work(device)
        except RuntimeError as error:
            if not any(words in str(error) for words in ("out of memory", "_ALLOC_FAILED")):
                raise
        # Outside the handler, whose traceback holds the tensors.
        torch.cuda.empty_cache()
        notify("GPU", "it ran out of memory, so the CPU is used", "To go there at once, set `device` to cpu")
    return work(CPU)


@cache
def _fault_of(gpu: torch.device) -> str | None:
    """Run a kernel, since a card that torch was not built for still counts as available."""
    try:
        with warnings.catch_warnings(action="ignore"):
            square = torch.ones(2, 2, device=gpu)
            (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0]
    return None
