"""The one way to compile a loop."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache

from watchgraph.core.errors import OutputError
from watchgraph.core.fingerprint import content_digest, digest
from watchgraph.core.places import temporary_home

Function = TypeVar("Function", bound=Callable[..., Any])


class _WatchfulCache(FunctionCache):
    """numba watches only the kernel's own file, though it compiles in what the kernel takes from others."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        function = self._py_func
        borrowed = digest(function.__module__, *_compiled_in(function, function.__code__, {function}))
        return (*super()._index_key(signature, codegen), borrowed)

    def load_overload(self, *args: Any) -> Any:
        """A power cut can leave a file of the cache empty. Then the kernel is compiled again."""
        try:
            return super().load_overload(*args)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *args: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(*args)


def _cache_of(function: Any) -> Any:
    """numba tries the code's folder and the user's home, and a hardened container can write to neither."""
    with suppress(RuntimeError):
        return _WatchfulCache(function)
    with suppress(RuntimeError, OSError, OutputError):
        numba.config.CACHE_DIR = str(temporary_home() / "kernels")  # type: ignore[attr-defined]
        return _WatchfulCache(function)
    return NullCache()


def _compiled_in(function: Any, code: CodeType, seen: set[Any]) -> Iterator[object]:
    """The constants that `code` reads, and the files of the kernels that it calls."""
    spaces = [function.__globals__]
    spaces += [vars(value) for value in map(spaces[0].get, code.co_names) if isinstance(value, ModuleType)]
    for value in (space.get(name) for space in spaces for name in code.co_names):
        if isinstance(value, int | float | str | tuple | np.generic):
            yield value
        elif isinstance(value, np.ndarray):
            yield value.shape, value.tobytes()
        elif isinstance(value, numba.core.dispatcher.Dispatcher) and value.py_func not in seen:
            seen.add(value.py_func)
            yield content_digest(Path(value.py_func.__code__.co_filename))
            yield from _compiled_in(value.py_func, value.py_func.__code__, seen)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _compiled_in(function, inner, seen)


def kernel(function: Function) -> Function:
    """Compile `function` with numba: cached on disk, releasing the GIL, and free to vectorise.

    The freedoms granted leave NaN and infinity meaningful.
    """
    freedoms = {"contract", "reassoc", "arcp", "nsz"}
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=freedoms)(function)
    compiled._cache = _cache_of(function)
    return cast(Function, compiled)
