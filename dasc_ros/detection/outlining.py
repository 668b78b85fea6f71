"""Each object's visible outline: that of its views, drawn to where the image's colours change.

The work is done in a small window that follows the best view's template, so a thin object fills it too.
`benchmarks.outlines` shows what each term gives.
"""

from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.candidates import Fits
from dasc_ros.detection.scoring import Judged
from dasc_ros.detection.templates import COVERAGE, SIDE
from dasc_ros.detection.views import HULL_POINTS, NO_VIEW, ViewBank
from dasc_ros.features.sift.pyramid import GREY, Pyramid, axes_of, sample, square_of
from dasc_ros.geometry.affine import compose, invert
from dasc_ros.records import Array

_LEAST_CHANCE = 0.1  # a fainter object keeps its view's hull: a frame has dozens of those
_WINDOW = 48  # samples
_MIDDLE = (_WINDOW - 1) / 2
_SPAN = 1.4  # of the template: room for the outline to grow, and for some surroundings
_RAYS = 2 * HULL_POINTS  # across the first outline; each gives a corner
_REACH = 8  # samples, to either side of it
_MOST_JUMP = 3  # samples, from one corner to the next
_LEVELS = 8  # of each plane, in the histograms of the colours
_POINTS = square_of(_WINDOW)


class OutlineWeights(NamedTuple):
    """What a place on a ray gains as the outline's corner."""

    edge: float = 1.5  # for a change of colour there
    colour: float = 0.25  # for each sample before it whose colour is the object's
    cover: float = 0.15  # for each sample before it that the views cover
    growth: float = 0.07  # for each sample before it: labels enclose an object's blurred rim
    stiffness: float = 0.25  # lost for each squared sample between it and its neighbour


