"""What the tracker believes about one object: where it is, and how sure that is."""

import numpy as np

from dasc_ros.detection.tracking.flow import Grid, centre_of, moved_box
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array, Detection

# `benchmarks.tracking_constants` halves and doubles each of these, on films of training photos.
_LEAST_OVERLAP = 0.2  # of a detection with the box that was expected
_PROOF = 0.85  # the evidence that confirms a target; a detection gives up to 1
_LEAST_SUPPORT = 0.1  # from one that is just above min_score
_DOUBT = 0.15  # the most evidence that one frame takes away
_CREDIT_RATE = 5.0  # seconds that a target may go unseen, earned by a second of sure detections
_MOST_CREDIT = 1.0  # seconds
_SPEED_GAIN = 0.3  # the share of the way to its newest measurement that a value goes
_BOX_GAIN = 0.6
_RISING_GAIN = 0.5  # of the score
_FALLING_GAIN = 0.1
_WEAKNESS_POWER = 2.0  # how steeply a box loses trust as its score falls under the usual one
_SHRINKING_POWER = 4.0  # and as its area does
_LEAST_TRUST = 0.1
_OCCLUSION = 0.1  # seconds unseen, after which the box may hold an occluder
_FLOWLESS_FRAMES = 3  # with a detection, after which all points in the box may vote again


class Target:
    """A track, or a candidate for one until it gets an `id`."""

    def __init__(self, detection: Detection) -> None:
        self.label, self.score, self.box = detection.label, detection.score, np.array(detection.box, float)
        self.detection = detection  # the latest
        self.id: int | None = None
        self.evidence = 0.0
        self.is_shown = False
        self._credit = 0.0  # seconds for which it is still shown without a detection
        self.unseen = 0.0  # seconds since its last detection
        self.velocity = np.zeros(2)  # against the scene, in pixels a second
        self.grid = Grid(6)  # a fifth of its points are still enough for a motion
        self._frames_without_flow = 0

    @property
    def is_proven(self) -> bool:
        return self.evidence >= _PROOF

    def move(self, own: Array | None, camera: Array, elapsed: float) -> None:
        """Go with its own points; once those are covered, with the scene at its last speed."""
        with_scene = moved_box(self.box, camera)
        if own is None:
            self.box = with_scene + np.tile(self.velocity * elapsed, 2)
            self._frames_without_flow += 1
        else:
            self.box, self._frames_without_flow = moved_box(self.box, own), 0
            velocity = (centre_of(self.box) - centre_of(with_scene)) / elapsed
            self.velocity += _SPEED_GAIN * (velocity - self.velocity)
        self.unseen += elapsed

    def observe(self, detection: Detection) -> None:
        self.detection, box = detection, np.array(detection.box, float)
        if not is_expected(overlaps(box, self.box)) and not self.holds(detection):
            self.box = box
        # A box that is suddenly smaller, or weaker than usual, often shows only a part of the object.
        area, usual_area = (np.prod(each[2:] - each[:2]) for each in (box, self.box))
        trust = _share(detection.score, self.score) ** _WEAKNESS_POWER
        trust *= _share(area, usual_area) ** _SHRINKING_POWER
        self.box = self.box + _BOX_GAIN * max(trust, _LEAST_TRUST) * (box - self.box)
        gain = _RISING_GAIN if detection.score > self.score else _FALLING_GAIN
        self.score += gain * (detection.score - self.score)
        # Just after an occlusion, most points in the box may still lie on the occluder.
        if self.unseen > _OCCLUSION:
            self._frames_without_flow = 0
        if self._frames_without_flow >= _FLOWLESS_FRAMES:
            self.grid.trust_all()
        self.unseen = 0.0

    def weigh(self, score: float, min_score: float, elapsed: float) -> None:
        """Count one frame for or against it. `score` is 0 if it was not detected."""
        if score > 0 and score >= min_score:
            support = max(_share(score - min_score, 1 - min_score) ** 2, _LEAST_SUPPORT)
            self.evidence += support
            self._credit = min(self._credit + _CREDIT_RATE * support * elapsed, _MOST_CREDIT)
            self.is_shown = True
        else:
            shortfall = 1 - _share(score, min_score) if score > 0 else 1
            self.evidence -= _DOUBT * shortfall
            self._credit = max(self._credit - shortfall * elapsed, 0)
            self.is_shown = self._credit > 0

    def holds(self, detection: Detection) -> bool:
        """Whether most of the detection lies within its box."""
        within = np.clip(detection.box, np.tile(self.box[:2], 2), np.tile(self.box[2:], 2))
        return bool(overlaps(detection.box, within) > 0.5)

    def share_in_view(self, size: tuple[int, int]) -> float:
        return float(overlaps(self.box, self.visible_box(size))[0, 0])

    def visible_box(self, size: tuple[int, int]) -> Array:
        return np.clip(self.box, 0, size * 2)


def is_expected(overlap: Array) -> Array:
    """Whether a detection with this overlap lies where a target's box was carried."""
    return overlap >= _LEAST_OVERLAP


def _share(part: float, whole: float) -> float:
    return part / whole if part < whole else 1.0
