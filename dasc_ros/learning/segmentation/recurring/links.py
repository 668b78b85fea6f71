"""Links two photos wherever several features of one match the other's under one affine map."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dasc_ros.coding.search import AtomIndex
from dasc_ros.learning.segmentation.recurring.photos import ClassPhoto
from dasc_ros.records import Array
from dasc_ros.threads import map_in_order

# A match counts by its lead: how much its cosine exceeds that of the best match among strangers.
_LEAST_LEAD, _EVEN_LEAD, _LEAD_SHARPNESS = -0.02, 0.04, 35
_MOST_MATCHES = 400
_SEEDS = 40  # the best matches, each of which is tried as the map
_MOST_LINKS = 3  # between two photos: the scene, the object, and a copy of it
_LEAST_SUPPORT = 2.0  # most links that are weaker join unrelated things
_TURN_TOLERANCE = 0.6  # of a feature's size and direction, relative to the map's
_TOLERANCES = (0.35, 0.2, 0.1, 0.06)  # pixels of error for each pixel of distance, as the fit improves
_FARTHEST = 120  # pixels beyond which the tolerance grows no more
_STIFFNESS = 150.0  # in square pixels: against shear that only a few matches ask for
_MOST_SHEAR = 0.5
_CELL = 12  # pixels: a corner that is found at several scales is still one place


class Link(NamedTuple):
    """From one photo to another. The arrays have a row for each match that fits the map."""

    other: int
    features: Array
    other_features: Array
    weights: Array
    from_other: Array  # 3 x 3
    confidence: float  # from 0 to 1


class _Matches(NamedTuple):
    """Positions are complex numbers."""

    features: Array
    other_features: Array
    here: Array
    there: Array
    turns: Array  # the factor from a feature's frame to its match's
    sides: Array  # of the features' windows
    weights: Array

    def only(self, rows: Array) -> "_Matches":
        return _Matches(*(field[rows] for field in self))


class _Map(NamedTuple):
    """z -> turn * (z - origin) + shear * conj(z - origin) + target. Columns hold several maps."""

    turn: Array
    shear: Array
    origin: Array
    target: Array


def link_photos(photos: Sequence[ClassPhoto]) -> list[list[Link]]:
    """Each photo's links to the others."""

    def to_earlier(other: int) -> list[tuple[int, Link]]:
        index = AtomIndex(photos[other].descriptors)
        return [
            (number, link)
            for number, photo in enumerate(photos[:other])
            for link in _links(_match(photo, photos[other], index), other)
        ]

    links: list[list[Link]] = [[] for _ in photos]
    for found in map_in_order(to_earlier, range(len(photos))):
        for number, link in found:
            back = np.linalg.inv(link.from_other)
            links[number].append(link)
            links[link.other].append(
                Link(number, link.other_features, link.features, link.weights, back, link.confidence)
            )
    return links


def _match(photo: ClassPhoto, other: ClassPhoto, index: AtomIndex) -> _Matches:
    """Best first. A feature may match twice, as the object may be there twice."""
    nearest, cosines = index.strongest(photo.descriptors, 2, photo.chance + _LEAST_LEAD)
    features, ranks = np.nonzero(nearest >= 0)
    partners = nearest[features, ranks]
    leads = cosines[features, ranks] - (photo.chance[features] + other.chance[partners]) / 2
    # A repeated pattern matches one feature many times, and is no surer for it.
    weights = expit((leads - _EVEN_LEAD) * _LEAD_SHARPNESS) / np.sqrt(np.bincount(partners)[partners])
    matches = _Matches(
        features,
        partners,
        here=photo.points[features] @ (1, 1j),
        there=other.points[partners] @ (1, 1j),
        turns=other.frames[partners] / photo.frames[features],
        sides=np.abs(photo.frames[features]),
        weights=weights,
    )
    return matches.only(np.argsort(-weights, kind="stable")[:_MOST_MATCHES])


def _links(matches: _Matches, other: int) -> Iterator[Link]:
    for _ in range(_MOST_LINKS):
        if matches.weights.sum() < _LEAST_SUPPORT:
            return
        mapping = _best_seed(matches)
        weights = _agreement(matches, mapping, _TOLERANCES[0])
        if weights.sum() < _LEAST_SUPPORT:
            return
        is_used = weights > 0
        for tolerance in _TOLERANCES[1:]:
            mapping = _fitted(matches, weights)
            weights = _agreement(matches, mapping, tolerance)
        fits, support = weights > 0, float(weights.sum())
        places = len(np.unique(matches.here[fits].real // _CELL + 1j * (matches.here[fits].imag // _CELL)))
        if support > _LEAST_SUPPORT and places >= 3 and abs(mapping.shear) < _MOST_SHEAR * abs(mapping.turn):
            # Half of the links with a support of 4 are on the object, and few that lie in under 6 places.
            confidence = 1 - np.exp(-(support - 1.5) / 4 * min(places / 6, 1))
            features, partners = matches.features[fits], matches.other_features[fits]
            yield Link(other, features, partners, weights[fits], np.linalg.inv(_matrix(mapping)), confidence)
        matches = matches.only(~(fits | is_used))


def _best_seed(matches: _Matches) -> _Map:
    seeds = np.s_[:_SEEDS, None]
    turns = matches.turns[seeds]
    maps = _Map(turns, np.zeros_like(turns), matches.here[seeds], matches.there[seeds])
    best = _agreement(matches, maps, _TOLERANCES[0]).sum(axis=1).argmax()
    return _Map(*(field[best, 0] for field in maps))


def _agreement(matches: _Matches, mapping: _Map, tolerance: float) -> Array:
    """Each match's weight, faded by how badly it fits."""
    offsets = matches.here - mapping.origin
    misses = mapping.turn * offsets + mapping.shear * offsets.conj() + mapping.target - matches.there
    allowed = 3 + 0.15 * matches.sides + tolerance * np.minimum(np.abs(offsets), _FARTHEST)
    errors = (np.abs(misses) / allowed) ** 2 + (np.abs(matches.turns - mapping.turn) / _TURN_TOLERANCE) ** 2
    return matches.weights * np.maximum(1 - errors / np.abs(mapping.turn) ** 2, 0)


def _fitted(matches: _Matches, weights: Array) -> _Map:
    """Least squares, in which a feature's own turn counts like points around it."""
    weights = weights + 1e-9
    origin, target = (weights @ points / weights.sum() for points in (matches.here, matches.there))
    here, there = matches.here - origin, matches.there - target
    around = (0.3 * matches.sides) ** 2
    spread, skew = weights @ (np.abs(here) ** 2 + around), weights @ here**2
    system = [[spread, skew.conjugate()], [skew, spread + _STIFFNESS]]
    sums = [weights @ (there * here.conj() + around * matches.turns), weights @ (there * here)]
    turn, shear = np.linalg.solve(system, sums)
    return _Map(turn, shear, origin, target)


def _matrix(mapping: _Map) -> Array:
    across, down = mapping.turn + mapping.shear, 1j * (mapping.turn - mapping.shear)
    shift = mapping.target - mapping.turn * mapping.origin - mapping.shear * mapping.origin.conjugate()
    columns = np.array([across, down, shift])
    return np.array([columns.real, columns.imag, (0, 0, 1)])
