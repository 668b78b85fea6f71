"""What speaks for each pixel around an occurrence being part of the object."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.learning.segmentation.pictures import Picture, rim
from dasc_ros.learning.segmentation.recurring.occurrences import Neighbour, Occurrence
from dasc_ros.learning.segmentation.recurring.windows import (
    SIDE,
    depth_in,
    filled,
    hull_of,
    picture_in,
    resampled,
    shown_in,
    window_around,
)
from dasc_ros.records import Array

_MOST_NEIGHBOURS = 7
OWN_WEIGHT = 0.4  # of an occurrence, beside its neighbours' weights
_CLEAR = 6  # pixels from the outline, beyond which the surroundings are taken to begin
_DARK = 15  # grey levels added before taking logarithms
_LIGHT_TOLERANCE, _TINT_TOLERANCE = 0.45, 0.25  # as logarithms of ratios
_AGREEING = 0.7  # the share of the object that looks the same in a neighbour
_MEAN = np.full(3, 1 / 3, np.float32)


class Cues(NamedTuple):
    """Images of the window's size. Their weights say which speak for the object, and which against."""

    same_colour: Array  # as in the neighbours, laid over it
    same_edges: Array
    class_colour: Array  # common on the object in all photos, and rare around it here
    labelled_colour: Array  # the same for the known outlines alone
    own_colour: Array  # and for its last outline
    labelled: Array  # within the known outlines, laid over it
    enclosure: Array  # edges part it from the window's rim
    last_outline: Array
    last_hull: Array
    near_core: Array
    other_copy: Array
    photo_enclosure: Array  # and from the photo's
    clutter: Array  # the same in the surroundings: in dense clutter, edges enclose everything
    arm: Array


class Closeup:
    """An occurrence with its surroundings, as its outline stands."""

    def __init__(self, occurrence: Occurrence, zoom: float) -> None:
        self.occurrence = occurrence
        self.window = window_around(occurrence.outline, zoom)
        self.picture = Picture(picture_in(self.window, occurrence.photo))
        self.shown = shown_in(self.window, occurrence.photo)
        self.mask = filled(self.window, occurrence.outline)
        self.depth = depth_in(self.mask)
        self.core = filled(self.window, occurrence.core) | (self.depth == self.depth.max())
        surroundings = (self.depth < -_CLEAR) & self.shown
        self.surroundings = surroundings if surroundings.any() else rim((SIDE, SIDE), 0)
        self.colours = self.picture.colours(self.mask & self.shown)
        self.neighbours = trusted_neighbours(occurrence)
        total = sum(each.weight for each in occurrence.labels)
        self.label_weight = min(total, 1) ** 0.5
        self.labelled = np.zeros((SIDE, SIDE), np.float32)
        for other, from_there, weight in occurrence.labels:
            depth = depth_in(filled(self.window @ from_there, other.outline))
            self.labelled += np.tanh(depth / 4) * (self.label_weight * weight / total)


def trusted_neighbours(occurrence: Occurrence) -> list[Neighbour]:
    weighed = [each._replace(weight=each.weight * each.occurrence.trust) for each in occurrence.neighbours]
    return sorted(weighed, key=lambda each: -each.weight)[:_MOST_NEIGHBOURS]


def class_colours(closeups: Sequence[Closeup]) -> Array:
    """This mean favours the colours that every occurrence has."""
    weights = [each.occurrence.trust for each in closeups]
    colours = (weights @ np.sqrt([each.colours for each in closeups])) ** 2
    return colours / max(colours.sum(), 1e-9)


def cues_in(closeup: Closeup, of_class: Array, of_labels: Array | None, copies: Sequence[Occurrence]) -> Cues:
    """`of_class` and `of_labels` are `class_colours`, and `copies` the other occurrences in the photo."""
    picture, core_depth = closeup.picture, depth_in(closeup.core)
    same_colour, same_edges = _likeness_to_neighbours(closeup)
    other_copy = np.zeros((SIDE, SIDE), bool)
    for each in copies:
        is_nearer = depth_in(filled(closeup.window, each.core)) > core_depth
        other_copy |= is_nearer & filled(closeup.window, each.outline)
    framing = resampled(closeup.occurrence.photo.framing, closeup.window * (4, 4, 1))
    around = picture.colours(closeup.surroundings)
    return Cues(
        same_colour,
        same_edges,
        class_colour=picture.colour_evidence(of_class, around),
        labelled_colour=picture.colour_evidence(around if of_labels is None else of_labels, around),
        own_colour=picture.colour_evidence(closeup.colours, around),
        labelled=closeup.labelled,
        enclosure=picture.enclosure,
        last_outline=np.tanh(closeup.depth / 4),
        last_hull=np.tanh(depth_in(filled(closeup.window, hull_of(closeup.occurrence.outline))) / 8),
        near_core=np.clip(core_depth / np.sqrt(closeup.core.sum()), -1.5, 0.15),
        other_copy=other_copy,
        photo_enclosure=framing[..., 0],
        clutter=np.full_like(same_colour, framing[..., 0][closeup.surroundings].mean()),
        arm=framing[..., 1],
    )


def _likeness_to_neighbours(closeup: Closeup) -> tuple[Array, Array]:
    """In colour and in edges. Each is measured against the surroundings, which may be the same too."""
    light = _light(closeup.picture.image)
    slopes = _slopes(light)
    colour, edges = np.zeros((2, SIDE, SIDE), np.float32)
    total = np.full((SIDE, SIDE), OWN_WEIGHT, np.float32)
    for other, from_there, weight in closeup.neighbours:
        window = closeup.window @ from_there
        other_light = _light(picture_in(window, other.photo))
        weights = np.float32(weight) * shown_in(window, other.photo)
        colour += weights * _same_colour(light - other_light, closeup)
        edges += weights * _same_edges(slopes, _slopes(other_light), closeup)
        total += weights
    return colour / total, edges / total


def _same_colour(ratios: Array, closeup: Closeup) -> Array:
    """Log-odds. Exposure and white balance are measured on the core."""
    ratios = ratios - np.array(cv2.mean(ratios, closeup.core.view(np.uint8))[:3], np.float32)
    light = ratios @ _MEAN
    tint = np.abs(ratios - light[..., None]) @ (3 * _MEAN)
    same = np.exp(-((light / _LIGHT_TOLERANCE) ** 2) - (tint / _TINT_TOLERANCE) ** 2)
    usual = min(max(float(same[closeup.surroundings].mean()), 0.05), _AGREEING)
    return np.log((1 - _AGREEING + (2 * _AGREEING - 1) * same) / (1 - usual + (2 * usual - 1) * same))


def _same_edges(ours: Array, theirs: Array, closeup: Closeup) -> Array:
    shared = cv2.blur((ours * theirs).sum(axis=0), (5, 5))
    energy = cv2.blur((ours**2 + theirs**2).sum(axis=0), (5, 5)) / 2
    correlation = shared / (energy + 1e-3)
    return correlation - correlation[closeup.surroundings].mean()


def _light(image: Array) -> Array:
    return np.log(cv2.GaussianBlur(image, (3, 3), 0).astype(np.float32) + _DARK)


def _slopes(light: Array) -> Array:
    grey = light @ _MEAN
    return np.array([cv2.Sobel(grey, -1, 1, 0, scale=1 / 8), cv2.Sobel(grey, -1, 0, 1, scale=1 / 8)])
