"""One object's pose: many first poses are refined, and after each round only the likeliest go on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.geometry.rigid import looking_along, pose_of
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


ROUNDS = (
    Round(
        20,
        4,
        0.35,
        Effort(level=2, steps=2, edges=48, reach=3, freedom=0.15, match_spread=5.0, depth_spread=4.0),
    ),
    Round(
        8,
        2,
        0.2,
        Effort(level=1, steps=3, edges=48, reach=4, freedom=0.1, match_spread=2.5, depth_spread=2.0),
    ),
    Round(
        3,
        0,
        0.1,
        Effort(level=0, steps=4, edges=96, reach=4, freedom=0.1, match_spread=1.2, depth_spread=1.0),
    ),
)
_LEAST_CHANCE = 0.3  # it keeps nearly all right poses, and nine in ten of those kept are right
_MOST_SEEN_THROUGH, _MOST_MISSED = 0.4, 0.8  # of its spots; an object that was found is at most so hidden
_SMALLEST_SIDE = 4  # pixels
# What the fit cannot see, such as errors in the calibration, the depth's registration and the model's size.
_LEAST_SHIFT, _LEAST_RANGE, _LEAST_TURN = 0.005, 0.005, 0.015  # of the diameter; of the distance; radians


class Judged(NamedTuple):
    """One row for each pose, in the form of `steps.py`."""

    poses: Array
    evidence: Array
    odds: Array  # only their order counts
    information: Array | None = None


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

    def locate(
        self,
        image: Array,
        depth: Array | None,
        camera: Intrinsics,
        box: Box,
        matches: PointMatches | None = None,
    ) -> Located | None:
        """The object in `box`, or None if the image and the depth bear out no pose of it."""
        if not min(box[2] - box[0], box[3] - box[1]) >= _SMALLEST_SIDE:
            return None
        closeup = closeup_of(image, depth, camera, box, self.shape.diameter)
        *_, last = self.rounds(closeup, landmarks_in(closeup, camera, self.shape, matches))
        best = last.odds.argmax()
        chance = float(expit(last.evidence[best] @ self._weights.chance + self._weights.chance_constant))
        if not chance >= _LEAST_CHANCE or _is_refuted(Evidence(*last.evidence[best])):
            return None
        assert last.information is not None
        pose = self._steadied(self._in_camera(last.poses[best], closeup))
        return Located(pose, self._covariance(pose, last.information[best], closeup, chance), chance)

    def rounds(self, closeup: Closeup, landmarks: Landmarks) -> Iterator[Judged]:
        """The search among the silhouettes, and then each of `ROUNDS`."""
        poses, clues = try_silhouettes(self._silhouettes, closeup)
        odds = clues @ self._weights.search
        yield Judged(poses, clues, odds)
        matched = starts_from(landmarks, closeup)
        for each, weights in zip(ROUNDS, self._weights.rounds, strict=True):
            kept = best_distinct(poses, odds, each.poses, each.least_angle)
            poses = np.concatenate([matched[: each.matched], kept])
            information = refine(poses, each.effort, closeup, self._sides, landmarks)
            evidence = evidence_for(poses, each.effort, closeup, self._sides, landmarks)
            odds = evidence @ weights
            yield Judged(poses, evidence, odds, information)

    def _in_camera(self, pose: Array, closeup: Closeup) -> Array:
        rotation, middle = (
            closeup.rotation.T @ pose[:, :3],
            self.shape.diameter * pose[:, 3] @ closeup.rotation,
        )
        return pose_of(rotation, middle - rotation @ self.shape.middle)

    def _steadied(self, pose: Array) -> Array:
        """Of the poses that look alike, always the one nearest to one rotation about the line of sight."""
        sight = looking_along(pose[:3, :3] @ self.shape.middle + pose[:3, 3])
        return self.shape.symmetry.nearest(pose, sight.T @ _USUAL_ROTATION)

    def _covariance(self, pose: Array, information: Array, closeup: Closeup, chance: float) -> Array:
        """Of the object's origin along the camera's axes, and of turns about them."""
        diameter, arm = self.shape.diameter, pose[:3, :3] @ self.shape.middle
        distance = np.linalg.norm(arm + pose[:3, 3]) / diameter
        least = np.square([_LEAST_SHIFT] * 2 + [_LEAST_RANGE * distance] + [_LEAST_TURN] * 3)
        fitted = np.linalg.inv(information + np.eye(6) / np.pi**2)
        own = self._weights.spread**2 * fitted / chance**2 + np.diag(least)
        change = np.zeros((6, 6))
        change[:3, :3], change[3:, 3:] = diameter * closeup.rotation.T, closeup.rotation.T
        x, y, z = arm  # a turn about the middle swings the origin
        change[:3, 3:] = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ closeup.rotation.T
        covariance = change @ own @ change.T
        return (covariance + covariance.T) / 2


def _is_refuted(evidence: Evidence) -> bool:
    """By the depth, however well the colours fit: so it is with a picture of the object, or another size."""
    missed = evidence.depth_beyond + evidence.depth_hidden
    return evidence.depth_beyond > _MOST_SEEN_THROUGH or missed > _MOST_MISSED


# Objects mostly stand square to the camera. Their choice of pose must not be on the verge of flipping there.
_USUAL_ROTATION = looking_along((0.3, 0.5, 0.8)) @ looking_along((-0.4, 0.1, 0.9))
