"""Lays the best taught views over each mode, and gathers the evidence for and against each."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.alignment import align
from dasc_ros.detection.candidates import TRIED_VIEWS, Candidates, Evidence, Fits
from dasc_ros.detection.fitting import choose_views, fit_map
from dasc_ros.detection.likeness import Likeness, compare
from dasc_ros.detection.modes import Members, Modes, members_of
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.templates import INNER, SIDE, as_columns, find_covered, sample_template, unpack
from dasc_ros.detection.views import NO_VIEW, ViewBank
from dasc_ros.detection.voting import Votes, centre_of
from dasc_ros.features.sift.keypoints import SIZE
from dasc_ros.features.sift.pyramid import Pyramid
from dasc_ros.geometry.affine import compose, invert, mapped_box, set_map
from dasc_ros.records import Array
from dasc_ros.threads import share_rows

_ALIGNMENTS = 3  # steps; the fitted map is close already
_LEAST_INLIERS = 0.2  # a view with less is tried only if it is its mode's best, which saves most alignments
_MANY_CLASSES = 25  # the weights were fitted on no larger model
_DOUBT = 3.0  # features that respond to nothing are counted in, as a few alone show little
_LARGEST_WINDOW = 1.5  # in object sizes: a larger feature sees mostly other things


class Scene(NamedTuple):
    """A coded frame, as kernels take it."""

    pyramid: Pyramid
    points: Array  # the keypoints, `as_columns`
    shares: Array


class _Room(NamedTuple):
    """Scratch space for laying one template over the image."""

    taught: Array
    seen: Array
    terms: Array


def scene_of(frame: CodedFrame) -> Scene:
    return Scene(frame.pyramid, as_columns(frame.keypoints), frame.shares)


def verify(modes: Modes, votes: Votes, frame: CodedFrame, bank: ViewBank) -> Candidates:
    count = len(modes.owner)
    tried = (count, TRIED_VIEWS)
    fits = Fits(
        voted_boxes=np.zeros((count, 4)),
        support=np.zeros((count, len(frame.keypoints)), np.float32),
        views=np.full(tried, NO_VIEW),
        maps=np.zeros((*tried, 2, 3)),
        placements=np.zeros((*tried, 2, 3)),
        boxes=np.zeros((*tried, 4)),
    )
    evidence = Evidence(*np.zeros((len(Evidence._fields), *tried)))
    share_rows(_verify, count, modes, votes, scene_of(frame), bank, fits, evidence)
    return Candidates(modes.owner, fits, evidence._asdict())


@kernel
def _verify(
    rows: Array, modes: Modes, votes: Votes, scene: Scene, bank: ViewBank, fits: Fits, evidence: Evidence
) -> None:
    turn_sums = np.zeros(len(bank.owners), np.complex128)
    turns = np.empty(TRIED_VIEWS, np.complex128)
    to_samples = np.empty((2, 3))
    pictures = np.zeros((7, SIDE * SIDE), np.float32)
    room = _Room(pictures[:4], pictures[4:], np.empty(7 * INNER, np.float32))
    rarity = np.log(min(scene.shares.shape[1], _MANY_CLASSES))  # a share means more among more dictionaries
    for row in rows:
        members = members_of(votes, modes, row)
        _sum_up(votes, members, bank.hulls, fits.voted_boxes[row], fits.support[row])
        choose_views(votes, members, turn_sums, fits.views[row], turns)
        inliers = _fit_views(votes, modes, row, turns, fits.views[row], fits.maps[row])
        for column, view in enumerate(fits.views[row]):
            if view == NO_VIEW:
                continue
            mapping, placement = fits.maps[row, column], fits.placements[row, column]
            compose(mapping, bank.grids[view], placement)
            likeness = _lay_over(scene.pyramid, bank.templates[view], placement, room)
            invert(bank.grids[view], to_samples)
            compose(placement, to_samples, mapping)
            box = fits.boxes[row, column]
            box[0], box[1], box[2], box[3] = mapped_box(bank.hulls[view], mapping)
            size = np.exp(modes.log_size[row])
            share = _response(scene, modes.owner[row], bank.templates[view], placement, size)
            evidence.votes[row, column] = np.log(members.mass)
            evidence.inliers[row, column] = np.log(inliers[column] + 0.1)
            evidence.response[row, column] = np.sqrt(share) * rarity
            _note_box(box, scene.pyramid, evidence, row, column)
            _note_likeness(likeness, evidence, row, column)


@kernel
def _sum_up(votes: Votes, members: Members, hulls: Array, box: Array, support: Array) -> None:
    """Add each member's part to the mode's mean box, and to its feature's support."""
    mapping = np.empty((2, 3))
    for number, at in enumerate(members.votes):
        set_map(mapping, votes.turn[at], 0j, centre_of(votes, at))
        for side, value in enumerate(mapped_box(hulls[votes.view_id[at]], mapping)):
            box[side] += value * members.parts[number]
        support[votes.feature[at]] += members.parts[number]


