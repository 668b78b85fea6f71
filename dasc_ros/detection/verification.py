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
    TURN_X,
    TURN_Y,
    VIEW,
    WEIGHT,
    agreement,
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
    frame = (pyramid.planes, pyramid.levels, pyramid.has_colour, keypoints, shares)
    taught = (catalogue.outlines, catalogue.grids, catalogue.templates)
    share_rows(_verify, len(modes), modes, votes, frame, taught, tuple(found))
    return found


@kernel
def _mean_box(votes: Array, start: int, near: Array, outlines: Array, out: Array) -> None:
    pose, mass = np.empty((2, 3)), near.sum()
    for at in np.flatnonzero(near) + start:
        turn, centre = (
            complex(votes[TURN_X, at], votes[TURN_Y, at]),
            complex(votes[CENTRE_X, at], votes[CENTRE_Y, at]),
        )
        set_pose(pose, turn, 0j, centre)
        for side, value in enumerate(box_of(outlines[int(votes[VIEW, at])], pose)):
            out[side] += value * near[at - start] / mass


@kernel
def _response(template: Array, placement: Array, size: float, keypoints: Array, shares: Array) -> float:
    inverse, count, response = np.empty((2, 3)), 3.0, 0.0
    invert(placement, inverse)
    for at in range(len(keypoints)):
        cover = coverage_at(template, inverse, keypoints[at, X], keypoints[at, Y])
        if cover > 0 and keypoints[at, SIZE] < 1.5 * size:
            count, response = count + cover, response + cover * shares[at]
    return np.sqrt(response / count)


@inlined
def _visible_and_size(box: tuple, width: int, height: int) -> tuple[float, float]:
    inside = max(min(box[2], width) - max(box[0], 0), 0) * max(min(box[3], height) - max(box[1], 0), 0)
    area = (box[2] - box[0]) * (box[3] - box[1]) + 1
    return inside / area, np.log(min(area, width * height) / 100**2) / 2


@kernel
def _verify(rows: Array, modes: Array, votes: Array, frame: tuple, taught: tuple, found: tuple) -> None:
    (planes, levels, has_colour, keypoints, shares), (outlines, grids, templates) = frame, taught
    owners, voted_boxes, support, views, placements, boxes, evidence = found
    sums, turns = np.zeros(len(outlines), np.complex128), np.empty(VIEWS, np.complex128)
    template, seen = np.empty((4, SIDE * SIDE), np.float32), np.zeros((3, SIDE * SIDE), np.float32)
    scratch, pose = np.empty(7 * INNER, np.float32), np.empty((2, 3))
    rivalry = np.log(min(shares.shape[1], _MANY_CLASSES))  # a share means more among more dictionaries
    for row in rows:
        mode, start, stop = modes[row], int(modes[row, START]), int(modes[row, STOP])
        near, size = np.empty(stop - start, np.float32), np.exp(mode[LOG_SIZE])
        mass = agreement(votes, start, stop, votes[WEIGHT], mode, near) + 1e-3
        for at in range(start, stop):
            support[row, int(votes[FEATURE, at])] += near[at - start] / mass
        _mean_box(votes, start, near, outlines, voted_boxes[row])
        best_views(votes, start, near, sums, views[row], turns)
        for column in np.flatnonzero(views[row] >= 0):
            view, placement = views[row, column], placements[row, column]
            own = np.flatnonzero(votes[VIEW, start:stop] == view) + start
            turn, centre = (
                turns[column] * (size / abs(turns[column])),
                complex(mode[CENTRE_X], mode[CENTRE_Y]),
            )
            inliers = fit_pose(votes, own, turn, centre, pose)
            compose(pose, grids[view], placement)
            unpack(templates[view], template)
            for _ in range(_ALIGNMENTS):
                sample_template(planes, levels, np.int64(1), placement, seen)
                align(template, seen, placement, scratch)
            sample_template(planes, levels, 3 if has_colour else 1, placement, seen)
            invert(grids[view], pose)
            compose(placement, pose.copy(), pose)
            box = box_of(outlines[view], pose)
            response = _response(templates[view], placement, size, keypoints, shares[:, owners[row]])
            facts = (np.log(mass), np.log(inliers + 0.1)) + _visible_and_size(box, levels[0, 2], levels[0, 1])  # noqa: RUF005
            facts_seen = (
                (response * rivalry,) + compare_shapes(template, seen) + compare_colours(template, seen)
            )  # noqa: RUF005
            for at, value in enumerate(facts + facts_seen):
                evidence[row, column, at] = value
            for at in range(4):
                boxes[row, column, at] = box[at]
