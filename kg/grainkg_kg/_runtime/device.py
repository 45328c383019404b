"""The one setting that says whether networks may use a GPU."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, cast, get_args

from grainkg_kg.errors import GrainKGError

Device = Literal["auto", "cpu", "cuda"]
DEVICE_VARIABLE = "GRAINKG_DEVICE"

_chosen: ContextVar[Device | None] = ContextVar("device", default=None)


def wanted_device(of_study: Device = "auto") -> Device:
    """Return the device that has been asked for, or else that of the variable, or else the study's."""
    return _chosen.get() or _parse(os.environ.get(DEVICE_VARIABLE) or of_study)


@contextmanager
def using_device(name: str | None, of_study: Device = "auto") -> Iterator[None]:
    """Run all networks on the named device meanwhile, or with no name on the wanted one."""
    token = _chosen.set(_parse(name) if name else wanted_device(of_study))
    try:
        yield
    finally:
        _chosen.reset(token)


def _parse(name: str) -> Device:
    if name.lower() not in get_args(Device):
        raise GrainKGError(f"the device must be auto, cpu or cuda, not {name!r}")
    return cast(Device, name.lower())
