"""Teaches a learned SVM more images and classes, without the images that it learned from.

Its weights take the smallest change that fits the new images and keeps its answers on each class's mean.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from dasc_ros.classification.svm import LinearSvm
from dasc_ros.records import Array

_AGAINST = -1.0  # the answer for a class that an image does not show
_BLANK = {"weights": 0.0, "biases": _AGAINST, "recalls": np.nan, "means": 0.0, "counts": 0}  # a class's row
# Strangers lie further from the old images than their means do, so a new class would claim too much.
# This part of a step evened out the errors on old and new classes, on Caltech-101.
_STEP_WITHOUT_MEANS = 0.8


def extend_svm(
    svm: LinearSvm, vectors: Array, labels: Array, cost: float, strangers: Callable[[], Array]
) -> LinearSvm:
    """`labels` may go beyond the known classes. The `strangers` stand in for unknown means."""
    svm = _with_room(svm, labels.max() + 1)
    assert svm.means is not None and svm.counts is not None
    vectors = vectors.astype(np.float32)
    anchors = svm.means[svm.counts > 0].astype(np.float32)
    step = 1.0
    if (svm.weights.any(axis=1) & (svm.counts == 0)).any():
        anchors = np.concatenate([anchors, strangers()])
        step = _STEP_WITHOUT_MEANS
    targets = np.where(labels[:, None] == np.arange(len(svm.biases)), 1.0, _AGAINST)
    errors = np.zeros((len(vectors) + len(anchors), len(svm.biases)))
    errors[: len(vectors)] = targets - (vectors @ svm.weights.T + svm.biases)
    examples = np.concatenate([vectors, anchors])
    system = (examples @ examples.T).astype(np.float64) + 1 + np.eye(len(examples)) / (2 * cost)
    duals = (step * linalg.solve(system, errors, assume_a="sym")).astype(np.float32)
    means, counts = _means_with(svm, vectors, labels)
    return replace(
        svm,
        weights=svm.weights + duals.T @ examples,
        biases=svm.biases + duals.sum(axis=0),
        means=means,
        counts=counts,
    )


def svm_of_rows(svm: LinearSvm, rows: Collection[int]) -> LinearSvm:
    """For these classes only."""
    svm = _with_room(svm, 0)
    return replace(svm, **{name: getattr(svm, name)[list(rows)] for name in _BLANK})


def svm_forgetting(svm: LinearSvm, rows: Collection[int]) -> LinearSvm:
    """These classes keep their place, and lose all that was learned."""
    svm = _with_room(svm, 0)
    arrays = {name: getattr(svm, name).copy() for name in _BLANK}
    for name, blank in _BLANK.items():
        arrays[name][list(rows)] = blank
    return replace(svm, **arrays)


def _with_room(svm: LinearSvm, classes: int) -> LinearSvm:
    """With blank rows up to so many classes, and with means even if none is known."""
    if svm.means is None:
        svm = replace(
            svm, means=np.zeros_like(svm.weights, np.float16), counts=np.zeros_like(svm.biases, np.int32)
        )
    arrays: dict[str, Any] = {}
    for name, blank in _BLANK.items():
        old = getattr(svm, name)
        more = np.full((max(classes - len(old), 0), *old.shape[1:]), blank, old.dtype)
        arrays[name] = np.concatenate([old, more])
    return replace(svm, **arrays)


def _means_with(svm: LinearSvm, vectors: Array, labels: Array) -> tuple[Array, Array]:
    assert svm.means is not None and svm.counts is not None
    means, counts = svm.means.copy(), svm.counts.copy()
    is_complete = (counts > 0) | ~svm.weights.any(axis=1)  # new images do not stand for unknown old ones
    for label in np.unique(labels[is_complete[labels]]):
        own = vectors[labels == label]
        total = means[label].astype(np.float32) * counts[label] + own.sum(axis=0)
        counts[label] += len(own)
        means[label] = total / counts[label]
    return means, counts
