"""Adds frames up to a model's figures. AP and accuracy are in percent; the rest are fractions."""

from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dasc_ros.evaluation.pairing import FALSE, IGNORED, OVERLAPS, Match
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Array, Features, Result

RECALLS = np.linspace(0, 1, 101)
THRESHOLDS = np.linspace(0, 1, 51)
_SIZES = (0, 32, 64, 128, 256)  # pixels across at which each band of sizes starts

Figures = dict[str, float]  # a figure that the truth or the model cannot give is left out
Confusion = Counter[tuple[str | None, str | None]]  # by (true, given); None stands for nothing


class SizeBand(NamedTuple):
    """The objects from a size up to the next band's, in the input's pixels."""

    least: int
    under: int | None
    objects: int
    recall: float


@dataclass
class _ClassTally:
    objects: int = 0
    scores: array = field(default_factory=lambda: array("d"))
    outcomes: array = field(
        default_factory=lambda: array("b")
    )  # one for each of OVERLAPS: 1, FALSE or IGNORED

    def ranked(self) -> tuple[Array, Array]:
        order = np.argsort(-np.array(self.scores), kind="stable")
        return np.array(self.scores)[order], np.reshape(self.outcomes, (-1, len(OVERLAPS)))[order]

    def curve(self, level: int, outcomes: Array) -> Array:
        """The best precision at each of RECALLS or beyond."""
        hits = np.cumsum(outcomes[outcomes[:, level] != IGNORED, level] > 0)
        best = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
        return np.append(best, 0)[np.searchsorted(hits / self.objects, RECALLS)]

    def counts(self, thresholds: Array) -> Array:
        """Rows of right detections, false detections and objects, with a column for each threshold."""
        scores, outcomes = self.ranked()
        kept = np.searchsorted(-scores, -thresholds, side="right")
        right, false = (np.append(0, np.cumsum(outcomes[:, 0] == kind))[kept] for kind in (1, FALSE))
        return np.array([right, false, np.full(len(thresholds), self.objects)])


