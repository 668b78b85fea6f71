"""Fits the weights in learning/segmentation/recurring/weights.py, on training photos' withheld outlines.

python -m benchmarks.outline_weights DATA_FOLDER
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.unlabelled import SETS, withheld
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.learning.segmentation.recurring.cues import Cues
from dasc_ros.learning.segmentation.recurring.links import link_photos
from dasc_ros.learning.segmentation.recurring.occurrences import Occurrence, find_occurrences
from dasc_ros.learning.segmentation.recurring.outlining import (
    Signs,
    Weighed,
    cut_outlines,
    gather_cues,
    widen_cores,
)
from dasc_ros.learning.segmentation.recurring.photos import SeededPhoto
from dasc_ros.learning.segmentation.recurring.weights import ROUNDS
from dasc_ros.learning.segmentation.recurring.windows import filled, traced
from dasc_ros.learning.segmentation.strangers import Strangers
from dasc_ros.records import Array, Photo

_RIDGE = 30
_ON_THE_OBJECT = 0.6  # of a core: the others show nothing about outlines


class Case(NamedTuple):
    """One class."""

    occurrences: list[Occurrence]
    truth: dict[Occurrence, list[Array]]  # the outlines in each one's photo


def cases_in(classes: dict[str, list[Photo]]) -> Iterator[Case]:
    strangers = Strangers(withheld(classes, 0))
    for name, own in classes.items():
        index = strangers.features(name)
        photos = [strangers.describer.class_photo(SeededPhoto(each.image), index) for each in own]
        outlines = {
            photo: [traced(np.eye(3), each.mask) for each in true.objects if each.label == name]
            for photo, true in zip(photos, own, strict=True)
        }
        occurrences = find_occurrences(photos, link_photos(photos))
        widen_cores(occurrences)
        yield Case(occurrences, {each: outlines[each.photo] for each in occurrences})


def _fit_cues(cues: Sequence[Weighed], truth: dict[Occurrence, list[Array]]) -> Array:
    """A logistic regression on every sixteenth pixel."""
    rows, answers = [], []
    for closeup, layers in cues:
        masks = [filled(closeup.window, outline) for outline in truth[closeup.occurrence]]
        shares = [mask[closeup.core].mean() for mask in masks]
        if max(shares) > _ON_THE_OBJECT:
            shown = closeup.shown[::4, ::4]
            rows.append(layers[::4, ::4][shown])
            answers.append(masks[np.argmax(shares)][::4, ::4][shown])
    x, y = np.concatenate(rows).astype(float), np.concatenate(answers)
    weights = np.zeros(x.shape[1])
    for _ in range(8):
        chances = expit(x @ weights)
        curvature = (x.T * chances * (1 - chances)) @ x + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (y - chances) - _RIDGE * weights)
    return weights.astype(np.float32)


def _box(outline: Array) -> Array:
    return np.r_[outline.min(axis=0), outline.max(axis=0)]


def fit_rounds(cases: Sequence[Case]) -> None:
    """The later rounds share the weights of the third."""
    truth = {each: outlines for case in cases for each, outlines in case.truth.items()}
    fitted = []
    for number, (zoom, _) in enumerate(ROUNDS):
        cues = [each for case in cases for each in gather_cues(case.occurrences, zoom)]
        if number <= 2:
            fitted.append(_fit_cues(cues, truth))
        signs = cut_outlines(cues, fitted[-1])
    first, later = fitted[0], fitted[-1]
    columns = np.r_[first[:-1], later[:-1]].reshape(4, -1).T
    for name, row in zip(Cues._fields, columns, strict=True):
        print(f'    "{name}": ({", ".join(f"{each:.2f}" for each in row)}),')
    print(f"_CONSTANTS = ({first[-1]:.2f}, {later[-1]:.2f})")
    fits = np.array([overlaps(_box(each.outline), list(map(_box, truth[each]))).max() for each in signs])
    rows = np.array(list(signs.values()))
    weights = np.linalg.lstsq(rows, fits, rcond=None)[0]
    print(f"_FIT = {Signs(*weights.round(2).tolist())}")
    print(f"Mean IoU {fits.mean():.3f}. By the IoU expected, the outlines whose true one is over 0.5:")
    tenths = np.floor(10 * rows @ weights)
    for tenth in np.unique(tenths):
        print(f"  {tenth / 10:.1f}: {np.mean(fits[tenths == tenth] > 0.5):.0%} of {np.sum(tenths == tenth)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    fit_rounds([case for read in SETS.values() for case in cases_in(read(data))])


if __name__ == "__main__":
    main()
