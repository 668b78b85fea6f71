"""Objects over time: detections gather into tracks, which optical flow carries through the gaps."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from dasc_ros.detection.boxes import overlaps
from dasc_ros.detection.flow import SmallFrame, centre_of, common_motion, grid_in, moved_box
from dasc_ros.records import Array, Detection, Result

_TIME_JUMP = 2.0  # seconds; a longer pause between frames ends all tracks
_USUAL_FRAME_TIME = 1 / 30  # stands in when the stamps do not advance
_SHOWN_UNSEEN = 1.0  # seconds for which a track outlasts its detections
_KEPT_UNSEEN = 2.0  # and for which it can still get its id back
_FAINTEST = 0.2  # of min_score: weaker detections are not even used to continue a track
_PROOF = 0.3  # the sum of scores' excess over min_score that confirms a track
_DOUBT = 0.05
_LEAST_OVERLAP = 0.2
_AT_REST = np.eye(2, 3)


@dataclass(frozen=True)
class Track(Detection):
    """One object over time. No other object ever gets its `id`, not even after a reset."""

    id: int


class _Target:
    """A track, or a candidate for one."""

    def __init__(self, detection: Detection) -> None:
        self.label, self.score, self.box = detection.label, detection.score, np.array(detection.box, float)
        self.id: int | None = None
        self.evidence = 0.0
        self.unseen = 0.0  # seconds since its last detection
        self.velocity = np.zeros(2)  # against the scene, in pixels a second
        self.points = np.empty((0, 2))  # laid on it when it was last detected, and followed since

    def move(self, points: Array, camera: Array, elapsed: float, tolerance: float) -> None:
        """Go with its own points; once those are covered, with the scene at its last speed."""
        with_scene = moved_box(self.box, camera)
        own = common_motion(self.points, points, tolerance, fewest=8)
        if own is None:
            self.box, self.points = with_scene + np.tile(self.velocity * elapsed, 2), points[:0]
        else:
            self.box, self.points = moved_box(self.box, own[0]), points[own[1]]
            velocity = (centre_of(self.box) - centre_of(with_scene)) / elapsed
            self.velocity += 0.3 * (velocity - self.velocity)
        self.unseen += elapsed

    def observe(self, detection: Detection) -> None:
        # A detection that is weaker than usual often shows only a part, so its box counts for less.
        trust = min(1.0, detection.score / max(self.score, 1e-6)) ** 2
        self.box += 0.6 * trust * (np.array(detection.box) - self.box)
        self.score += (0.5 if detection.score > self.score else 0.1) * (detection.score - self.score)
        self.unseen = 0.0

    def share_in_view(self, size: tuple[int, int]) -> float:
        return float(overlaps(self.box, self.visible_box(size))[0, 0])

    def visible_box(self, size: tuple[int, int]) -> Array:
        return np.clip(self.box, 0, size * 2)


class Tracker:
    """Follows the objects of one camera. Give it every detection: `recognize(image, min_score=0)`."""

    def __init__(self, min_score: float) -> None:
        self.min_score = min_score
        self._ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        self._targets: list[_Target] = []
        self._frame: SmallFrame | None = None
        self._stamp = 0.0

    def update(self, result: Result, stamp: float, image: Array) -> list[Track]:
        """The tracks after one more frame, best first. `stamp` is in seconds."""
        frame, elapsed = SmallFrame(image), stamp - self._stamp
        if self._frame is None or self._frame.size != frame.size or not 0 <= elapsed <= _TIME_JUMP:
            self.reset()
        elif self._targets:
            self._move_targets(self._frame, frame, elapsed or _USUAL_FRAME_TIME)
        self._frame, self._stamp = frame, stamp
        self._absorb([found for found in result.detections if found.score >= _FAINTEST * self.min_score])
        self._targets = [target for target in self._targets if self._lives_on(target, frame.size)]
        self._lay_points()
        return self._tracks(frame.size)

    def _move_targets(self, before: SmallFrame, after: SmallFrame, elapsed: float) -> None:
        scene = grid_in(np.array([0, 0, *before.size]), 9)
        scene = scene[~_covered(scene, self._targets)]
        groups = [scene, *(target.points for target in self._targets)]
        points = np.concatenate(groups)
        followed = before.follow(points, after) if len(points) else points
        moved_scene, *moved = np.split(followed, np.cumsum([len(group) for group in groups[:-1]]))
        tolerance = max(before.size) / 300
        camera = common_motion(scene, moved_scene, tolerance, fewest=8)
        for target, its_points in zip(self._targets, moved, strict=True):
            target.move(its_points, camera[0] if camera else _AT_REST, elapsed, tolerance)

    def _absorb(self, detections: list[Detection]) -> None:
        """Confirmed tracks choose first, so that a stray candidate never takes their object."""
        confirmed = [target for target in self._targets if target.id is not None]
        candidates = [target for target in self._targets if target.id is None]
        for targets in (confirmed, candidates):
            pairs = _pair(targets, detections)
            for index, target in enumerate(targets):
                self._weigh(target, detections[pairs[index]] if index in pairs else None)
            detections = [found for index, found in enumerate(detections) if index not in pairs.values()]
        for detection in detections:
            if detection.score >= self.min_score:
                self._targets.append(_Target(detection))
                self._weigh(self._targets[-1], detection)

    def _weigh(self, target: _Target, detection: Detection | None) -> None:
        if detection is not None:
            target.observe(detection)
        score = detection.score if detection else 0.0
        excess = (score - self.min_score) / max(1 - self.min_score, 1e-6)
        target.evidence += max(excess, 0.1) if excess >= 0 else max(excess, -_DOUBT)
        if target.id is None and target.evidence >= _PROOF:
            target.id = next(self._ids)

    def _lives_on(self, target: _Target, size: tuple[int, int]) -> bool:
        if target.id is None:
            return target.evidence > 0
        return target.unseen == 0 or (target.unseen <= _KEPT_UNSEEN and target.share_in_view(size) > 0)

    def _lay_points(self) -> None:
        for target in self._targets:
            if target.unseen == 0:
                points = grid_in(target.box, 6)
                others = [other for other in self._targets if other is not target and other.id is not None]
                target.points = points[~_covered(points, others)]

    def _tracks(self, size: tuple[int, int]) -> list[Track]:
        tracks = [
            Track(target.label, target.score, tuple(target.visible_box(size).tolist()), target.id)
            for target in self._targets
            if target.id is not None
            and (target.unseen == 0 or (target.unseen <= _SHOWN_UNSEEN and target.share_in_view(size) > 0.5))
        ]
        return sorted(tracks, key=lambda track: -track.score)


def _covered(points: Array, targets: list[_Target]) -> Array:
    boxes = np.reshape([target.box for target in targets], (-1, 1, 4))
    inside = (points >= boxes[..., :2]) & (points <= boxes[..., 2:])
    return np.asarray(inside.all(axis=2).any(axis=0))


def _pair(targets: list[_Target], detections: list[Detection]) -> dict[int, int]:
    """The index of the detection that continues each target, for those that have one."""
    if not targets or not detections:
        return {}
    overlap = overlaps([target.box for target in targets], [found.box for found in detections])
    alike = np.array([[target.label == found.label for found in detections] for target in targets])
    # Where two objects cross, the one that was seen last is the one in front.
    recent = np.array([[1 / (1 + target.unseen)] for target in targets])
    strength = np.array([0.5 + found.score for found in detections])
    worth = np.where(alike & (overlap >= _LEAST_OVERLAP), overlap * recent * strength, 0)
    rows, columns = linear_sum_assignment(worth, maximize=True)
    return {row: column for row, column in zip(rows, columns, strict=True) if worth[row, column] > 0}
