"""The array type and the compiler settings that all numerical code shares."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile a function once per installation. It releases the GIL, so that threads can read files in parallel."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: _Function) -> _Function:
    """Compile a function into each compiled one that calls it, so that its values can stay in registers."""
    return cast(_Function, numba.njit(forceinline=True, error_model="numpy")(function))
