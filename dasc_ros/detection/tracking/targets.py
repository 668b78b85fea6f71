"""What the tracker believes about one object: where it is, and how sure that is."""

import numpy as np

from dasc_ros.detection.tracking.flow import Grid, centre_of, moved_box
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array, Detection

LEAST_OVERLAP = 0.2  # of a detection with the box that was expected
_PROOF = 0.85  # the evidence that confirms a target; a detection gives up to 1
_LEAST_SUPPORT = 0.1  # from one that is just above min_score
_DOUBT = 0.15  # the most evidence that one frame takes away
_CREDIT_RATE = 5.0  # seconds that a target may go unseen, earned by a second of sure detections
_MOST_CREDIT = 1.0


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
        self.grid = Grid(6)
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
            self.velocity += 0.3 * (velocity - self.velocity)
        self.unseen += elapsed

    def observe(self, detection: Detection) -> None:
        self.detection, box = detection, np.array(detection.box, float)
        if overlaps(box, self.box) < LEAST_OVERLAP and not self.holds(detection):
            self.box = box
        # A box that is suddenly smaller, or weaker than usual, often shows only a part of the object.
        area, usual_area = (np.prod(each[2:] - each[:2]) for each in (box, self.box))
        trust = _share(detection.score, self.score) ** 2 * _share(area, usual_area) ** 4
        self.box = self.box + 0.6 * max(trust, 0.1) * (box - self.box)
        self.score += (0.5 if detection.score > self.score else 0.1) * (detection.score - self.score)
        # Just after an occlusion, most points in the box may still lie on the occluder.
        if self.unseen > 0.1:
            self._frames_without_flow = 0
        if self._frames_without_flow >= 3:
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


def _share(part: float, whole: float) -> float:
    return part / whole if part < whole else 1.0
