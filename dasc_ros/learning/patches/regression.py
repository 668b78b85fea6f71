"""Learns the gallery: a kernel ridge regression from a candidate's appearance to each class.

A regression costs its entries cubed, so many classes are regressed in groups. Each group is set against
the entries outside it that are most like its own, and so a class loses little when others are added.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.patches.gallery import PROJECTED_SIZE, Gallery, keys_of, kinship
from dasc_ros.features.patches.projection import evened_within, principal_projection
from dasc_ros.features.patches.runtime import product
from dasc_ros.learning.patches.examples import Examples
from dasc_ros.records import Array

_GROUP_ENTRIES, _RIVAL_ENTRIES = 4200, 2000  # of one regression: a few seconds, and 150 MB
_CLASS_ENTRIES = 170  # at least, while all classes together stay under the next
_MOST_ENTRIES = 16000  # every close look is compared with each
_LEAST_ENTRIES = 6  # of a class
_SHRINKAGE = 1.0
_RIDGE = 0.1
_SHOWN_WELL = 0.7  # of an entry's target


class Regression(NamedTuple):
    gallery: Gallery
    coefficients: Array  # (classes, entries)
    entries: list[Array]  # for each class, those that show it well


def learn_gallery(classes: Sequence[Examples], background: Examples) -> Regression:
    most = _entries_a_class([len(each) for each in classes])
    parts = [each.some(most) for each in classes]
    entries = Examples.joined([*parts, background])
    sizes = [len(each) for each in parts]
    owners = np.repeat(np.arange(len(parts)), sizes)
    targets = np.zeros((len(entries), len(parts)), np.float32)
    targets[np.arange(len(owners)), owners] = entries.targets[: len(owners), 0]
    good = [np.flatnonzero(own >= _SHOWN_WELL).astype(np.int32) for own in targets.T]

    appearances = entries.values()
    projection = principal_projection(appearances, PROJECTED_SIZE, 0)
    projection = evened_within(projection, [appearances[own] for own in good], _SHRINKAGE)
    keys = keys_of(appearances, projection)

    coefficients = np.zeros_like(targets)
    for group in _groups(sizes):
        members = np.flatnonzero(np.isin(owners, group))
        rows = np.r_[members, _rivals(keys, members, targets[:, group])]
        coefficients[np.ix_(rows, group)] = _regressed(keys[rows], targets[np.ix_(rows, group)])
    return Regression(Gallery(projection, keys.astype(np.float16)), coefficients.T.copy(), good)


def _entries_a_class(sizes: Sequence[int]) -> int:
    """At most. What small classes do not use goes to the large ones."""
    most = max(_GROUP_ENTRIES // len(sizes), _CLASS_ENTRIES)
    while most > _LEAST_ENTRIES and np.minimum(sizes, most).sum() > _MOST_ENTRIES:
        most -= 1
    return most


def _groups(sizes: Sequence[int]) -> Iterator[list[int]]:
    """Runs of classes, in the order in which they were taught."""
    group: list[int] = []
    for at, size in enumerate(sizes):
        if group and size + sum(sizes[each] for each in group) > _GROUP_ENTRIES:
            yield group
            group = []
        group.append(at)
    yield group


def _rivals(keys: Array, members: Array, targets: Array) -> Array:
    """The entries besides `members` that are most like one of their classes."""
    others = np.setdiff1d(np.arange(len(keys)), members)
    typical = unit_rows(product(np.ascontiguousarray(targets.T), keys))
    likeness = product(keys[others], typical.T).max(axis=1)
    return others[np.argsort(-likeness, kind="stable")[:_RIVAL_ENTRIES]]


def _regressed(keys: Array, targets: Array) -> Array:
    kernel = kinship(keys, keys)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    return linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False), targets)
