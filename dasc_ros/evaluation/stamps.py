"""Pairs things with a recording's frames by their stamps."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from dasc_ros.io.bags import Bag, Record
from dasc_ros.io.frames import Frame
from dasc_ros.io.messages import NANOSECONDS, stamp_of

_TOLERANCE = 1_000_000  # nanoseconds: stamps lose digits in file names and floats
_IN_NAME = re.compile(r"(?<!\d)(?:(\d+)\.(\d{3,9})|(\d+_|\d{10})(\d{9}))(?:_r(\d+))?(?!\d)")


class Moment(NamedTuple):
    """Stamps repeat in a bag that loops, and from a camera that leaves them at zero."""

    stamp: int
    repeat: int = 0

    @property
    def file_stem(self) -> str:
        seconds, nanoseconds = divmod(self.stamp, NANOSECONDS)
        return f"{seconds:010}_{nanoseconds:09}" + (f"_r{self.repeat}" if self.repeat else "")


def moment_in(name: str) -> Moment | None:
    """From a file's name, which a labelling tool may have added to."""
    if not (found := _IN_NAME.search(name)):
        return None
    seconds, fraction = found[1] or found[3].rstrip("_"), found[2] or found[4]
    return Moment(int(seconds) * NANOSECONDS + int(fraction.ljust(9, "0")), int(found[5] or 0))


class Clock:
    """Turns the stamps of one stream, in their order, into moments."""

    def __init__(self) -> None:
        self._seen: Counter[int] = Counter()

    def moment(self, stamp: int) -> Moment:
        self._seen[stamp] += 1
        return Moment(stamp, self._seen[stamp] - 1)


def with_moments(frames: Iterable[Frame]) -> Iterator[tuple[Moment, Frame]]:
    clock = Clock()
    return ((clock.moment(frame.stamp or 0), frame) for frame in frames)


class MomentIndex:
    """Finds the position, in a sequence, of the item of a given moment."""

    def __init__(self, moments: Iterable[Moment]) -> None:
        self._positions = {moment: position for position, moment in enumerate(moments)}
        self._stamps = sorted({moment.stamp for moment in self._positions})

    def find(self, moment: Moment) -> int | None:
        after = bisect_left(self._stamps, moment.stamp)
        neighbours = self._stamps[max(0, after - 1) : after + 1]
        nearest = min(neighbours, key=lambda stamp: abs(stamp - moment.stamp), default=None)
        if nearest is None or abs(nearest - moment.stamp) >= _TOLERANCE:
            return None
        return self._positions.get(Moment(nearest, moment.repeat))


class StampedTopic:
    """A topic's messages by moment. Only their stamps are held, so ask for them in order."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._bag, self._topic = bag, topic
        stamps = (stamp_of(message) for _, message in bag.messages([topic]))
        self.index = MomentIndex(map(Clock().moment, stamps))
        self._stream, self._next = bag.messages([topic]), 0

    def at(self, moment: Moment) -> tuple[Record, Any] | None:
        position = self.index.find(moment)
        if position is None:
            return None
        if position < self._next:
            self._stream, self._next = self._bag.messages([self._topic]), 0
        skipped, self._next = position - self._next, position + 1
        return next(islice(self._stream, skipped, None))
