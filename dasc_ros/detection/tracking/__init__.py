"""Objects over time: detections gather into tracks, which optical flow carries through the gaps."""

import itertools
from dataclasses import dataclass

import numpy as np

from dasc_ros.detection.tracking.flow import Grid, SmallFrame
from dasc_ros.detection.tracking.targets import Target, is_expected
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array, Detection, Result

_TIME_JUMP = 2.0  # seconds; a longer pause between frames ends all tracks
_USUAL_FRAME_TIME = 1 / 30  # stands in when the stamps do not advance
_KEPT_UNSEEN = 2.0  # seconds for which a lost object can get its id back
_FAINTEST = 0.5  # of min_score: weaker detections are not even used to continue a track
_JERK = 10  # times the flow's tolerance, from one frame to the next
_AT_REST = np.eye(2, 3)


@dataclass(frozen=True)
class Track(Detection):
    """One object over time. No other object ever gets its `id`, not even after a reset."""

    id: int


class Tracker:
    """Follows the objects of one camera. Give it every detection: `recognize(image, min_score=0)`."""

    def __init__(self, min_score: float) -> None:
        self.min_score = min_score
        self._ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        self._targets: list[Target] = []
        self._frame: SmallFrame | None = None
        self._stamp = 0.0
        self._scene, self._camera = Grid(9), _AT_REST

    def update(self, result: Result, stamp: float, image: Array) -> list[Track]:
        """The tracks after one more frame, best first. `stamp` is in seconds."""
        frame, elapsed = SmallFrame(image), (stamp - self._stamp) or _USUAL_FRAME_TIME
        if self._frame is None or self._frame.size != frame.size or not 0 < elapsed <= _TIME_JUMP:
            self.reset()
        elif self._targets:
            self._move_targets(self._frame, frame, elapsed)
        self._frame, self._stamp = frame, stamp
        usable = [found for found in result.detections if found.score >= _FAINTEST * self.min_score]
        self._start_targets(self._continue_targets(usable, elapsed))
        self._targets = [target for target in self._targets if _lives_on(target, frame.size)]
        for target in self._targets:
            if target.id is None and target.is_proven:
                target.id = next(self._ids)
        return self._tracks(frame.size)

    def id_of(self, detection: Detection) -> int | None:
        """The track that a detection of the last update belongs to, if it has one yet."""
        return next((target.id for target in self._targets if target.detection is detection), None)

    def _move_targets(self, before: SmallFrame, after: SmallFrame, elapsed: float) -> None:
        starts = [self._scene.points_in(np.array([0, 0, *before.size]))]
        starts += [target.grid.points_in(target.box) for target in self._targets]
        ends = np.split(before.follow(np.concatenate(starts), after), np.cumsum(list(map(len, starts))))[:-1]
        tolerance = max(before.size) / 300
        moving = [target for target in self._targets if np.hypot(*target.velocity) * elapsed > tolerance / 2]
        ends[0][_covered(starts[0], moving)] = np.nan
        self._camera = self._camera_motion(starts[0], ends[0], tolerance)
        for target, start, end in zip(self._targets, starts[1:], ends[1:], strict=True):
            target.move(target.grid.motion(start, end, tolerance), self._camera, elapsed)

    def _camera_motion(self, start: Array, end: Array, tolerance: float) -> Array:
        """Where blur or a bare wall hides it, the camera is taken to be slowing down."""
        motion = self._scene.motion(start, end, tolerance)
        if motion is None:
            self._scene.trust_all()
            motion = self._scene.motion(start, end, tolerance)
        if motion is not None:
            jerk = np.hypot(*(motion - self._camera) @ [*start.mean(axis=0), 1])
            # A sudden change in only a part of the picture is something that passes in front.
            if jerk < _JERK * tolerance or self._scene.voters_span() > 0.35:
                return motion
        return _AT_REST + 0.8 * (self._camera - _AT_REST)

    def _continue_targets(self, detections: list[Detection], elapsed: float) -> list[Detection]:
        """Returns the detections left over. Tracks choose first, so no stray candidate takes their object."""
        confirmed = [target for target in self._targets if target.id is not None]
        candidates = [target for target in self._targets if target.id is None]
        for targets in (confirmed, candidates):
            pairs = _pair(targets, detections, self.min_score)
            for index, target in enumerate(targets):
                if index in pairs:
                    target.observe(detections[pairs[index]])
                target.weigh(detections[pairs[index]].score if index in pairs else 0, self.min_score, elapsed)
            detections = [found for index, found in enumerate(detections) if index not in pairs.values()]
        return detections

    def _start_targets(self, detections: list[Detection]) -> None:
        for found in detections:
            peers = (target for target in self._targets if target.label == found.label and target.unseen == 0)
            if found.score >= self.min_score and not any(peer.holds(found) for peer in peers):
                self._targets.append(Target(found))
                self._targets[-1].weigh(found.score, self.min_score, elapsed=0)

    def _tracks(self, size: tuple[int, int]) -> list[Track]:
        tracks = [
            Track(target.label, target.score, tuple(target.visible_box(size).tolist()), target.id)
            for target in self._targets
            if target.id is not None and target.is_shown
            if target.unseen == 0 or target.share_in_view(size) > 0.5
        ]
        return sorted(tracks, key=lambda track: -track.score)


def _lives_on(target: Target, size: tuple[int, int]) -> bool:
    if target.id is None:
        return target.evidence > 0 and target.unseen <= _KEPT_UNSEEN
    return target.unseen == 0 or (target.unseen <= _KEPT_UNSEEN and target.share_in_view(size) > 0)


def _covered(points: Array, targets: list[Target]) -> Array:
    boxes = np.reshape([target.box for target in targets], (-1, 1, 4))
    inside = (points >= boxes[..., :2]) & (points <= boxes[..., 2:])
    return np.asarray(inside.all(axis=2).any(axis=0))


def _pair(targets: list[Target], detections: list[Detection], min_score: float) -> dict[int, int]:
    """The index of the detection that continues each target, for those that have one."""
    if not targets or not detections:
        return {}
    from scipy.optimize import linear_sum_assignment  # 20 MB, which only tracks need

    expected, boxes = np.array([target.box for target in targets]), [found.box for found in detections]
    scores = np.array([found.score for found in detections])
    overlap = overlaps(expected, boxes)
    # Failing an overlap, a sure detection within one box of the expected place will do.
    nearby = overlaps(expected + np.tile(expected[:, 2:] - expected[:, :2], 2) * (-1, -1, 1, 1), boxes)
    fit = np.where(is_expected(overlap), overlap, 0.1 * nearby * (nearby > 0.03) * (scores >= min_score))
    alike = np.array([[target.label == found.label for found in detections] for target in targets])
    # Where two objects cross, the one that was seen last is the one in front.
    recent = np.array([[1 / (1 + target.unseen)] for target in targets])
    worth = fit * alike * recent * (0.5 + scores)
    rows, columns = linear_sum_assignment(worth, maximize=True)
    return {row: column for row, column in zip(rows, columns, strict=True) if worth[row, column] > 0}
