"""Lays the best taught views over each mode, and gathers the evidence for and against each."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.alignment import align
from dasc_ros.detection.catalogue import Catalogue
from dasc_ros.detection.fitting import best_views, box_of, compose, fit_pose, invert, set_pose
from dasc_ros.detection.templates import (
    INNER,
    SIDE,
    as_columns,
    compare_colours,
    compare_shapes,
    find_covered,
    sample_template,
    unpack,
)
from dasc_ros.detection.voting import (
    CENTRE_X,
    CENTRE_Y,
    FEATURE,
    LOG_SIZE,
    OWNER,
    START,
    STOP,
    VIEW,
    WEIGHT,
    agreement,
    centre_of,
    turn_of,
)
from dasc_ros.features.sift.keypoints import SIZE
from dasc_ros.features.sift.pyramid import Pyramid
from dasc_ros.records import Array
from dasc_ros.threads import share_rows

VIEWS = 4  # fitted to each mode
EVIDENCE = (
    "votes",  # log of the weight of the votes near the mode
    "inliers",  # log of the weight of those that fit this view's pose
    "visible",  # the part of the box that lies in the image
    "size",  # log of the box's, in hundreds of pixels
    "response",  # root of the class's mean share of the covered features' responses
    "gradients",
    "outline",
    "colour_pattern",
    "colour_shift",
    "colour_spread",
)

_ALIGNMENTS = 3
_LEAST_INLIERS = 0.2  # a view with less is tried only if it is its mode's best
_MANY_CLASSES = 25


class Candidates(NamedTuple):
    """One row for each mode, and in most arrays one column for each view tried on it."""

    owners: Array  # (modes,): the class
    voted_boxes: Array  # (modes, 4): the mean of the votes' boxes
    support: Array  # (modes, features): each feature's part of the votes
    views: Array  # -1 where fewer were tried
    placements: Array  # (modes, VIEWS, 2, 3)
    boxes: Array  # (modes, VIEWS, 4)
    evidence: Array  # (modes, VIEWS, len(EVIDENCE))


class Verifier:
    def __init__(self, catalogue: Catalogue) -> None:
        outlines = np.ascontiguousarray(catalogue.outlines.transpose(0, 2, 1))
        self._taught = (outlines, catalogue.grids, catalogue.templates)

    def verify(
        self, modes: Array, votes: Array, pyramid: Pyramid, keypoints: Array, shares: Array
    ) -> Candidates:
        """`shares` is (features, classes): each class's share of each feature's response."""
        tried = (len(modes), VIEWS)
        found = Candidates(
            votes[OWNER, modes[:, START].astype(int)].astype(np.int64),
            np.zeros((len(modes), 4)),
            np.zeros((len(modes), len(keypoints)), np.float32),
            np.full(tried, -1),
            np.zeros((*tried, 2, 3)),
            np.zeros((*tried, 4)),
            np.zeros((*tried, len(EVIDENCE))),
        )
        image = (pyramid.planes, pyramid.levels, pyramid.has_colour)
        frame = (image, pyramid.size, as_columns(keypoints), shares)
        share_rows(_verify, len(modes), modes, votes, frame, self._taught, tuple(found))
        return found


@kernel
def _sum_up(votes: Array, members: Array, parts: Array, outlines: Array, box: Array, support: Array) -> None:
    """Add each member's part to the mode's mean box, and to its feature's support."""
    pose = np.empty((2, 3))
    for number, at in enumerate(members):
        set_pose(pose, turn_of(votes, at), 0j, centre_of(votes, at))
        for side, value in enumerate(box_of(outlines[int(votes[VIEW, at])], pose)):
            box[side] += value * parts[number]
        support[int(votes[FEATURE, at])] += parts[number]


@inlined
def _votes_of(view: int, views: Array, first: int, out: Array) -> int:
    count = np.uint64(0)
    for at in range(len(views)):
        if views[at] == np.float32(view):
            out[count] = first + at
            count += np.uint64(1)
    return int(count)


