"""One pool of threads for all compiled kernels, so that no two pools fight over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros.errors import SettingsError

_Item = TypeVar("_Item")
_Value = TypeVar("_Value")

_MOST_BY_DEFAULT = 8  # a frame has too little work for more

_this_thread = threading.local()


def _mark_as_worker() -> None:
    _this_thread.is_worker = True


def _start_pool(count: int = 0) -> None:
    global _count, _pool
    _count = count or min(cv2.getNumberOfCPUs(), _MOST_BY_DEFAULT)
    _pool = ThreadPoolExecutor(_count, "dasc", _mark_as_worker)


_count: int
_pool: ThreadPoolExecutor
_start_pool()
os.register_at_fork(after_in_child=lambda: _start_pool(_count))  # threads do not survive a fork


def set_threads(count: int) -> None:
    """Cap this process's pools: ours, OpenCV's and BLAS's. 0 is one thread a core, at most 8."""
    if count < 0:
        raise SettingsError(f"threads must be 0 (automatic) or more, not {count}")
    _start_pool(count)
    cv2.setNumThreads(_count)
    threadpool_limits(_count)


def free_threads() -> int:
    # A worker that waited for other workers could wait for ever.
    return 1 if getattr(_this_thread, "is_worker", False) else _count


def split_rows(kernel: Callable[..., None], rows: int, *arguments: Any, least: int = 32) -> None:
    """Run `kernel(start, stop, *arguments)` over `range(rows)`, with `least` rows or more a thread."""
    parts = max(1, min(free_threads(), rows // least))
    edges = [rows * part // parts for part in range(parts + 1)]
    others = [_pool.submit(kernel, edges[part], edges[part + 1], *arguments) for part in range(1, parts)]
    was_worker, _this_thread.is_worker = getattr(_this_thread, "is_worker", False), True
    try:
        kernel(0, edges[1], *arguments)
    finally:
        _this_thread.is_worker = was_worker
    for other in others:
        other.result()


def share_rows(kernel: Callable[..., None], rows: int, *arguments: Any) -> None:
    """Run `kernel(numbers, *arguments)`, with rows dealt out in turn: for rows sorted by their cost."""
    parts = max(1, min(free_threads(), rows))
    split_rows(lambda part, _: kernel(np.arange(part, rows, parts), *arguments), parts, least=1)


def side_by_side(*jobs: Callable[[], _Value]) -> list[_Value]:
    """The jobs' results. The calling thread starts on the first."""
    results: dict[int, _Value] = {}
    share_rows(lambda numbers: results.update((at, jobs[at]()) for at in numbers), len(jobs))
    return [results[at] for at in range(len(jobs))]


def map_in_order(work: Callable[[_Item], _Value], items: Iterable[_Item]) -> Iterator[_Value]:
    """Like `map`, on the pool, and never more than a few items ahead of the reader."""
    if free_threads() == 1:
        yield from map(work, items)
        return
    running: deque[Future[_Value]] = deque()
    try:
        for item in items:
            running.append(_pool.submit(work, item))
            if len(running) > 2 * _count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for abandoned in running:
            abandoned.cancel()
