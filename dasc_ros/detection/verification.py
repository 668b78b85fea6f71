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
    compare_colours,
    compare_shapes,
    coverage_at,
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
from dasc_ros.features.keypoints import SIZE, X, Y
from dasc_ros.features.pyramid import Pyramid
from dasc_ros.records import Array
from dasc_ros.threads import share_rows

VIEWS = 4  # tried on each mode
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
_MANY_CLASSES = 25


class Candidates(NamedTuple):
    """One row for each mode, and in most arrays one column for each view tried on it."""

    owners: Array  # (modes,): the class
    voted_boxes: Array  # (modes, 4): the mean of the votes' boxes
    support: Array  # (modes, features): each feature's part of the votes
    views: Array  # -1 where fewer were found
    placements: Array  # (modes, VIEWS, 2, 3)
    boxes: Array  # (modes, VIEWS, 4)
    evidence: Array  # (modes, VIEWS, len(EVIDENCE))


def verify(
    modes: Array, votes: Array, pyramid: Pyramid, keypoints: Array, shares: Array, catalogue: Catalogue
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
    frame = ((pyramid.planes, pyramid.levels, pyramid.has_colour), pyramid.size, keypoints, shares)
    taught = (catalogue.outlines, catalogue.grids, catalogue.templates)
    share_rows(_verify, len(modes), modes, votes, frame, taught, tuple(found))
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
    count = 0
    for at in range(len(views)):
        out[np.uint64(count)] = first + at
        count += views[at] == view
    return count


@inlined
def _features_around(mode: Array, keypoints: Array, out: Array) -> int:
    count, size = 0, np.exp(mode[LOG_SIZE])
    for at in range(len(keypoints)):
        distance = max(abs(keypoints[at, X] - mode[CENTRE_X]), abs(keypoints[at, Y] - mode[CENTRE_Y]))
        out[np.uint64(count)] = at
        count += max(distance, keypoints[at, SIZE]) < 1.5 * size
    return count


@kernel
def _response(
    template: Array, placement: Array, around: Array, keypoints: Array, shares: Array, owner: int
) -> float:
    inverse, count, response = np.empty((2, 3)), 3.0, 0.0  # a few features alone show little
    invert(placement, inverse)
    for at in around:
        cover = max(coverage_at(template, inverse, keypoints[at, X], keypoints[at, Y]), 0.0)
        count, response = count + cover, response + cover * shares[at, owner]
    # A share means more among more dictionaries.
    return np.sqrt(response / count) * np.log(min(shares.shape[1], _MANY_CLASSES))


@inlined
def _visible_and_size(box: tuple, width: int, height: int) -> tuple[float, float]:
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
    (image, size, keypoints, shares), (outlines, grids, templates) = frame, taught
    owners, voted_boxes, support, views, placements, boxes, evidence = found
    sums, turns = np.zeros(len(outlines), np.complex128), np.empty(VIEWS, np.complex128)
    own, around = np.empty(votes.shape[1], np.int64), np.empty(len(keypoints), np.int64)
    pictures, pose, to_samples = np.zeros((7, SIDE * SIDE), np.float32), np.empty((2, 3)), np.empty((2, 3))
    room = (pictures[:4], pictures[4:], np.empty(7 * INNER, np.float32))
    for row in rows:
        mode, start, stop = modes[row], int(modes[row, START]), int(modes[row, STOP])
        near = np.empty(stop - start, np.float32)
        mass = agreement(votes, start, stop, votes[WEIGHT], mode, near) + 1e-3
        members = np.flatnonzero(near)
        members, parts = members + start, near[members] / mass
        _sum_up(votes, members, parts, outlines, voted_boxes[row], support[row])
        best_views(votes, members, parts, sums, views[row], turns)
        nearby, centre = (
            around[: _features_around(mode, keypoints, around)],
            complex(mode[CENTRE_X], mode[CENTRE_Y]),
        )
        for column in range(VIEWS):
            view, placement = views[row, column], placements[row, column]
            if view < 0:
                break
            turn = turns[column] * (np.exp(mode[LOG_SIZE]) / abs(turns[column]))
            inliers = fit_pose(
                votes, own[: _votes_of(view, votes[VIEW, start:stop], start, own)], turn, centre, pose
            )
            compose(pose, grids[view], placement)
            likeness = _lay_over(image, templates[view], placement, room)
            invert(grids[view], to_samples)
            compose(placement, to_samples, pose)
            box = box_of(outlines[view], pose)
            visible, log_size = _visible_and_size(box, size[0], size[1])
            response = _response(templates[view], placement, nearby, keypoints, shares, owners[row])
            facts = (np.log(mass), np.log(inliers + 0.1), visible, log_size, response)
            _write(facts + likeness, evidence[row, column])
            _write(box, boxes[row, column])
