"""The array type and the compiler settings that all numerical code shares."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba sets up its whole compiler before it reads its cache, which takes longer than a million points do."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that compiled code needs of it
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compiled(function: _Function) -> _Function:
    """Compile once per installation, and release the GIL so that files are read in parallel threads.

    Keep to plain loops: loading code that calls such as `np.max` imports SciPy, which slows every start.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _QuickCache(function)
    return cast(_Function, dispatcher)
