"""Fits the two heads, which know no class: the proposer and the outliner."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from dasc_ros.detection.patches.looks import LOOK_SIZE, SPOTS
from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.detection.patches.proposals import CONTEXT_SIZE, FIT, ON_OBJECT, OUTPUTS, SIDES, reaches
from dasc_ros.learning.patches.descent import Slopes, descend, untrained
from dasc_ros.learning.patches.examples import Examples
from dasc_ros.records import Array, Progress

_BATCH = 512
_EPOCHS = 6  # more fit the examples better, and new photos no better
_STEPS = (300, 1500)  # at least and at most
_DROPPED = 0.12  # of a batch's inputs


def fit_proposer(
    start: Perceptron | None, parts: Sequence[Examples], random: np.random.Generator, progress: Progress
) -> Perceptron:
    start = start or untrained([CONTEXT_SIZE, 192, 128, OUTPUTS], random)
    return _fit(start, Examples.joined(parts), _proposer_slopes, random, progress, "Fitting boxes")


def fit_outliner(
    start: Perceptron | None, parts: Sequence[Examples], random: np.random.Generator, progress: Progress
) -> Perceptron:
    start = start or untrained([LOOK_SIZE, 128, 96, SPOTS**2], random)
    return _fit(start, Examples.joined(parts), _outliner_slopes, random, progress, "Fitting outlines")


def _fit(
    start: Perceptron,
    examples: Examples,
    slopes: Slopes,
    random: np.random.Generator,
    progress: Progress,
    title: str,
) -> Perceptron:
    if not len(examples):
        return start
    steps = int(np.clip(_EPOCHS * len(examples) / _BATCH, *_STEPS))
    return descend(start, progress(_batches(examples, steps, random), title, steps), steps, slopes)


def _batches(examples: Examples, count: int, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    kept = (random.random((4 * _BATCH, examples.inputs.shape[1])) > _DROPPED) / np.float32(1 - _DROPPED)
    for _ in range(count):
        batch, first = examples[random.integers(len(examples), size=_BATCH)], random.integers(3 * _BATCH)
        yield batch.values() * kept[first : first + _BATCH], batch.targets.astype(np.float32)


def _proposer_slopes(outputs: Array, targets: Array) -> Array:
    """Cross-entropy for lying on an object and for the box's overlap; Huber's loss for the box's sides."""
    weights, wanted, given = targets[:, 0], targets[:, 1:], reaches(outputs)
    is_object = weights > 0
    shared, own, true = (_sides(each).prod(axis=1) for each in (np.minimum(given, wanted), given, wanted))
    overlap = shared / np.maximum(own + true - shared, 1e-3)
    sides = np.tile(np.maximum(_sides(wanted), 1), 2)
    leverage = (2 * (given + 1) / sides).clip(0.3, 1.5)  # of the exponential, kept from dying or bursting
    slopes = np.empty_like(outputs)
    slopes[:, ON_OBJECT] = 0.5 * np.where(is_object, weights, 1) * (expit(outputs[:, ON_OBJECT]) - is_object)
    slopes[:, FIT] = 2 * weights * (expit(outputs[:, FIT]) - overlap)
    slopes[:, SIDES] = 0.7 * weights[:, None] * leverage * (12 * (given - wanted) / sides).clip(-1, 1)
    return slopes


def _sides(reaches: Array) -> Array:
    return np.maximum(reaches[:, :2] + reaches[:, 2:], 0)


def _outliner_slopes(outputs: Array, targets: Array) -> Array:
    return (expit(outputs) - targets) / SPOTS
