"""What photos held out of the dictionaries say of each class: its recall, its rivals and its scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, logit

from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array, Detection, Instance, Progress, Sample
from dasc_ros.threads import map_in_order

_ONE_IN = 4  # photos of a class
_MOST_HELD_OUT = 8  # photos of a class, and of the background
_PRIOR_SPREAD = 0.6  # of the offset, before any photo is seen
# Held-out photos can show that a class is often mistaken, but not that the world is as tidy as they are.
_OFFSETS = np.linspace(-1.5, 0.3, 37)


def choose_held_out(labels: Sequence[Sequence[str]]) -> list[int]:
    """Evenly spread photos, given the classes in each. Every class keeps most of its photos."""
    groups: list[set] = [set(each) or {None} for each in labels]
    totals = Counter(name for group in groups for name in group)
    quotas = {name: min(total // _ONE_IN, _MOST_HELD_OUT) for name, total in totals.items()}
    passed: Counter[str | None] = Counter()
    taken: Counter[str | None] = Counter()
    chosen = []
    for at, group in enumerate(groups):
        passed.update(group)
        is_due = any(taken[name] + 0.5 < quotas[name] * passed[name] / totals[name] for name in group)
        if is_due and all(2 * (taken[name] + 1) <= totals[name] for name in group):
            taken.update(group)
            chosen.append(at)
    return chosen


@dataclass
class Trial:
    """One class's record on the held-out photos."""

    objects: int = 0
    chances: list[float] = field(default_factory=list)  # of its detections
    hits: list[bool] = field(default_factory=list)
    taken_for: Counter[str] = field(default_factory=Counter)  # the classes that claimed its objects

    def record(self, name: str, truth: Sequence[Instance], detections: Sequence[Detection]) -> None:
        """Add one photo. `detections` come best first."""
        boxes = [each.box for each in truth if each.label == name and each.box]
        is_free = np.ones(len(boxes), bool)
        self.objects += len(boxes)
        for detection in detections:
            fits = overlaps(detection.box, boxes)[0] * is_free
            is_hit = bool(fits.max(initial=0) >= 0.5)
            if detection.label == name:
                self.chances.append(detection.score)
                self.hits.append(is_hit)
                is_free[fits.argmax() if is_hit else []] = False
            elif is_hit and detection.score > 0.25:
                self.taken_for[detection.label] += 1

    def offset(self) -> float:
        """The likeliest shift of the detections' log-odds."""
        odds = logit(np.clip(self.chances, 1e-4, 1 - 1e-4)) + _OFFSETS[:, None]
        surprise = np.logaddexp(0, np.where(self.hits, -odds, odds)).sum(axis=1)
        return round(float(_OFFSETS[np.argmin(surprise + (_OFFSETS / _PRIOR_SPREAD) ** 2 / 2)]), 2)

    def recall(self, min_score: float) -> float | None:
        calibrated = expit(logit(self.chances) + self.offset())
        found = int(np.sum(calibrated[np.array(self.hits, bool)] >= min_score))
        return found / self.objects if self.objects else None


def try_out(
    detect: Callable[[Array], list[Detection]],
    names: Sequence[str],
    samples: Sequence[Sample],
    progress: Progress,
) -> dict[str, Trial]:
    def answered(sample: Sample) -> tuple[Sequence[Instance], list[Detection]]:
        photo = sample.load()
        return [replace(each, mask=None) for each in photo.objects], detect(photo.image)

    trials = {name: Trial() for name in names}
    answers = map_in_order(answered, samples)
    for truth, detections in progress(answers, "Trying held-out photos", len(samples)):
        for name in trials.keys() & ({each.label for each in truth} | {each.label for each in detections}):
            trials[name].record(name, truth, detections)
    return trials
