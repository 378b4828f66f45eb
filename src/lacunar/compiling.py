"""The one compile policy. Importing this imports numba, so import kernels on first use.

Kernels are serial and release the GIL: threads and workers belong above them. Keep a kernel
in the same file as the kernels that it calls, since numba's cache misses edits elsewhere.
"""

import contextlib
import functools
import logging
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

__all__ = ["inline_kernel", "kernel", "summing_kernel"]

Function = TypeVar("Function", bound=Callable[..., Any])

# Not `fastmath=True`, which assumes that NaN never occurs.
_REORDERED_SUMS = {"reassoc", "contract"}
_compiled_here: set[Any] = set()


def kernel(function: Function) -> Function:
    """Compile on first call, and cache on disk where anywhere is writable.

    Parameters
    ----------
    function : callable
        Written for numba's nopython mode.
    """
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that its loops use vector instructions.

    Parameters
    ----------
    function : callable
        Written for numba's nopython mode.
    """
    return _compile(function, fastmath=_REORDERED_SUMS)


def inline_kernel(function: Function) -> Function:
    """A small `kernel` that is pasted into its callers, which saves counting references.

    Parameters
    ----------
    function : callable
        Written for numba's nopython mode.
    """
    return _compile(function, inline="always")


def _compile(function: Function, **options: Any) -> Function:
    jit = functools.partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        compiled = jit(cache=True)
    except RuntimeError:  # No cache folder is writable.
        compiled = jit()
    if hasattr(compiled, "compile"):  # Not under NUMBA_DISABLE_JIT.
        compiled.compile = functools.partial(_despite_the_cache, compiled, compiled.compile)
    _compiled_here.add(compiled)
    return cast(Function, compiled)


def _despite_the_cache(compiled: Any, compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """The cache only saves time, so a full disk or a damaged entry must not stop a run."""
    try:
        return compile_for(signature)
    except (EOFError, pickle.UnpicklingError):
        compiled.recompile()  # Empties this kernel's cache.
    except OSError:
        return compile_for(signature)  # It was compiled, and only saving it failed.
    with contextlib.suppress(OSError):
        compile_for(signature)
    return compile_for(signature)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow. numba sends no event for a kernel in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        logging.getLogger(__name__).debug("A kernel is compiling.")  # A worker then gets more time.
        if not self.said and started.data["dispatcher"] in _compiled_here:
            self.said = True
            logging.getLogger("lacunar").info("Compiling; later runs reuse the result.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
