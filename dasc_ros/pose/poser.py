"""Gives a frame's detections their poses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.geometry.cameras import Intrinsics, check_depth
from dasc_ros.geometry.reliefs import Reliefs
from dasc_ros.pose.estimator import LIKELY, PoseEstimator
from dasc_ros.pose.landmarks import PointMatches
from dasc_ros.pose.shape import Shape
from dasc_ros.records import NO_CLUSTER, Array, Detection, OrientedBox, Result
from dasc_ros.threads import side_by_side

_LEAST_CHANCE = 0.1  # under it lie 4 in 1,000 of the right poses
_SUREST = 0.999  # so that no rounding lifts a score to the bound
_MOST_MATCHES = 128
_MATCHES_A_FEATURE = 2  # the others repeat the same point from other views


class Poser:
    """For the classes in `shapes`. Those in `reliefs` also know where their views' features lie."""

    def __init__(self, shapes: Mapping[str, Shape], reliefs: Mapping[str, Reliefs]) -> None:
        self.estimators = {name: PoseEstimator(shape) for name, shape in shapes.items()}
        self._reliefs = reliefs

    def warm_up(self) -> None:
        """Run every kernel, whether or not a frame would have anything in it."""
        image, depth = np.zeros((64, 64, 3), np.uint8), np.ones((64, 64), np.float32)
        match = PointMatches(
            np.full((1, 2), 32, np.float32),
            np.zeros((1, 3)),
            np.ones(1, np.float32),
            np.eye(3)[None],
            np.full(1, 99j),
        )
        for estimator in list(self.estimators.values())[:1]:
            estimator.locate(image, depth, Intrinsics(np.diag([64, 64, 1])), (16.0, 16.0, 48.0, 48.0), match)

    def with_poses(
        self,
        result: Result,
        image: Array,
        camera: Intrinsics | ArrayLike,
        depth: Array | None,
        doubtful_below: float = 0.0,
    ) -> Result:
        """A pose is evidence too: a doubtful detection's score rises towards that bound by its pose's chance.

        The order of all others stays, and so does which detections pass that bound.
        """
        size = (image.shape[1], image.shape[0])
        lens = Intrinsics.for_image(camera, size)
        if depth is not None:
            check_depth(depth, size)
        if not any(detection.label in self.estimators for detection in result.detections):
            return result
        depth = None if depth is None else np.require(depth, np.float32, ["C", "W"])

        def posed(detection: Detection) -> Detection:
            estimator = self.estimators.get(detection.label)
            if estimator is None:
                return detection
            matches = self.matches_of(detection, result.features.xy)
            # Whoever asks for doubtful detections gets poses that are as doubtful, but no more so.
            least_chance = min(max(detection.score, _LEAST_CHANCE), LIKELY)
            found = estimator.locate(image, depth, lens, detection.box, matches, least_chance)
            if found is None:
                return replace(detection, pose=None, covariance=None, box3d=None)
            box = OrientedBox(found.pose @ estimator.shape.box.pose, estimator.shape.box.size.copy())
            score = detection.score + max(doubtful_below - detection.score, 0) * min(found.chance, _SUREST)
            return replace(detection, score=score, pose=found.pose, covariance=found.covariance, box3d=box)

        return _best_first(result, side_by_side(*(partial(posed, each) for each in result.detections)))

    def matches_of(self, detection: Detection, feature_pixels: Array) -> PointMatches | None:
        """The strongest of its matches whose points on the object are known."""
        sighting, reliefs = detection.sighting, self._reliefs.get(detection.label)
        if sighting is None or reliefs is None:
            return None
        rows = np.flatnonzero(reliefs.units[sighting.views])
        features = sighting.features[rows]
        rows = rows[np.arange(len(rows)) - np.searchsorted(features, features) < _MATCHES_A_FEATURE]
        rows = rows[np.argsort(-sighting.weights[rows], kind="stable")[:_MOST_MATCHES]]
        views = sighting.views[rows]
        return PointMatches(
            pixels=feature_pixels[sighting.features[rows]],
            points=reliefs.points_at(views, sighting.points[rows]),
            weights=sighting.weights[rows],
            rotations=reliefs.rotations[views],
            turns=sighting.turns[rows] / reliefs.units[views],
        )


def _best_first(result: Result, detections: Sequence[Detection]) -> Result:
    """The result with `detections` in place of its own, and the features' clusters following them."""
    order = np.argsort([-each.score for each in detections], kind="stable")
    renumbered = np.append(np.argsort(order), NO_CLUSTER).astype(np.int32)  # NO_CLUSTER picks the last
    features = replace(result.features, clusters=renumbered[result.features.clusters])
    return replace(result, features=features, detections=[detections[at] for at in order])
