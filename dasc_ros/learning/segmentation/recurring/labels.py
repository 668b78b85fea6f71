"""Carries known outlines from photo to photo, along the surest chains of neighbours."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from dasc_ros.learning.segmentation.recurring.occurrences import Neighbour, Occurrence

_MOST_LABELS = 3  # for one occurrence
_FAINTEST = 0.01  # a chain's weight: the product of its steps'


def carry_labels(occurrences: Sequence[Occurrence]) -> None:
    """Fill in each one's `labels`."""
    for occurrence in occurrences if any(each.is_known for each in occurrences) else ():
        known = (each for each in _reached_from(occurrence) if each.occurrence.is_known)
        occurrence.labels = list(islice(known, _MOST_LABELS))


def _reached_from(start: Occurrence) -> Iterator[Neighbour]:
    """The surest first."""
    chains, waiting, reached = [Neighbour(start, np.eye(3), 1.0)], [(-1.0, 0)], set()
    while waiting:
        chain = chains[heapq.heappop(waiting)[1]]
        if chain.occurrence in reached or chain.weight < _FAINTEST:
            continue
        reached.add(chain.occurrence)
        yield chain
        for other, from_there, weight in chain.occurrence.neighbours:
            heapq.heappush(waiting, (-chain.weight * weight, len(chains)))
            chains.append(Neighbour(other, chain.from_there @ from_there, chain.weight * weight))