def trace_outlines(
    judged: Judged, fits: Fits, pyramid: Pyramid, bank: ViewBank, weights: OutlineWeights
) -> Array:
    """(objects, corners, 2), in the pyramid's level 0."""
    best = (judged.rows, judged.columns)
    maps = fits.maps[best]
    hulls = maps[..., :2] @ bank.hulls[fits.views[best]] + maps[..., 2:]
    outlines = hulls.transpose(0, 2, 1).repeat(2, axis=1)
    count = max(np.count_nonzero(judged.chances >= _LEAST_CHANCE), 1)  # so that a warm-up compiles this too
    for at, row in enumerate(judged.rows[:count]):
        window = fits.placements[row, judged.columns[at]].copy()
        window[:, :2] *= _SPAN * SIDE / _WINDOW
        cover = _cover(window, fits.views[row], fits.placements[row], judged.trust[at], bank.templates)
        contours, _ = cv2.findContours(
            (cover > 0.45).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        if contours:
            outlines[at] = _drawn_to_edges(max(contours, key=len)[:, 0], cover, pyramid, window, weights)
    return outlines


def drawn_to_outlines(judged: Judged, outlines: Array, share: float, size: tuple[int, int]) -> Judged:
    """Boxes go this `share` of the way to their outlines' own. The rest keeps a hidden part inside."""
    boxes, traced = judged.boxes.copy(), judged.chances >= _LEAST_CHANCE
    bounds = np.hstack([outlines[traced].min(axis=1), outlines[traced].max(axis=1)]).clip(0, size * 2)
    boxes[traced] += share * (bounds - boxes[traced])
    return judged._replace(boxes=boxes)


@inlined
def _between(picture: Array, x: float, y: float) -> float:
    """A square picture's value between its samples."""
    last = len(picture) - 1.001
    x, y = x if x > 0 else 0.0, y if y > 0 else 0.0  # NaN too
    x, y = min(x, last), min(y, last)
    left, top = np.uint32(x), np.uint32(y)
    upper = picture[top, left] * (left + 1 - x) + picture[top, left + 1] * (x - left)
    lower = picture[top + 1, left] * (left + 1 - x) + picture[top + 1, left + 1] * (x - left)
    return upper + (lower - upper) * (y - top)


@kernel
def _cover(window: Array, views: Array, placements: Array, trust: Array, templates: Array) -> Array:
    """How far the tried views cover each sample, from 0 to 1."""
    cover = np.zeros((_WINDOW, _WINDOW), np.float32)
    inverse, to_template = np.empty((2, 3)), np.empty((2, 3))
    for column, view in enumerate(views):
        if view == NO_VIEW or trust[column] < 0.05:
            continue
        invert(placements[column], inverse)
        compose(inverse, window, to_template)
        coverage = templates[view, COVERAGE]
        for row, at in np.ndindex(_WINDOW, _WINDOW):
            x, y = _mapped(to_template, at - _MIDDLE, row - _MIDDLE)
            if max(abs(x), abs(y)) < SIDE / 2:
                cover[row, at] += (
                    trust[column] / 127 * _between(coverage, x + (SIDE - 1) / 2, y + (SIDE - 1) / 2)
                )
    return cover


@inlined
def _mapped(mapping: Array, x: float, y: float) -> tuple[float, float]:
    return (
        mapping[0, 0] * x + mapping[0, 1] * y + mapping[0, 2],
        mapping[1, 0] * x + mapping[1, 1] * y + mapping[1, 2],
    )


@kernel
def _drawn_to_edges(
    contour: Array, cover: Array, pyramid: Pyramid, window: Array, weights: OutlineWeights
) -> Array:
    picture = _picture(pyramid, window)
    belonging = weights.colour * _by_colour(picture, cover) + weights.cover * (2 * cover - 1) + weights.growth
    starts, steps = _rays(contour)
    edges, gains = np.zeros((2, _RAYS, 2 * _REACH + 1))
    for ray in range(_RAYS):
        _follow(starts[ray], steps[ray], picture, belonging, edges[ray], gains[ray])
    gains += weights.edge * edges / (edges + edges.mean() + 0.05)  # the strongest edge is seldom the outline
    corners = starts + (_best_loop(gains, weights.stiffness) + 0.5) * steps
    outline = np.empty((_RAYS, 2))
    for ray, corner in enumerate(corners):
        outline[ray] = _mapped(window, corner.real - _MIDDLE, corner.imag - _MIDDLE)
    return outline


@kernel
def _picture(pyramid: Pyramid, window: Array) -> Array:
    """The window's three planes, scaled so that like steps in each are about as telling."""
    picture = np.zeros((3, _WINDOW * _WINDOW), np.float32)
    for plane in range(3 if pyramid.has_colour else 1):
        sample(pyramid.planes, pyramid.levels, plane, axes_of(window), _POINTS, picture[plane])
    picture[GREY] = np.sqrt(np.abs(picture[GREY])) * np.float32(0.05)
    return picture.reshape(3, _WINDOW, _WINDOW)


@kernel
def _by_colour(picture: Array, cover: Array) -> Array:
    """From -1 to 1: how much commoner each sample's colour is under the cover than around it."""
    bins = np.zeros(cover.size, np.int32)
    for plane in picture.reshape(3, -1):
        middle, gain = plane.mean(), _LEVELS / 5 / (plane.std() + 0.015)  # they span 5 deviations
        for at, value in enumerate(plane):
            level = np.int32((value - middle) * gain + _LEVELS / 2)
            bins[at] = bins[at] * _LEVELS + min(max(level, 0), _LEVELS - 1)
    inside, outside = np.zeros((2, _LEVELS**3))
    for at, share in enumerate(cover.ravel()):
        inside[bins[at]] += share**2
        outside[bins[at]] += (1 - share) ** 2
    inside, outside = inside / (inside.sum() + 1), outside / (outside.sum() + 1)
    return ((inside - outside) / (inside + outside + 2e-3))[bins].reshape(cover.shape)


@kernel
def _rays(contour: Array) -> tuple[Array, Array]:
    """Evenly spread over the contour: each one's innermost place and its step outwards, as x + iy."""
    points = contour[np.arange(_RAYS) * len(contour) // _RAYS]
    places = points[:, 0] + 1j * points[:, 1]
    steps = np.empty(_RAYS, np.complex128)
    for ray in range(_RAYS):
        along = (
            places[(ray + 1) % _RAYS] - places[ray - 1] + (places[(ray + 2) % _RAYS] - places[ray - 2]) / 2
        )
        steps[ray] = 1j * along / (abs(along) + 1e-6)
    return places - _REACH * steps, steps


@inlined
def _follow(
    start: complex, step: complex, picture: Array, belonging: Array, edges: Array, sums: Array
) -> None:
    """After each sample of a ray: the change of colour to the next, and the sum of `belonging` so far."""
    total = 0.0
    for at in range(len(edges)):
        here, there = start + at * step, start + (at + 1) * step
        for plane in range(3):
            change = _between(picture[plane], there.real, there.imag) - _between(
                picture[plane], here.real, here.imag
            )
            edges[at] += change * change
        edges[at] = np.sqrt(edges[at])
        total += _between(belonging, here.real, here.imag)
        sums[at] = total


@kernel
def _best_loop(gains: Array, stiffness: float) -> Array:
    """A place on each ray, by Viterbi's method. A lead-in and a lead-out close the loop."""
    lead, places = _RAYS // 4, gains.shape[1]
    totals = np.zeros((_RAYS + 2 * lead + 1, places))
    origins = np.zeros(totals.shape, np.int64)
    for turn in range(1, len(totals)):
        for place in range(places):
            best = -np.inf
            for origin in range(max(place - _MOST_JUMP, 0), min(place + _MOST_JUMP + 1, places)):
                total = totals[turn - 1, origin] - stiffness * (place - origin) ** 2
                if total > best:
                    best, origins[turn, place] = total, origin
            totals[turn, place] = best + gains[turn % _RAYS, place]
    chosen = np.empty(_RAYS, np.int64)
    place = totals[-1].argmax()
    for turn in range(len(totals) - 1, lead, -1):
        chosen[turn % _RAYS] = place  # those of the lead-out are written over
        place = origins[turn, place]
    return chosen
