"""Each patch says whether it lies on an object, and where that object's box is. Those that agree propose it.

A patch is judged by its descriptor and by how alike the patches around it are, which holds for any class.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dasc_ros.coding.search import dot, unit_rows
from dasc_ros.compiled import kernel
from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE
from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.features.patches.weights import PATCH
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array

ON_OBJECT, FIT, SIDES, OUTPUTS = 0, 1, slice(2, 6), 6  # the head's outputs
DESCRIPTOR_GAIN = 10  # this and the other gains give each input a spread of about 1

_OUTSIDE = -1
_GIST, _NEIGHBOUR_GIST = 32, 16  # leading values of a descriptor
_VOTERS = 300  # in a usual frame
_LEAST_TRUST = 0.004
_AGREEING = 0.55  # the overlap of two votes for one object
_DISTINCT = 0.5  # proposals overlap less
_ENOUGH_VOTES = 4
_ENOUGH_COVER = 0.3  # of a box, by the patches that vote for it


def _rings(radii: tuple[float, ...], count: int) -> Array:
    """Offsets in cells, as x + iy."""
    return np.outer(radii, np.exp(2j * np.pi * np.arange(count) / count)).ravel()


_RAYS = np.r_[_rings((1, 2, 3), 8), _rings((4.3, 6, 8, 11, 15), 12)]
_NEIGHBOURS = _rings((1, 3), 8)
CONTEXT_SIZE = DESCRIPTOR_SIZE + 2 * len(_RAYS) + _NEIGHBOUR_GIST * len(_NEIGHBOURS) + 1


class BoxVotes(NamedTuple):
    """One row for each patch that votes, most trusted first."""

    patches: Array
    boxes: Array  # in the picture's pixels
    trust: Array  # from 0 to 1
    areas: Array  # of the patches, in pixels


class Proposals(NamedTuple):
    """Best first."""

    boxes: Array
    strengths: Array  # from 0 to 1


def contexts(patches: Patches, rows: Array) -> Array:
    """(rows, CONTEXT_SIZE) inputs of the head. They begin with the descriptor."""
    descriptors, along_rays = patches.features, _patches_at(patches, rows, _RAYS)
    gists = np.pad(descriptors[:, :_NEIGHBOUR_GIST], ((0, 1), (0, 0)))  # _OUTSIDE picks the zeros
    neighbours = gists[_patches_at(patches, rows, _NEIGHBOURS)]
    parts = [
        DESCRIPTOR_GAIN * descriptors[rows],
        4 * (_likeness(descriptors, rows, along_rays, -0.4) - 0.2),
        1.5 * _likeness(unit_rows(descriptors[:, :_GIST]), rows, along_rays, -1.0),
        4 * neighbours.reshape(len(rows), _NEIGHBOUR_GIST * len(_NEIGHBOURS)),
        2 * np.log2(patches.spans[rows, None]) - 1,
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def _patches_at(patches: Patches, rows: Array, offsets: Array) -> Array:
    """(rows, offsets) patches, or _OUTSIDE. Offsets count from a large patch's outermost cells."""
    margin = int(abs(offsets).max()) + 3
    steps = offsets * (1 + (patches.spans[rows, None] - 1) / 2 / abs(offsets))
    x = (patches.centres[rows, :1] + steps.real + margin).astype(int)
    y = (patches.centres[rows, 1:] + steps.imag + margin).astype(int)
    return np.pad(patches.cells, margin, constant_values=_OUTSIDE)[y, x]


@kernel
def _likeness(descriptors: Array, rows: Array, others: Array, outside: float) -> Array:
    cosines = np.full(others.shape, outside, np.float32)
    for at, row in enumerate(rows):
        for turn, other in enumerate(others[at]):
            if other != _OUTSIDE:
                cosines[at, turn] = dot(descriptors, row, descriptors, other)
    return cosines


def reaches(outputs: Array) -> Array:
    """Cells from a patch's centre to the box's left, top, right and bottom; negative if it lies outside."""
    return np.exp(np.clip(outputs[:, SIDES] + 1.2, -3, 4.5)) - 1


def vote_for_boxes(head: Perceptron, patches: Patches, frames: float) -> BoxVotes:
    outputs = head(contexts(patches, np.arange(len(patches.spans))))
    trust = expit(outputs[:, ON_OBJECT]) * expit(outputs[:, FIT]) ** 2
    rows = np.argsort(-trust, kind="stable")[: round(_VOTERS * frames)]
    rows = rows[trust[rows] > _LEAST_TRUST]
    boxes = np.tile(patches.centres[rows], 2) + reaches(outputs[rows]) * (-1, -1, 1, 1)
    boxes = PATCH * boxes.clip(0, patches.cells.shape[::-1] * 2)
    return BoxVotes(rows, boxes, trust[rows], (PATCH * patches.spans[rows]) ** 2)


def propose(votes: BoxVotes, most: int, appeal: Array | float = 1.0) -> Proposals:
    """`appeal`, from 0 to 1 for each vote, says how much its patch looks like something taught."""
    boxes, support = _consensus(votes.boxes, votes.trust.astype(np.float64), votes.areas.astype(np.float64))
    strengths = votes.trust * support * appeal
    queue = np.argsort(-strengths, kind="stable")
    chosen: list[int] = []
    while len(queue) and len(chosen) < most:
        chosen.append(queue[0])
        queue = queue[1:][overlaps(boxes[queue[0]], boxes[queue[1:]])[0] < _DISTINCT]
    return Proposals(boxes[chosen], strengths[chosen])


@kernel
def _consensus(boxes: Array, trust: Array, areas: Array) -> tuple[Array, Array]:
    """For each vote, the mean box of those that agree with it; and from 0 to 1, whether enough do."""
    means, support = boxes.copy(), np.zeros(len(boxes))
    sizes = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    for at in range(len(boxes)):
        sums, weights, count, cover = np.zeros(4), 0.0, 0.0, 0.0
        for other in range(len(boxes)):
            width = min(boxes[at, 2], boxes[other, 2]) - max(boxes[at, 0], boxes[other, 0])
            height = min(boxes[at, 3], boxes[other, 3]) - max(boxes[at, 1], boxes[other, 1])
            if width <= 0 or height <= 0:
                continue
            overlap = width * height / (sizes[at] + sizes[other] - width * height)
            if overlap > _AGREEING:
                weight = overlap * trust[other] ** 2
                for side in range(4):
                    sums[side] += weight * boxes[other, side]
                weights += weight
                count += overlap
                cover += overlap * trust[other] * areas[other] / sizes[at]
        if weights > 0:
            means[at] = sums / weights
            support[at] = np.sqrt(min(count / _ENOUGH_VOTES, 1) * min(cover / _ENOUGH_COVER, 1))
    return means, support