@kernel
def _fit_views(votes: Votes, modes: Modes, row: int, turns: Array, views: Array, maps: Array) -> Array:
    """Fill in the views' maps, and return their inliers' weights. Hopeless views become NO_VIEW."""
    start, stop = votes.edges[modes.owner[row]], votes.edges[modes.owner[row] + 1]
    centre = complex(modes.x[row], modes.y[row])
    chosen = np.empty(stop - start, np.uint64)
    inliers = np.zeros(TRIED_VIEWS)
    for column in range(TRIED_VIEWS):
        if views[column] != NO_VIEW:
            turn = turns[column] * (np.exp(modes.log_size[row]) / abs(turns[column]))
            count = _votes_for(views[column], votes.view_id[start:stop], start, chosen)
            inliers[column] = fit_map(votes, chosen[:count], turn, centre, maps[column])
    best = inliers.argmax()
    for column in range(TRIED_VIEWS):
        if column != best and inliers[column] < _LEAST_INLIERS:
            views[column] = NO_VIEW
    return inliers


@inlined
def _votes_for(view: int, views: Array, first: int, out: Array) -> int:
    count = np.uint64(0)
    for at in range(len(views)):
        out[count] = first + at
        count += np.uint64(views[at] == view)
    return int(count)


@kernel
def _lay_over(pyramid: Pyramid, template: Array, placement: Array, room: _Room) -> Likeness:
    """Align a template, which changes `placement`, and compare it with the image."""
    unpack(template, room.taught)
    for step in range(_ALIGNMENTS + 1):
        is_aligned = step == _ALIGNMENTS
        planes = 3 if is_aligned and pyramid.has_colour else 1
        sample_template(pyramid.planes, pyramid.levels, planes, placement, room.seen)
        if not is_aligned:
            align(room.taught, room.seen, placement, room.terms)
    return compare(room.taught, room.seen)


@kernel
def _response(scene: Scene, owner: int, template: Array, placement: Array, size: float) -> float:
    """The class's mean share of the responses of the features on the object."""
    covered, covers = np.empty(len(scene.shares), np.int64), np.empty(len(scene.shares))
    count, response = _DOUBT, 0.0
    for turn in range(find_covered(template, placement, scene.points, covered, covers)):
        cover = covers[turn] * (scene.points[SIZE, covered[turn]] < _LARGEST_WINDOW * size)
        count += cover
        response += cover * scene.shares[covered[turn], owner]
    return response / count


@inlined
def _note_box(box: Array, pyramid: Pyramid, evidence: Evidence, row: int, column: int) -> None:
    height, width = pyramid.levels[0, 1], pyramid.levels[0, 2]
    inside = max(min(box[2], width) - max(box[0], 0), 0) * max(min(box[3], height) - max(box[1], 0), 0)
    area = (box[2] - box[0]) * (box[3] - box[1]) + 1
    evidence.visible[row, column] = inside / area
    evidence.size[row, column] = np.log(min(area, width * height) / 100**2) / 2


@inlined
def _note_likeness(likeness: Likeness, evidence: Evidence, row: int, column: int) -> None:
    evidence.gradients[row, column] = likeness.gradients
    evidence.outline[row, column] = likeness.outline
    evidence.colour_pattern[row, column] = likeness.colour_pattern
    evidence.colour_shift[row, column] = likeness.colour_shift
    evidence.colour_spread[row, column] = likeness.colour_spread
