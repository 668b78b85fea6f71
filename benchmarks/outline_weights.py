"""Fits learning/segmentation/recurring/weights.json, on training photos' withheld outlines.

python -m benchmarks.outline_weights DATA_FOLDER [--folds 2]

With folds, each class is outlined with weights from other classes only, and nothing is written.
"""

import argparse
import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.unlabelled import SETS, withheld
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.learning.segmentation.recurring import COLOUR_ROUND
from dasc_ros.learning.segmentation.recurring.by_colour import found_by_colour
from dasc_ros.learning.segmentation.recurring.labels import carry_labels
from dasc_ros.learning.segmentation.recurring.links import Link, link_photos
from dasc_ros.learning.segmentation.recurring.occurrences import Occurrence, find_occurrences
from dasc_ros.learning.segmentation.recurring.outlining import Weighed, cut_outlines, gather_cues, widen_cores
from dasc_ros.learning.segmentation.recurring.photos import ClassPhoto, SeededPhoto
from dasc_ros.learning.segmentation.recurring.weights import WEIGHTS_FILE, ZOOMS, Hinges, Round
from dasc_ros.learning.segmentation.recurring.windows import filled, traced
from dasc_ros.learning.segmentation.staged import spread
from dasc_ros.learning.segmentation.strangers import Strangers
from dasc_ros.records import Array, Photo

_ON_THE_OBJECT = 0.4  # of a core: the others show nothing about outlines
_LABELLED = (0, 2)  # photos of a class


class Linked(NamedTuple):
    """One class."""

    photos: list[ClassPhoto]
    links: list[list[Link]]
    outlines: list[list[Array]]  # the true ones


class Case(NamedTuple):
    """One class, with or without labels."""

    truth: dict[ClassPhoto, list[Array]]
    occurrences: list[Occurrence]
    fold: int


def linked_classes(classes: dict[str, list[Photo]]) -> Iterator[Linked]:
    strangers = Strangers(withheld(classes, 0))
    for name, own in classes.items():
        index = strangers.features(name)
        photos = [strangers.describer.class_photo(SeededPhoto(each.image), index) for each in own]
        outlines = [
            [traced(np.eye(3), each.mask) for each in true.objects if each.label == name] for true in own
        ]
        yield Linked(photos, link_photos(photos), outlines)


def case_of(linked: Linked, labelled: int, fold: int) -> Case:
    photos = list(linked.photos)
    for at in spread(len(photos), labelled):
        photos[at] = replace(photos[at], known=linked.outlines[at])
    occurrences = find_occurrences(photos, linked.links)
    widen_cores(occurrences)
    carry_labels(occurrences)
    return Case(dict(zip(photos, linked.outlines, strict=True)), occurrences, fold)


def _pixels(cues: Sequence[Weighed], case: Case) -> Iterator[tuple[Array, Array]]:
    """Every 25th, and whether it is on the object."""
    for closeup, layers in cues:
        masks = [filled(closeup.window, outline) for outline in case.truth[closeup.occurrence.photo]]
        shares = [mask[closeup.core].mean() for mask in masks]
        if max(shares) > _ON_THE_OBJECT:
            some = np.s_[2::5, 2::5]
            yield layers[some][closeup.shown[some]], masks[np.argmax(shares)][some][closeup.shown[some]]


def _fitted(network: MLPClassifier | MLPRegressor, examples: Sequence[tuple[Array, Array]]) -> Hinges:
    rows, answers = map(np.concatenate, zip(*examples, strict=True))
    mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit((rows - mean) / scale, answers)
    inputs = network.coefs_[0] / scale[:, None]
    parts = (
        inputs,
        network.intercepts_[0] - mean @ inputs,
        network.coefs_[1][:, 0],
        network.intercepts_[1][0],
    )
    return Hinges(*(np.array(each, np.float32) for each in parts))


def true_fit(occurrence: Occurrence, case: Case) -> float:
    boxes = [
        np.r_[each.min(axis=0), each.max(axis=0)]
        for each in (occurrence.outline, *case.truth[occurrence.photo])
    ]
    return overlaps(boxes[0], boxes[1:]).max()


def _by_fold(
    network: MLPClassifier | MLPRegressor, cases: Sequence[Case], examples: Sequence[list]
) -> list[Hinges]:
    """Each from the other folds' examples, if there are other folds."""
    folds = range(max(case.fold for case in cases) + 1)
    return [
        _fitted(
            network,
            [
                each
                for case, own in zip(cases, examples, strict=True)
                if case.fold != fold or len(folds) == 1
                for each in own
            ],
        )
        for fold in folds
    ]


def fit_round(cases: Sequence[Case], zoom: float) -> Round:
    """Also takes the cases through the round."""
    cues = [gather_cues(case.occurrences, zoom) for case in cases]
    network = MLPClassifier(
        hidden_layer_sizes=(16,),
        alpha=1,
        batch_size=1024,
        learning_rate_init=0.005,
        max_iter=5,
        random_state=0,
    )
    pixels = _by_fold(network, cases, [list(_pixels(*each)) for each in zip(cues, cases, strict=True)])
    signs = [
        cut_outlines(own, [each for each in case.occurrences if each.is_known], pixels[case.fold])
        for case, own in zip(cases, cues, strict=True)
    ]
    examples = [
        [(np.array([row], float), [true_fit(each, case)]) for each, row in own.items()]
        for case, own in zip(cases, signs, strict=True)
    ]
    fits = _by_fold(
        MLPRegressor(hidden_layer_sizes=(8,), alpha=15, solver="lbfgs", random_state=0), cases, examples
    )
    for case, own in zip(cases, signs, strict=True):
        for each, row in own.items():
            each.fit = float(fits[case.fold](np.array(row)))
    return Round(pixels[0], fits[0])


def fit_rounds(cases: Sequence[Case]) -> Iterator[Round]:
    for number, zoom in enumerate(ZOOMS):
        for case in cases if number == COLOUR_ROUND else ():
            case.occurrences.extend(found_by_colour(list(case.truth), case.occurrences))
        yield fit_round(cases, zoom)


def write(rounds: Sequence[Round]) -> None:
    stored = [[[each.astype(float).round(4).tolist() for each in hinges] for hinges in own] for own in rounds]
    WEIGHTS_FILE.write_text(json.dumps(stored) + "\n")


def describe(cases: Sequence[Case]) -> None:
    expected, fits = np.transpose(
        [(each.fit, true_fit(each, case)) for case in cases for each in case.occurrences if not each.is_known]
    )
    print(f"Mean IoU {fits.mean():.3f}. By the IoU expected, the outlines whose true one is over 0.5:")
    tenths = np.floor(10 * expected)
    for tenth in np.unique(tenths):
        print(f"  {tenth / 10:.1f}: {np.mean(fits[tenths == tenth] > 0.5):.0%} of {np.sum(tenths == tenth)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=int, default=1)
    options = parser.parse_args()
    classes = [each for read in SETS.values() for each in linked_classes(read(options.data))]
    cases = [
        case_of(each, count, at % options.folds) for count in _LABELLED for at, each in enumerate(classes)
    ]
    rounds = list(fit_rounds(cases))
    if options.folds == 1:
        write(rounds)
    describe(cases)


if __name__ == "__main__":
    main()
