"""One object's pose: many first poses are refined, and after each round only the likeliest go on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dasc_ros.geometry.boxes import overlaps
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.rigid import looking_along, moved, pose_of
from dasc_ros.pose.closeup import Closeup, closeup_of
from dasc_ros.pose.evidence import Evidence, evidence_for
from dasc_ros.pose.landmarks import Landmarks, PointMatches, landmarks_in, starts_from
from dasc_ros.pose.refinement import Effort, refine
from dasc_ros.pose.search import best_distinct, silhouettes_of, try_silhouettes
from dasc_ros.pose.shape import Shape
from dasc_ros.pose.weights import WEIGHTS, PoseWeights
from dasc_ros.records import Array, Box


class Round(NamedTuple):
    poses: int  # that it takes from the round before
    matched: int  # first poses from matches that join them
    least_angle: float  # between two of those, in radians
    effort: Effort


# Twice the poses and steps gain about a point of ADD-S on rendered heaps, for half as much time again.
_COARSE = Effort(level=2, steps=2, edges=48, reach=3, freedom=0.15, match_spread=5.0, depth_spread=4.0)
_MIDDLING = Effort(level=1, steps=3, edges=48, reach=4, freedom=0.1, match_spread=2.5, depth_spread=2.0)
_FINE = Effort(level=0, steps=4, edges=96, reach=4, freedom=0.1, match_spread=1.2, depth_spread=1.0)
ROUNDS = (
    Round(poses=20, matched=4, least_angle=0.35, effort=_COARSE),
    Round(poses=8, matched=2, least_angle=0.2, effort=_MIDDLING),
    Round(poses=3, matched=0, least_angle=0.1, effort=_FINE),
)
LIKELY = 0.5  # on rendered heaps, over nine in ten of the poses with at least this chance are within 2 cm
_PLAIN_CASE = 0.9  # a chance at which a pose from matches needs no rivals
_MANY_MATCHES = 10.0  # their weight; with less, they seldom make a plain case
_DOUBTFUL, _SAME_BOX = 0.8, 0.95  # under this chance and this overlap, the detection's box may have misled
_MOST_SEEN_THROUGH, _MOST_MISSED = 0.4, 0.8  # of its spots; an object that was found is at most so hidden
_SMALLEST_SIDE = 4  # pixels
# What the fit cannot see, such as errors in the calibration, the depth's registration and the model's size.
_LEAST_SHIFT, _LEAST_RANGE, _LEAST_TURN = 0.005, 0.005, 0.015  # of the diameter; of the distance; radians
# Objects mostly stand square to the camera. Their choice of pose must not be on the verge of flipping there.
_USUAL_ROTATION = looking_along((0.3, 0.5, 0.8)) @ looking_along((-0.4, 0.1, 0.9))


class Judged(NamedTuple):
    """One row for each pose, in the form of `steps.py`."""

    poses: Array
    evidence: Array
    odds: Array  # only their order counts
    information: Array | None = None


class _Best(NamedTuple):
    pose: Array  # in the form of `steps.py`
    to_camera: Array  # the rotation from its closeup
    evidence: Evidence
    information: Array
    chance: float


class Located(NamedTuple):
    pose: Array
    covariance: Array
    chance: float  # that the pose is right


class PoseEstimator:
    """For one class. Keeps no state between calls."""

    def __init__(self, shape: Shape, weights: PoseWeights = WEIGHTS) -> None:
        self.shape, self._weights = shape, weights
        self._sides = shape.sides.for_kernels()
        self._silhouettes = silhouettes_of(self._sides)
        self._some_points = shape.surface.some(400).points

    def locate(
        self,
        image: Array,
        depth: Array | None,
        camera: Intrinsics,
        box: Box,
        matches: PointMatches | None = None,
        least_chance: float = LIKELY,
    ) -> Located | None:
        """The object in `box`, or None if the image and the depth bear out no pose of it."""
        if not _is_usable(box):
            return None

        def best_in(box: Box) -> _Best:
            closeup = closeup_of(image, depth, camera, box, self.shape.diameter)
            return self._best_in(closeup, landmarks_in(closeup, camera, self.shape, matches))

        best = best_in(box)
        if best.chance < _DOUBTFUL and (own := self._other_box(best, box, camera, image.shape)):
            best = max(best, best_in(own), key=lambda each: each.chance)
        if not best.chance >= least_chance or _is_refuted(best.evidence):
            return None
        pose = self._steadied(self._in_camera(best))
        return Located(pose, self._covariance(pose, best), best.chance)

    def _best_in(self, closeup: Closeup, landmarks: Landmarks) -> _Best:
        matched = matched_poses(landmarks, closeup)
        if landmarks.weights.sum() > _MANY_MATCHES:
            middling = self._judged(matched.copy(), -2, closeup, landmarks)
            kept = best_distinct(middling.poses, middling.odds, 2, ROUNDS[-1].least_angle)
            best = self._best_of(self._judged(kept, -1, closeup, landmarks), closeup)
            if best.chance > _PLAIN_CASE:
                return best
        *_, last = self.rounds(closeup, landmarks, matched)
        return self._best_of(last, closeup)

    def rounds(self, closeup: Closeup, landmarks: Landmarks, matched: Array) -> Iterator[Judged]:
        """The search among the silhouettes, and then each of `ROUNDS`, which the `matched` poses join."""
        poses, clues = try_silhouettes(self._silhouettes, closeup)
        judged = Judged(poses, clues, clues @ self._weights.search)
        yield judged
        for number, each in enumerate(ROUNDS):
            kept = best_distinct(judged.poses, judged.odds, each.poses, each.least_angle)
            judged = self._judged(np.concatenate([matched[: each.matched], kept]), number, closeup, landmarks)
            yield judged

    def _judged(self, poses: Array, number: int, closeup: Closeup, landmarks: Landmarks) -> Judged:
        """Refines `poses` in place, as the round of that number does."""
        effort = ROUNDS[number].effort
        information, rim_offsets = refine(poses, effort, closeup, self._sides, landmarks)
        evidence = evidence_for(poses, rim_offsets, effort, closeup, self._sides, landmarks)
        return Judged(poses, evidence, evidence @ self._weights.rounds[number], information)

    def _best_of(self, last: Judged, closeup: Closeup) -> _Best:
        assert last.information is not None
        row = last.odds.argmax()
        chance = expit(last.evidence[row] @ self._weights.chance + self._weights.chance_constant)
        evidence = Evidence(*last.evidence[row])
        return _Best(last.poses[row], closeup.rotation.T, evidence, last.information[row], float(chance))

    def _other_box(self, best: _Best, box: Box, camera: Intrinsics, shape: tuple[int, ...]) -> Box | None:
        """The box around the posed object, unless it is much like `box` or hardly in the frame."""
        points = moved(self._some_points, self._in_camera(best))
        if points[:, 2].min() <= 0:
            return None
        pixels = camera.project(points).clip(0, shape[1::-1])
        (left, top), (right, bottom) = pixels.min(axis=0).tolist(), pixels.max(axis=0).tolist()
        own = (left, top, right, bottom)
        return own if _is_usable(own) and overlaps(own, box)[0, 0] < _SAME_BOX else None

    def _in_camera(self, best: _Best) -> Array:
        pose = best.to_camera @ best.pose
        return pose_of(pose[:, :3], pose[:, 3] * self.shape.diameter - pose[:, :3] @ self.shape.middle)

    def _steadied(self, pose: Array) -> Array:
        """Of the poses that look alike, always the one nearest to one rotation about the line of sight."""
        sight = looking_along(pose[:3, :3] @ self.shape.middle + pose[:3, 3])
        return self.shape.symmetry.nearest(pose, sight.T @ _USUAL_ROTATION)

    def _covariance(self, pose: Array, best: _Best) -> Array:
        """Of the object's origin along the camera's axes, and of turns about them."""
        diameter, arm = self.shape.diameter, pose[:3, :3] @ self.shape.middle
        distance = np.linalg.norm(arm + pose[:3, 3]) / diameter
        least = np.square([_LEAST_SHIFT] * 2 + [_LEAST_RANGE * distance] + [_LEAST_TURN] * 3)
        fitted = np.linalg.inv(best.information + np.eye(6) / np.pi**2)
        own = self._weights.spread**2 * fitted / best.chance**2 + np.diag(least)
        change = np.zeros((6, 6))
        change[:3, :3], change[3:, 3:] = diameter * best.to_camera, best.to_camera
        x, y, z = arm  # a turn about the middle swings the origin
        change[:3, 3:] = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ best.to_camera
        covariance = change @ own @ change.T
        return (covariance + covariance.T) / 2


def matched_poses(landmarks: Landmarks, closeup: Closeup) -> Array:
    """The first poses that the matches give, best first, each once."""
    starts = starts_from(landmarks, closeup)
    return best_distinct(starts, -np.arange(len(starts)), len(starts), ROUNDS[-1].least_angle)


def _is_usable(box: Box) -> bool:
    return min(box[2] - box[0], box[3] - box[1]) >= _SMALLEST_SIDE


def _is_refuted(evidence: Evidence) -> bool:
    """By the depth, however well the colours fit: so it is with a picture of the object, or another size."""
    missed = evidence.depth_beyond + evidence.depth_hidden
    return evidence.depth_beyond > _MOST_SEEN_THROUGH or missed > _MOST_MISSED
