"""How well the outlines of right detections fit the labels' polygons, and what each term of the fit gives.

The weights were chosen with `--held-out`, which learns from three quarters of the training photos
and scores the rest.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.commands import print_head, print_row
from benchmarks.scoring import trained
from dasc_ros import Recognizer
from dasc_ros.detection.outlining import OutlineWeights
from dasc_ros.geometry.boxes import claim_greedily, overlaps
from dasc_ros.geometry.outlines import fill_outline
from dasc_ros.io.datasets import read_dataset
from dasc_ros.records import Photo

VARIANTS = {
    "The defaults": {},
    "The views' outlines alone": {"edge": 0.0, "colour": 0.0, "growth": 0.0},
    "Without edges": {"edge": 0.0},
    "Without colours": {"colour": 0.0},
}


def outline_overlaps(recognizer: Recognizer, photo: Photo) -> Iterator[float]:
    """The IoU of each right detection's outline with its object's mask."""
    detections = recognizer.recognize(photo.image).detections
    table = overlaps([each.box for each in detections], [each.box for each in photo.objects])
    is_same = np.array([each.label for each in detections], str)[:, None] == [
        each.label for each in photo.objects
    ]
    for detection, at in zip(detections, claim_greedily(table * is_same, 0.5), strict=True):
        if at >= 0 and (mask := photo.objects[at].mask) is not None:
            drawn = np.zeros(mask.shape, np.uint8)
            fill_outline(drawn, detection.outline, 1)
            yield np.count_nonzero(drawn & mask) / np.count_nonzero(drawn | mask)


def mean_overlap(recognizer: Recognizer, photos: Sequence[Photo], **weights: float) -> float:
    recognizer.detector.outline_weights = OutlineWeights(**weights)
    return float(np.mean([each for photo in photos for each in outline_overlaps(recognizer, photo)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true")
    options, columns = parser.parse_args(), {}
    for name in ("groceries", "tabletop"):
        taught = read_dataset(options.data / name / "train")
        if options.held_out:
            rest = [each for at, each in enumerate(taught.samples) if at % 4]
            shown = tuple(dict.fromkeys(label for each in rest for label in each.labels))
            model = trained(f"{name}_three_quarters", replace(taught, classes=shown, samples=rest))
            tried = taught.samples[::4]
        else:
            model, tried = trained(name, taught), read_dataset(options.data / name / "test").samples
        recognizer, photos = Recognizer(model), [each.load() for each in tried]
        columns[f"`{name}`"] = [mean_overlap(recognizer, photos, **each) for each in VARIANTS.values()]
    print_head("Mean IoU", *columns)
    for variant, *figures in zip(VARIANTS, *columns.values(), strict=True):
        print_row(variant, *(f"{each:.3f}" for each in figures))


if __name__ == "__main__":
    main()
