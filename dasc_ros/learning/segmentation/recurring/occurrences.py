"""Where in each photo the object is: at the features that are linked to the most other places."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dasc_ros.learning.segmentation.recurring.links import Link
from dasc_ros.learning.segmentation.recurring.photos import ClassPhoto
from dasc_ros.learning.segmentation.recurring.windows import are_within, hull_of, size_of
from dasc_ros.records import Array

BELIEVED = 0.5  # of an occurrence's `fit`; below it, most outlines are wrong: see benchmarks.outline_weights

_ROUNDS = 3
_MOST_COPIES = 4  # of the object in one photo
# Strengths count the other photos that show the same features; a known outline counts as this many.
_KNOWN, _WEAKEST, _WEAKEST_COPY = 4.0, 0.15, 0.7
_KNOWN_TRUST, _USUAL_FIT = 3.0, 0.7
_SMALLEST = 6  # pixels
_LEAST_SUPPORT = 1.5  # of a link, within both occurrences
_FULL_SUPPORT = 20  # the more matches a map rests on, the better it carries an outline over


class Neighbour(NamedTuple):
    """The object in another photo, seen from about the same side."""

    occurrence: Occurrence
    from_there: Array  # 3 x 3
    weight: float


@dataclass(eq=False)
class Occurrence:
    """One copy of the object in one photo."""

    photo: ClassPhoto
    core: Array  # the outline of the part that surely belongs to it
    outline: Array
    strength: float
    is_known: bool = False
    neighbours: list[Neighbour] = field(default_factory=list)
    labels: list[Neighbour] = field(default_factory=list)  # known ones, also by way of other neighbours
    fit: float = BELIEVED  # the IoU with the true outline that is to be expected

    @property
    def trust(self) -> float:
        """What its outline is worth to the others."""
        return _KNOWN_TRUST if self.is_known else (max(self.fit, 0.1) / _USUAL_FIT) ** 2


class _Vote(NamedTuple):
    link: Link
    novelty: float  # low if the link may well be the scene's
    weight: float


def find_occurrences(photos: Sequence[ClassPhoto], links: Sequence[Sequence[Link]]) -> list[Occurrence]:
    """With their cores for outlines."""
    votes = _weighed(photos, links)
    found = [_occurrences_in(photo, own) for photo, own in zip(photos, votes, strict=True)]
    features = {
        each: are_within(each.photo.points, each.core, 2 if each.is_known else 0.15 * size_of(each.core) + 4)
        for own in found
        for each in own
    }
    for own, own_votes in zip(found, votes, strict=True):
        for each in own:
            each.neighbours = _neighbours(each, own_votes, found, features)
    return [each for own in found for each in own]


def _weighed(photos: Sequence[ClassPhoto], links: Sequence[Sequence[Link]]) -> list[list[_Vote]]:
    """A link counts for more if its far end recurs too. So what is in all photos outgrows what is in few."""
    votes = []
    for photo, own in zip(photos, links, strict=True):
        novelties = [_novelty(photo, photos[link.other], link) for link in own]
        votes.append(
            [_Vote(link, new, link.confidence * new) for link, new in zip(own, novelties, strict=True)]
        )
    for _ in range(_ROUNDS):
        recurrence = [_recurrence(photo, own) for photo, own in zip(photos, votes, strict=True)]
        far_ends = [[recurrence[link.other][link.other_features].mean() for link in own] for own in links]
        high = np.quantile([float(end) for ends in far_ends for end in ends] or [1.0], 0.9) + 1e-9
        votes = [
            [
                vote._replace(weight=vote.link.confidence * vote.novelty * min(end / high, 1) ** 0.7)
                for vote, end in zip(own, ends, strict=True)
            ]
            for own, ends in zip(votes, far_ends, strict=True)
        ]
    return votes


def _novelty(photo: ClassPhoto, other: ClassPhoto, link: Link) -> float:
    """Photos of one place have like rims, and the place's links span much of them or do not move."""
    here, there = photo.points[link.features], other.points[link.other_features]
    span = min(size_of(here) / np.sqrt(photo.area), size_of(there) / np.sqrt(other.area))
    motion = np.median(np.linalg.norm(here - there, axis=1))
    return float(
        np.interp(photo.rim_colours @ other.rim_colours, (0.55, 0.9), (1, 0.15))
        * np.interp(span, (0.3, 0.6), (1, 0.2))
        * np.interp(motion, (1.5, 4), (0.1, 1))
    )