@dataclass
class Scores:
    """One contender's results. `detects` and `labels_images` say which answers it gives at all."""

    name: str
    threshold: float
    detects: bool = True
    labels_images: bool = True
    floor: float = 0.0  # no detection scores lower: a node publishes none under its min_score
    frames: int = 0
    has_boxes: bool = True
    object_confusion: Confusion = field(default_factory=Counter)
    image_confusion: Confusion = field(default_factory=Counter)  # of the frames that show one class or none
    drops: Figures = field(default_factory=dict)
    _classes: defaultdict[str, _ClassTally] = field(default_factory=lambda: defaultdict(_ClassTally))
    _right_images: int = 0
    _miscounted: int = 0
    _sized: Counter[int] = field(default_factory=Counter)  # objects, by their band in _SIZES
    _sized_missed: Counter[int] = field(default_factory=Counter)
    _features: Array = field(default_factory=lambda: np.zeros(3, int))
    _milliseconds: array = field(default_factory=lambda: array("d"))

    def add(self, match: Match, result: Result, milliseconds: float | None = None) -> None:
        self.frames += 1
        self._add_objects(match)
        self._right_images += result.label in match.shown
        if len(match.shown) == 1:
            self.image_confusion[match.shown[0], result.label] += 1
        if all(shape.box for shape in match.objects):
            self._features += _feature_counts(result.features, match.objects)
        else:
            self.has_boxes = False
        if milliseconds is not None:
            self._milliseconds.append(milliseconds)

    def _add_objects(self, match: Match) -> None:
        for shape in match.objects:
            self._classes[shape.label].objects += 1
        for detection, found in zip(
            match.detections, np.where(match.found < 0, match.found, 1).tolist(), strict=True
        ):
            self._classes[detection.label].scores.append(detection.score)
            self._classes[detection.label].outcomes.extend(found)
        self.object_confusion.update(match.confusions(self.threshold))
        surplus = Counter(detection.label for detection, _ in match.above(self.threshold))
        surplus.subtract(shape.label for shape in match.objects)
        self._miscounted += sum(map(abs, surplus.values()))
        self._sized.update(map(_band, match.objects))
        self._sized_missed.update(map(_band, match.missed(self.threshold)))

    @property
    def true_classes(self) -> list[str]:
        return sorted(name for name, tally in self._classes.items() if tally.objects)

    def figures(self) -> Figures:
        if not self.frames:
            return self.drops
        classes = self.class_figures().values()
        figures: Figures = {"frames": self.frames, "objects": sum(each["objects"] for each in classes)}
        for key in ("ap50", "ap50_95"):
            figures |= _mean(key, (each[key] for each in classes if key in each))
        if self.detects:
            right, false, objects = self._counts(np.array([self.threshold]))[:, 0].tolist()
            figures |= _rates(right, false, objects) | {"false_per_frame": false / self.frames}
            figures |= self._best_threshold() if objects else {}
            figures |= {"count_error": self._miscounted / self.frames} if objects and self.has_boxes else {}
        if self.labels_images:
            figures["accuracy"] = 100 * self._right_images / self.frames
            figures |= _mean("class_accuracy", (each["accuracy"] for each in classes if "accuracy" in each))
        right, labelled, on_object = self._features.tolist()
        if self.has_boxes and on_object:
            figures |= {"feature_precision": right / max(1, labelled), "feature_recall": right / on_object}
        if self._milliseconds:
            figures["ms"], figures["p95_ms"] = np.percentile(self._milliseconds, [50, 95]).tolist()
        return figures | self.drops

    def _best_threshold(self) -> Figures:
        """By F1. Of equals, the nearest to the one in use."""
        others = THRESHOLDS[np.searchsorted(THRESHOLDS, self.floor) :].round(2)
        thresholds = np.append(self.threshold, others[np.argsort(abs(others - self.threshold))])
        right, false, objects = self._counts(thresholds)
        f1 = 2 * right / (right + false + objects)
        return {
            "f1": float(f1[0]),
            "best_threshold": float(thresholds[f1.argmax()]),
            "best_f1": float(f1.max()),
        }

    def recall_by_size(self) -> list[SizeBand]:
        limits = [*_SIZES, None]
        return [
            SizeBand(_SIZES[band], limits[band + 1], objects, 1 - self._sized_missed[band] / objects)
            for band, objects in sorted(self._sized.items())
            if self.detects and self.has_boxes
        ]

    def class_figures(self) -> dict[str, Figures]:
        shown: Counter[str | None] = Counter()
        for (true, _), count in self.image_confusion.items():
            shown[true] += count
        figures = {name: self._detection_figures(self._classes[name]) for name in sorted(self._classes)}
        for name, own in figures.items():
            if self.labels_images and shown[name]:
                own["accuracy"] = 100 * self.image_confusion[name, name] / shown[name]
        return {name: own for name, own in figures.items() if own["objects"] or own.get("false")}

    def _detection_figures(self, tally: _ClassTally) -> Figures:
        figures: Figures = {"objects": tally.objects}
        if self.detects and self.has_boxes and tally.objects:
            _, outcomes = tally.ranked()
            areas = [100 * float(tally.curve(level, outcomes).mean()) for level in range(len(OVERLAPS))]
            figures |= {"ap50": areas[0], "ap50_95": sum(areas) / len(areas)}
        if self.detects:
            right, false, objects = tally.counts(np.array([self.threshold]))[:, 0].tolist()
            figures |= _rates(right, false, objects) | {"false": false}
        return figures

    def precision_curves(self) -> dict[str, Array]:
        """For each true class, its precision at each of RECALLS, at an overlap of 0.5."""
        tallies = {name: self._classes[name] for name in self.true_classes}
        return {name: tally.curve(0, tally.ranked()[1]) for name, tally in tallies.items()}

    def threshold_curves(self) -> tuple[Array, Array]:
        """Precision and recall at each of THRESHOLDS; NaN where nothing is detected."""
        right, false, objects = self._counts(THRESHOLDS)
        return right / np.where(right + false, right + false, np.nan), right / np.maximum(objects, 1)

    def _counts(self, thresholds: Array) -> Array:
        return sum(
            (tally.counts(thresholds) for tally in self._classes.values()),
            np.zeros((3, len(thresholds)), int),
        )


def _band(shape: Shape) -> int:
    return bisect_right(_SIZES, shape.size) - 1


def _rates(right: int, false: int, objects: int) -> Figures:
    precision = {"precision": right / (right + false)} if right + false else {}
    return precision | ({"recall": right / objects} if objects else {})


def _mean(key: str, values: Iterable[float]) -> Figures:
    known = list(values)
    return {key: sum(known) / len(known)} if known else {}


def _feature_counts(features: Features, objects: list[Shape]) -> tuple[int, int, int]:
    """The features that are labelled right, that are labelled, and that lie on an object."""
    labels = np.array(features.labels, object)
    right, on_object = np.zeros((2, len(features)), bool)
    for shape in objects:
        covered = shape.covers(features.xy)
        on_object |= covered
        right |= covered & (labels == shape.label)
    return int(right.sum()), len(features) - features.labels.count(None), int(on_object.sum())
