"""What tells a good outline from a bad one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dasc_ros.learning.segmentation.pictures import mask_overlap, rim
from dasc_ros.learning.segmentation.recurring.cues import OWN_WEIGHT, Closeup, trusted_neighbours
from dasc_ros.learning.segmentation.recurring.occurrences import Occurrence
from dasc_ros.learning.segmentation.recurring.windows import SIDE, filled, size_of, window_around
from dasc_ros.records import Array

_NEARBY = 10  # pixels


class Cut(NamedTuple):
    """An occurrence's new outline."""

    closeup: Closeup
    evidence: Array
    mask: Array
    outline: Array


class Look(NamedTuple):
    """What outlines of one object have in common, wherever they are."""

    colours: Array  # a unit vector
    elongation: float  # the logarithm of length over width
    weight: float  # how far the outline is believed


class Signs(NamedTuple):
    convexity: float
    consensus: float  # its IoU with the neighbours'
    company: float  # the logarithm of the neighbours' weight
    margin: float  # of the evidence inside over that just outside
    doubt: float  # the pixels that could go either way, as a share of its area
    steadiness: float  # its IoU with the last round's
    on_edges: float  # the contrast along it, beside that of the whole window
    cut_off: float  # the share of it that runs along the edge of the photo or the window
    size: float  # the logarithm of its share of the photo
    like_the_class: float  # in colour
    like_the_labels: float  # 0 without any
    like_its_surroundings: float
    odd_shape: float  # how far its elongation is from the class's
    has_labels: float
    label_weight: float  # of the chains that carry labels to it
    label_overlap: float  # its IoU with those labels


def look_of(closeup: Closeup, mask: Array, outline: Array) -> Look:
    sides = np.add(cv2.minAreaRect(outline.astype(np.float32))[1], 1)
    colours = np.sqrt(closeup.picture.colours(mask & closeup.shown))
    return Look(colours, float(np.log(sides.max() / sides.min())), closeup.occurrence.trust)


def consensus(occurrence: Occurrence, outline: Array, others: Mapping[Occurrence, Array]) -> float:
    """The mean IoU of an outline with the neighbours' in `others`. It is less if they are few."""
    window = window_around(outline, 2.2)
    mask = filled(window, outline)
    shared, total = 0.0, OWN_WEIGHT
    for other, from_there, weight in trusted_neighbours(occurrence):
        shared += weight * mask_overlap(mask, filled(window @ from_there, others[other]))
        total += weight
    return shared / total


def signs_of(cut: Cut, look: Look, others: Sequence[Look], labelled: Sequence[Look]) -> Signs:
    """`others` are the class's looks in the other photos, and `labelled` the known ones."""
    closeup, evidence, mask, outline = cut
    occurrence, picture = closeup.occurrence, closeup.picture
    around = ~mask & closeup.shown & (closeup.depth > -_NEARBY)
    around = around if around.any() else closeup.surroundings
    border = mask & ~_eroded(mask)
    chances = np.tanh(evidence / 2)
    outlines = {each.occurrence: each.occurrence.outline for each in closeup.neighbours}
    weights = np.array([each.weight for each in others]) / (sum(each.weight for each in others) + 0.1)
    return Signs(
        convexity=min(mask.sum() / (size_of(np.argwhere(mask)) + 1) ** 2, 1),
        consensus=consensus(occurrence, outline, outlines),
        company=np.log(OWN_WEIGHT + sum(each.weight for each in closeup.neighbours)),
        margin=chances[mask].mean() - chances[around].mean(),
        doubt=min((1 - np.abs(chances)).sum() / mask.sum(), 2),
        steadiness=mask_overlap(mask, closeup.mask),
        on_edges=np.log((picture.contrast[border].mean() + 1) / (picture.contrast.mean() + 1)),
        cut_off=(rim((SIDE, SIDE), 0) | ~_eroded(closeup.shown))[border].mean(),
        size=np.log((size_of(outline) + 1) ** 2 / occurrence.photo.area),
        like_the_class=weights @ [look.colours @ each.colours for each in others],
        like_the_labels=max((float(look.colours @ each.colours) for each in labelled), default=0),
        like_its_surroundings=float(look.colours @ np.sqrt(picture.colours(around))),
        odd_shape=weights @ [min(abs(look.elongation - each.elongation), 1) for each in others],
        has_labels=bool(labelled),
        label_weight=closeup.label_weight,
        label_overlap=mask_overlap(mask, closeup.labelled > 0),
    )


def _eroded(mask: Array) -> Array:
    return cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=0) > 0