def _recurrence(photo: ClassPhoto, votes: Sequence[_Vote]) -> Array:
    """For each feature, about the number of other photos that show it."""
    counts = np.zeros(len(photo.points))
    for vote in votes:
        counts[vote.link.features] += vote.weight
    if not photo.known:
        return counts
    is_on_object = np.any([are_within(photo.points, hull_of(each), 0) for each in photo.known], axis=0)
    return (counts + _KNOWN) * is_on_object


def _occurrences_in(photo: ClassPhoto, votes: Sequence[_Vote]) -> list[Occurrence]:
    if photo.known:
        return [
            Occurrence(photo, hull_of(each), each, _KNOWN, is_known=True, fit=1.0) for each in photo.known
        ]
    return list(_strongest_places(photo, sorted(votes, key=lambda vote: -vote.weight)))


def _strongest_places(photo: ClassPhoto, votes: list[_Vote]) -> Iterator[Occurrence]:
    """Take the link whose features recur most, gather the links that lie on it, and repeat with the rest."""
    for copy in range(_MOST_COPIES):
        if not votes:
            return
        hull = _leading_hull(photo, votes)
        is_within = are_within(photo.points, hull, 0.1 * size_of(hull) + 3)
        shares = [is_within[vote.link.features].mean() for vote in votes]
        counts, voters = np.zeros(len(photo.points)), set()
        for vote, share in zip(votes, shares, strict=True):
            if share > 0.4 and vote.link.other not in voters:
                counts[vote.link.features] += vote.weight * share
                voters.add(vote.link.other)
        votes = [vote for vote, share in zip(votes, shares, strict=True) if share < 0.1]
        highest = np.sort(counts)[-5:]
        if highest.mean() > (_WEAKEST_COPY if copy else _WEAKEST):
            core = _hull_without_strays(photo.points[counts > 0.25 * highest[1]])
            if size_of(core) > _SMALLEST:
                yield Occurrence(photo, core, core, float(highest.mean()))


def _leading_hull(photo: ClassPhoto, votes: Sequence[_Vote]) -> Array:
    counts = _recurrence(photo, votes)
    features = max(votes, key=lambda vote: counts[vote.link.features].sum() * vote.weight).link.features
    return _hull_without_strays(
        photo.points[features[counts[features] >= 0.3 * np.sort(counts[features])[-3]]]
    )


def _hull_without_strays(points: Array) -> Array:
    """Even on a long, thin object, no point is much more than twice as far from the middle as is usual."""
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return hull_of(points[distances <= 2.5 * np.median(distances) + _SMALLEST])


def _neighbours(
    occurrence: Occurrence,
    votes: Sequence[_Vote],
    found: Sequence[Sequence[Occurrence]],
    features: dict[Occurrence, Array],
) -> list[Neighbour]:
    """The best one in each other photo. `features` tells which of its photo's each occurrence has."""
    best: dict[int, Neighbour] = {}
    for link, novelty, _ in votes:
        for other in found[link.other]:
            is_shared = features[occurrence][link.features] & features[other][link.other_features]
            support = link.weights[is_shared].sum()
            if support > _LEAST_SUPPORT and is_shared.mean() > 0.2:
                weight = float((1 - np.exp(-support / _FULL_SUPPORT)) * np.sqrt(novelty))
                if link.other not in best or weight > best[link.other].weight:
                    best[link.other] = Neighbour(other, link.from_other, weight)
    return sorted(best.values(), key=lambda each: -each.weight)
