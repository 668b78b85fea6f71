"""Pairs one frame's detections with its true objects, by COCO's rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dasc_ros.geometry.boxes import claim_greedily, overlaps
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Array, Detection

OVERLAPS = np.linspace(0.5, 0.95, 10)
FALSE, IGNORED = -1, -2  # in place of an object's index

_MOST_PER_CLASS = 100


@dataclass(frozen=True)
class Match:
    objects: list[Shape]  # without those that are ignored
    detections: list[Detection]  # best first
    found: Array  # for each detection and each of OVERLAPS: an index into `objects`, FALSE or IGNORED

    @property
    def shown(self) -> list[str | None]:
        """The right labels for the whole image."""
        return [*dict.fromkeys(shape.label for shape in self.objects)] or [None]

    def above(self, threshold: float) -> list[tuple[Detection, int]]:
        """The detections that a user would get, each with what it found at an overlap of 0.5."""
        pairs = zip(self.detections, self.found[:, 0].tolist(), strict=True)
        return [(each, index) for each, index in pairs if each.score >= threshold and index != IGNORED]

    def missed(self, threshold: float) -> list[Shape]:
        hit = {index for _, index in self.above(threshold)}
        return [shape for index, shape in enumerate(self.objects) if index not in hit]

    def confusions(self, threshold: float) -> Iterator[tuple[str | None, str | None]]:
        """(true class, detected class) for each object and false detection. None stands for nothing."""
        missed = self.missed(threshold)
        for detection, index in self.above(threshold):
            if index != FALSE:
                yield detection.label, detection.label
            elif mistaken := next(
                (shape for shape in missed if overlap(detection, shape) >= OVERLAPS[0]), None
            ):
                missed.remove(mistaken)
                yield mistaken.label, detection.label
            else:
                yield None, detection.label
        yield from ((shape.label, None) for shape in missed)


def match(detections: Sequence[Detection], shapes: Sequence[Shape]) -> Match:
    """`detections` come best first. An object with no box is found by any detection of its class."""
    objects = [shape for shape in shapes if not shape.ignored]
    ranks: Counter[str] = Counter()
    kept = []
    for detection in detections:
        ranks[detection.label] += 1
        if ranks[detection.label] <= _MOST_PER_CLASS:
            kept.append(detection)
    table = _overlap_table(kept, objects)
    found = np.stack([claim_greedily(table, least) for least in OVERLAPS], axis=1)  # its -1 is FALSE
    for shape in shapes:
        if shape.is_crowd or shape.box is None:
            found[(found == FALSE) & (_shares_inside(kept, shape)[:, None] >= OVERLAPS)] = IGNORED
        elif shape.ignored:  # VOC's rule: it excuses only a detection that would have found it
            found[(found == FALSE) & (_overlap_table(kept, [shape]) >= OVERLAPS)] = IGNORED
    return Match(objects, kept, found)


def overlap(detection: Detection, shape: Shape) -> float:
    return 1.0 if shape.box is None else float(overlaps(detection.box, shape.box)[0, 0])


def _overlap_table(detections: list[Detection], objects: list[Shape]) -> Array:
    table = overlaps([each.box for each in detections], [shape.box or (0, 0, 0, 0) for shape in objects])
    table[:, [shape.box is None for shape in objects]] = 1
    detected, true = (np.array([each.label for each in group], object) for group in (detections, objects))
    return table * (detected[:, None] == true)


def _shares_inside(detections: list[Detection], region: Shape) -> Array:
    """The share of each detection of the region's class that lies within it."""
    same = np.array([each.label == region.label for each in detections], float)
    if region.box is None:
        return same
    boxes = np.reshape([each.box for each in detections], (-1, 4))
    inside = np.clip(boxes, region.box[:2] * 2, region.box[2:] * 2)
    return same * overlaps(boxes, inside).diagonal()
