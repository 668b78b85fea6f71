"""Keeps glibc from holding on to the memory of models that have been replaced. Elsewhere it does nothing."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call before threads start, or each thread that loads a model grows a heap of its own."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
