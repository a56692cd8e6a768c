"""The one way to compile a loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` with numba: cached on disk, releasing the GIL, and free to vectorise.

    The freedoms granted leave NaN and infinity meaningful. The disk cache notices edits to the kernel's own
    file only, so keep kernels that call each other in one file.
    """
    freedoms = {"contract", "reassoc", "arcp", "nsz"}
    return cast(
        Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=freedoms)(function)
    )