@kernel
def _fit_views(mode: Array, votes: Array, views: Array, turns: Array, poses: Array) -> Array:
    """Fill in the views' poses, and return their inliers' weights. Hopeless views become -1."""
    start, stop, centre = int(mode[START]), int(mode[STOP]), complex(mode[CENTRE_X], mode[CENTRE_Y])
    own, inliers = np.empty(stop - start, np.int64), np.zeros(VIEWS)
    for column in range(VIEWS):
        if views[column] >= 0:
            turn = turns[column] * (np.exp(mode[LOG_SIZE]) / abs(turns[column]))
            count = _votes_of(views[column], votes[VIEW, start:stop], start, own)
            inliers[column] = fit_pose(votes, own[:count], turn, centre, poses[column])
    best = inliers.argmax()
    for column in range(VIEWS):
        if column != best and inliers[column] < _LEAST_INLIERS:
            views[column] = -1
    return inliers


@kernel
def _response(template: Array, placement: Array, points: Array, shares: Array, size: float) -> float:
    """The mean of one class's `shares` on the object, among the features that are not far larger than it."""
    covered, covers = np.empty(len(shares), np.int64), np.empty(len(shares))
    count, response = 3.0, 0.0  # a few features alone show little
    for turn in range(find_covered(template, placement, points, covered, covers)):
        cover = covers[turn] * (points[SIZE, covered[turn]] < 1.5 * size)
        count, response = count + cover, response + cover * shares[covered[turn]]
    return response / count


@inlined
def _visible_and_size(box: Array, width: int, height: int) -> tuple[float, float]:
    inside = max(min(box[2], width) - max(box[0], 0), 0) * max(min(box[3], height) - max(box[1], 0), 0)
    area = (box[2] - box[0]) * (box[3] - box[1]) + 1
    return inside / area, np.log(min(area, width * height) / 100**2) / 2


@kernel
def _lay_over(image: tuple, packed: Array, placement: Array, room: tuple) -> tuple:
    """Align a template, which changes `placement`, and compare it with the image."""
    (planes, levels, has_colour), (template, seen, scratch) = image, room
    unpack(packed, template)
    for step in range(_ALIGNMENTS + 1):
        is_aligned = step == _ALIGNMENTS
        sample_template(planes, levels, 3 if is_aligned and has_colour else 1, placement, seen)
        if not is_aligned:
            align(template, seen, placement, scratch)
    return compare_shapes(template, seen) + compare_colours(template, seen)


@inlined
def _write(values: tuple, out: Array) -> None:
    for at, value in enumerate(values):
        out[at] = value


@kernel
def _verify(rows: Array, modes: Array, votes: Array, frame: tuple, taught: tuple, found: tuple) -> None:
    (image, size, points, shares), (outlines, grids, templates) = frame, taught
    owners, voted_boxes, support, views, placements, boxes, evidence = found
    sums, turns = np.zeros(len(outlines), np.complex128), np.empty(VIEWS, np.complex128)
    poses, to_samples = np.empty((VIEWS, 2, 3)), np.empty((2, 3))
    pictures = np.zeros((7, SIDE * SIDE), np.float32)
    room = (pictures[:4], pictures[4:], np.empty(7 * INNER, np.float32))
    rarity = np.log(min(shares.shape[1], _MANY_CLASSES))  # a share means more among more dictionaries
    for row in rows:
        mode, start, stop = modes[row], int(modes[row, START]), int(modes[row, STOP])
        near = np.empty(stop - start, np.float32)
        mass = agreement(votes, start, stop, votes[WEIGHT], mode, near) + 1e-3
        members = np.flatnonzero(near)
        members, parts = members + start, near[members] / mass
        _sum_up(votes, members, parts, outlines, voted_boxes[row], support[row])
        best_views(votes, members, parts, sums, views[row], turns)
        inliers = _fit_views(mode, votes, views[row], turns, poses)
        for column, view in enumerate(views[row]):
            if view < 0:
                continue
            pose, placement = poses[column], placements[row, column]
            compose(pose, grids[view], placement)
            likeness = _lay_over(image, templates[view], placement, room)
            invert(grids[view], to_samples)
            compose(placement, to_samples, pose)
            _write(box_of(outlines[view], pose), boxes[row, column])
            visible, log_size = _visible_and_size(boxes[row, column], size[0], size[1])
            share = _response(
                templates[view], placement, points, shares[:, owners[row]], np.exp(mode[LOG_SIZE])
            )
            facts = (np.log(mass), np.log(inliers[column] + 0.1), visible, log_size, np.sqrt(share) * rarity)
            _write(facts + likeness, evidence[row, column])
