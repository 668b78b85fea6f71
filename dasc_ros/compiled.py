"""How hot loops are compiled, and where the machine code is kept between starts."""

import math
import os
import re
import tempfile
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from dasc_ros.records import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_CACHE_LINE = 64
# Infinities and NaN keep their meaning; sums may be reordered, so that loops vectorise.
_FASTMATH = {"contract", "reassoc", "arcp", "nsz"}
# Without inlining, a fresh kernel and a cached one call differently rounded copies of their parts.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FASTMATH, "forceinline": True}


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use. It releases the GIL, so `threads.split_rows` can spread it."""
    # The name is the cache's key. numba alone would miss an update to a part that lies in another file.
    source = Path(function.__code__.co_filename)
    function.__qualname__ += f"_{_checksum(source)}"
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the home folder can be written
        folder = _private_temporary_folder()
        numba.config.CACHE_DIR = str(folder or "")  # type: ignore[attr-defined]
        compiled = numba.njit(cache=folder is not None, **_OPTIONS)(function)
    if compiled.stats.cache_path:
        _delete_outdated(Path(compiled.stats.cache_path), source)
    return compiled


def inlined(function: _Function) -> _Function:
    """A part of a kernel that makes no array of its own, and so need not count references."""
    return register_jitable(_nrt=False, **_OPTIONS)(function)


class NotCachedError(Exception):
    """A kernel would have to be compiled."""


class _Refusal(event.Listener):
    def on_start(self, _: Any) -> None:
        raise NotCachedError

    def on_end(self, _: Any) -> None:
        pass


def cached_kernels_only() -> AbstractContextManager[Any]:
    """Within it, no thread compiles."""
    return event.install_listener("numba:compile", _Refusal())


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """An empty array that starts on a cache line. NumPy's do not, and each vector would span two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


@cache
def _checksum(source: Path) -> str:
    """Of a file and all of ours that it imports, however indirectly: a kernel freezes their constants."""
    reached, waiting = {source}, [source]
    while waiting:
        new = _imports_of(waiting.pop()) - reached
        reached |= new
        waiting += new
    return f"{zlib.crc32(b''.join(map(_content_of, sorted(reached)))):08x}"


@cache
def _content_of(source: Path) -> bytes:
    return source.read_bytes()


@cache
def _imports_of(source: Path) -> set[Path]:
    names = re.findall(rb"^from dasc_ros\.([\w.]+) import", _content_of(source), re.MULTILINE)
    paths = (_PACKAGE.joinpath(*name.decode().split(".")) for name in names)
    return {path / "__init__.py" if path.is_dir() else path.with_suffix(".py") for path in paths}


@cache
def _delete_outdated(folder: Path, source: Path) -> None:
    """What was compiled from earlier versions of `source`, or from files beside it that are gone."""
    for cached in folder.glob("*.nb[ic]"):
        origin = source.with_name(f"{cached.name.partition('.')[0]}.py")
        if not origin.exists() or (origin == source and f"_{_checksum(source)}-" not in cached.name):
            with suppress(OSError):  # it only takes up room
                cached.unlink()


def _private_temporary_folder() -> Path | None:
    """Cached kernels are run as code, so a folder that another user controls will not do."""
    try:
        folder = Path(tempfile.gettempdir()) / f"dasc-kernels-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
    return folder if is_private and os.access(folder, os.W_OK) else None
