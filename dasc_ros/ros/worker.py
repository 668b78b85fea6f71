"""Hands frames from a subscription to slower work, so that neither age nor memory can grow."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from dasc_ros.errors import DascError


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, DascError) else f"{type(error).__name__}: {error}"


class Worker:
    """A thread behind a queue of one, in which a new item replaces the one that waits.

    `work` gets the item and the `time.monotonic()` of its arrival. Its errors are counted, not raised.
    """

    def __init__(self, work: Callable[[Any, float], None]) -> None:
        self.received = self.dropped = self.failed = self._reported = 0
        self.last_error = ""
        self._least_interval = 0.0
        self._started = -math.inf
        self._work = work
        self._waiting: tuple[Any, float] | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def put(self, item: Any) -> None:
        with self._changed:
            self.received += 1
            self.dropped += self._waiting is not None
            self._waiting = (item, time.monotonic())
            self._changed.notify()

    def limit_rate(self, max_rate: float) -> None:
        """0 is no limit. It also shortens a pause that has begun."""
        with self._changed:
            self._least_interval = 1 / max_rate if max_rate else 0.0
            self._changed.notify()

    def should_move_on(self) -> bool:
        """Whether work that is only waiting for something holds up a newer item, or the end."""
        return self._waiting is not None or self._closed.is_set()

    def failed_lately(self) -> bool:
        """Whether an item has failed since the last call."""
        before, self._reported = self._reported, self.failed
        return self._reported > before

    def close(self) -> None:
        """Returns once the item in progress is done."""
        with self._changed:
            self._closed.set()
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while waiting := self._take():
            self._started = time.monotonic()
            try:
                self._work(*waiting)
            except Exception as error:
                self.last_error = describe(error)
                self.failed += 1

    def _take(self) -> tuple[Any, float] | None:
        with self._changed:
            self._changed.wait_for(self.should_move_on)
            while not self._closed.is_set() and (pause := self._pause_left()) > 0:
                self._changed.wait(min(pause, threading.TIMEOUT_MAX))
            waiting, self._waiting = self._waiting, None
            return None if self._closed.is_set() else waiting

    def _pause_left(self) -> float:
        return self._started + self._least_interval - time.monotonic()
