"""How the time loops are compiled. The cache saves time, and nothing depends on it."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Compiled code in other files takes these in, and numba watches only a function's own file.
_SHARED_SOURCES = ("_simd.py", "_clipping.py", "_reservoir_kernels.py", "_form_kernels.py")


@cache
def _shared_digest() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in _SHARED_SOURCES)
    return hashlib.sha256(b"".join(sources)).hexdigest()


class _ForgivingCache(FunctionCache):
    """Compiles again where numba's own cache raises: on a damaged file, or on a full disk."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index too, which may be beyond repair
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _shared_digest())


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` when it is first called, and keep the result on disk if possible."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        dispatcher._cache = _ForgivingCache(function)  # numba has no public way to choose one
    return dispatcher


# For what only compiled code calls. It is cached as a part of its callers.
inner = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
inlined = numba.njit(
    error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
)
