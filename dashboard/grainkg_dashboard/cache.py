"""What all visitors share between clicks. It is in memory, and is made again when the study changes."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

import grainkg
from grainkg_dashboard.server import STUDY_VARIABLE
from grainkg_dashboard.services import listening
from grainkg_dashboard.services.state import StudyState, change_stamp

_Value = TypeVar("_Value")


class _Store:
    """The values that were used last. Each repeats, whenever it is used, the warnings that its making gave."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[str, tuple[Any, list[str]]] = OrderedDict()

    def get(self, key: tuple[Hashable, ...], make: Callable[[], _Value]) -> _Value:
        name = repr((study_path(), key))
        if (entry := self._values.get(name)) is None:
            with listening.listen() as warnings:  # outside the lock, so that no visitor waits for another's work
                entry = make(), warnings
        with self._lock:
            self._values[name] = entry
            self._values.move_to_end(name)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        listening.repeat(entry[1])
        return cast(_Value, entry[0])


# `key` must name everything that a value depends on. `large` is for those that hold a whole map.
small, large, _states = _Store(200).get, _Store(4).get, _Store(2).get


def study_path() -> Path:
    """Return the folder of the study that is being served."""
    return Path(os.environ[STUDY_VARIABLE])


def state() -> StudyState:
    """Return the study's state, which is read again only if its folder has changed."""
    return _states((change_stamp(study_path()),), lambda: StudyState(grainkg.Study(study_path())))


def microstructure(state: StudyState, sample: str) -> grainkg.Microstructure:
    """Return a sample with its map, and with the values that were laid over its grains."""
    return large(state.key_of(sample), lambda: state.study.microstructure(sample))
