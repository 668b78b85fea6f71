"""Chooses mu and lambda on features held out of the dictionaries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros.classification.classifier import reconstruction_errors
from dasc_ros.classification.svm import FOLDS
from dasc_ros.coding.dictionary import GlobalDictionary
from dasc_ros.errors import DataError
from dasc_ros.learning.dasc import learn_dictionary, second_moment
from dasc_ros.records import Array, Progress, silent
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

MUS = (0.015, 0.15, 1.5)
LAMS = (0.05, 0.15, 0.3, 0.7)


def cross_validated(
    class_features: Sequence[Array], settings: Settings, progress: Progress = silent
) -> Settings:
    """`settings` with the best mu and lam, if they ask for that. Features come in their images' order.

    Mu is chosen by reconstruction error, as in the paper. That would always favour the least
    lambda, so lambda is chosen by the share of features that Eq. 13 labels right.
    """
    if not (settings.cross_validate and settings.uses_dictionaries):
        return settings
    if len(class_features) < 2 or min(map(len, class_features)) < FOLDS:
        raise DataError(f"cross_validate needs two classes or more, with {FOLDS} features or more in each")

    def scored(measure: Callable[..., float], trials: list[Settings], title: str) -> list[float]:
        with threadpool_limits(1):  # our own pool keeps the cores busy
            return list(progress(map_in_order(partial(measure, class_features), trials), title, len(trials)))

    trials = [replace(settings, mu=mu) for mu in MUS]
    best = trials[np.argmin(scored(held_out_error, trials, "Choosing mu"))]
    trials = [replace(best, lam=lam) for lam in LAMS]
    return trials[np.argmax(scored(held_out_accuracy, trials, "Choosing lam"))]


def held_out_error(class_features: Sequence[Array], settings: Settings) -> float:
    """The mean of Eq. 3, for features with their own class's dictionary."""
    errors = [
        reconstruction_errors(features, [GlobalDictionary([atoms], settings)]).mean()
        for dictionaries, held in _folds(class_features, settings)
        for atoms, features in zip(dictionaries, held, strict=True)
    ]
    return float(np.mean(errors))


def held_out_accuracy(class_features: Sequence[Array], settings: Settings) -> float:
    shares = []
    for dictionaries, held in _folds(class_features, settings):
        dictionary = GlobalDictionary(dictionaries, settings)
        for label, features in enumerate(held):
            shares.append(np.mean(dictionary.responses(dictionary.encode(features)).argmax(axis=1) == label))
    return float(np.mean(shares))


def _folds(class_features: Sequence[Array], settings: Settings) -> Iterator[tuple[list[Array], list[Array]]]:
    """For each fold, the dictionaries learned without it and its features, by class."""
    runs = [np.array_split(features, FOLDS) for features in class_features]
    for fold in range(FOLDS):
        kept = [np.concatenate(parts[:fold] + parts[fold + 1 :]) for parts in runs]
        yield _dictionaries(kept, settings), [parts[fold] for parts in runs]


def _dictionaries(class_features: Sequence[Array], settings: Settings) -> list[Array]:
    moments, random = [second_moment(each) for each in class_features], np.random.default_rng(settings.seed)
    total = np.sum(moments, axis=0)
    return [
        learn_dictionary(features, (total - own) / (len(moments) - 1), settings, random)
        for features, own in zip(class_features, moments, strict=True)
    ]
