"""What photos held out of the dictionaries say of each class: its recall, its rivals and its scores."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dasc_ros.geometry.boxes import claim_greedily, overlaps
from dasc_ros.learning.photo_features import PhotoFeatures
from dasc_ros.records import Array, Detection, Photo, Progress, Result, Sample
from dasc_ros.threads import map_in_order

_ONE_IN = 4  # photos of a class
_MOST_HELD_OUT = 8  # photos of a class, and of the background
_RIGHT_OVERLAP = 0.5  # what a score promises
_RIVAL = 0.25  # another class's score from which a confusion is worth telling
_PRIOR_SPREAD = 0.6  # of the offset, before any photo is seen
# Held-out photos can show that a class is often mistaken, but not that the world is as tidy as they are.
# On a blank backdrop they show nothing in its favour.
_LEAST_OFFSET, _MOST_OFFSET = -1.5, 0.3
_FEW_CORNERS = 20  # around a photo's objects


class Split(NamedTuple):
    learned: list[PhotoFeatures]
    held_out: list[PhotoFeatures]


def hold_out(photos: Sequence[PhotoFeatures]) -> Split:
    chosen = set(choose_held_out([[view.label for view in photo.views] for photo in photos]))
    learned = [photo for at, photo in enumerate(photos) if at not in chosen]
    return Split(learned, [photo for at, photo in enumerate(photos) if at in chosen])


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

    start: float = 0.0  # the offset that its detections had
    clutter: float = 1.0  # the share of the photos with something else in them
    objects: int = 0
    chances: list[float] = field(default_factory=list)  # of its detections
    hits: list[bool] = field(default_factory=list)
    taken_for: Counter[str] = field(default_factory=Counter)  # the classes that claimed its objects

    def record(self, name: str, photo: Photo, detections: Sequence[Detection]) -> None:
        """Add one photo. `detections` come best first."""
        boxes = [each.box for each in photo.objects if each.label == name and each.box]
        ignored = [each.box for each in photo.ignored if each.label == name and each.box]
        own = [each for each in detections if each.label == name]
        claimed = claim_greedily(overlaps([each.box for each in own], boxes), _RIGHT_OVERLAP)
        self.objects += len(boxes)
        for detection, is_hit in zip(own, (claimed >= 0).tolist(), strict=True):
            if is_hit or not overlaps(detection.box, ignored).any():
                self.chances.append(detection.score)
                self.hits.append(is_hit)
        for rival in detections:
            found_first = [at for each, at in zip(own, claimed, strict=True) if each.score >= rival.score]
            taken = np.flatnonzero(overlaps(rival.box, boxes)[0] >= _RIGHT_OVERLAP)
            if rival.label != name and rival.score > _RIVAL and set(taken) - set(found_first):
                self.taken_for[rival.label] += 1

    def offset(self) -> float:
        """The likeliest shift of the class's log-odds."""
        if not self.chances:
            return self.start
        offsets = np.linspace(_LEAST_OFFSET, max(_MOST_OFFSET * self.clutter, self.start), 37)
        shifts = offsets - self.start
        odds = logit(np.clip(self.chances, 1e-4, 1 - 1e-4)) + shifts[:, None]
        surprise = np.logaddexp(0, np.where(self.hits, -odds, odds)).sum(axis=1)
        return round(float(offsets[np.argmin(surprise + (shifts / _PRIOR_SPREAD) ** 2 / 2)]), 2)

    def recall(self, min_score: float) -> float | None:
        calibrated = expit(logit(self.chances) + self.offset() - self.start)
        found = int(np.sum(calibrated[np.array(self.hits, bool)] >= min_score))
        return found / self.objects if self.objects else None


def try_out(
    recognize: Callable[[Array], Result],
    starts: Mapping[str, float],
    photos: Sequence[PhotoFeatures],
    progress: Progress,
) -> dict[str, Trial]:
    """For each class in `starts`, which gives the offset that `recognize` already applies to it."""

    def answered(sample: Sample) -> tuple[Photo, list[Detection]]:
        photo = sample.load()
        return photo, recognize(photo.image).detections

    clutter = sum(len(photo.surroundings) > _FEW_CORNERS for photo in photos) / max(len(photos), 1)
    trials = {name: Trial(start, clutter) for name, start in starts.items()}
    answers = map_in_order(answered, [photo.sample for photo in photos])
    for photo, detections in progress(answers, "Trying held-out photos", len(photos)):
        shown = {each.label for each in photo.objects} | {each.label for each in detections}
        for name in trials.keys() & shown:
            trials[name].record(name, photo, detections)
    return trials
