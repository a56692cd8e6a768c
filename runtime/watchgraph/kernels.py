"""The one way to compile a loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401 (it defines symbols that compiled code may link to)

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """Loads machine code without first setting up the compiler, which takes longer than a short video."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile `function` with numba: cached on disk, releasing the GIL, and free to vectorise.

    The freedoms granted leave NaN and infinity meaningful. The disk cache notices edits to the kernel's own
    file only, so keep kernels that call each other in one file.
    """
    freedoms = {"contract", "reassoc", "arcp", "nsz"}
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=freedoms)(function)
    compiled._cache = _QuickCache(function)
    return cast(Function, compiled)
