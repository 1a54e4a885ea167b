"""Compile kernels with Numba, on a disk cache that can never stop a program."""

import functools
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# No kernel raises these, so they can only come from reading or writing the cache.
_CACHE_FAULTS = (OSError, EOFError, pickle.UnpicklingError)
# A kernel may call helpers only from its own folder and from these files.
_SHARED_SOURCES = "_jit.py", "_gibbs/simd.py", "_trees/flat.py"

_HELPER_OPTIONS = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
_NO_REFCOUNT_OPTIONS = {**_HELPER_OPTIONS, "_nrt": False}

#: Decorates a helper that only kernels call.
inlined: Callable[[Callable[..., Any]], Any] = numba.njit(**_HELPER_OPTIONS)
#: The same for one that makes no array and returns none. It counts no references to arrays, which
#: takes an atomic instruction each time, on a counter that all threads share.
inlined_no_refcount: Callable[[Callable[..., Any]], Any] = numba.njit(**_NO_REFCOUNT_OPTIONS)


class Kernel:
    """A function that is compiled on its first call and runs without the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Numba names cache files after the function and watches only the function's own file.
        # A digest in the name makes an edit to a helper beside it, or to a shared source, count.
        function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
        try:
            self._compiled: Any = numba.njit(function, cache=True, **_OPTIONS)
        except RuntimeError:  # no folder is writable
            self._compiled = numba.njit(function, **_OPTIONS)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._compiled(*arguments)
        except _CACHE_FAULTS:
            pass
        try:
            self._compiled.recompile()  # also empties the damaged cache
            return self._compiled(*arguments)
        except _CACHE_FAULTS:
            self._compiled = numba.njit(self._function, **_OPTIONS)
        return self._compiled(*arguments)


@functools.cache
def _digest(folder: Path) -> str:
    shared = [Path(__file__).parent / name for name in _SHARED_SOURCES]
    sources = [*shared, *sorted(folder.glob("*.py"))]
    contents = b"".join(path.read_bytes() for path in sources if path.is_file())
    return hashlib.sha256(contents).hexdigest()[:12]
