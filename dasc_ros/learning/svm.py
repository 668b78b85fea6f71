"""A linear SVM for each class against the rest, on vectors far longer than they are many.

It is solved in the dual, so the vectors are multiplied once, and held-out folds come almost free.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from dasc_ros.records import Array, Progress, silent

FOLDS = 3
_BLOCK = 4096  # columns that are held in float32 at once
_USUAL_SHARPNESS, _SHARPNESS_RANGE = 5.0, (1.0, 15.0)


@dataclass(frozen=True, eq=False)
class LinearSvm:
    weights: Array  # (classes, length) float32
    biases: Array  # (classes,)
    sharpness: float  # turns margins into chances
    recalls: Array  # (classes,) on held-out vectors; NaN if a class has too few

    def chances(self, vector: Array) -> Array:
        return special.softmax(self.sharpness * (self.weights @ vector + self.biases))


def folds_of(labels: Array, count: int = FOLDS) -> Array:
    """Cut each class into runs: neighbouring views are alike, so they must stay together."""
    folds = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        folds[members] = np.arange(len(members)) * count // len(members)
    return folds


def learn_svm(
    vectors: Array, labels: Array, folds: Array, cost: float, progress: Progress = silent
) -> LinearSvm:
    """`vectors` is (N, length), of any float type. Each label up to the highest must occur."""
    blocks = [vectors[:, at : at + _BLOCK] for at in range(0, vectors.shape[1], _BLOCK)]
    gram = _gram(blocks, progress)
    classes = labels.max() + 1
    margins = np.full((len(labels), classes), np.nan)
    for fold in progress(np.unique(folds), "Validating the SVM", len(np.unique(folds))):
        held = folds == fold
        held &= np.isin(labels, labels[~held])
        if held.any():
            duals, biases = solve_duals(gram[np.ix_(~held, ~held)], labels[~held], cost)
            margins[held] = gram[np.ix_(held, ~held)] @ duals.T + biases
    duals, biases = solve_duals(gram, labels, cost)
    weights = np.hstack([duals @ block.astype(np.float32) for block in blocks])
    tested = ~np.isnan(margins[:, 0])
    margins, labels = margins[tested], labels[tested]
    return LinearSvm(weights, biases, _sharpness(margins, labels), recalls(margins, labels))


def _gram(blocks: Sequence[Array], progress: Progress) -> Array:
    gram = np.zeros((len(blocks[0]),) * 2)
    for block in progress(blocks, "Comparing images", len(blocks)):
        block = block.astype(np.float32)
        gram += block @ block.T
    return gram


def solve_duals(gram: Array, labels: Array, cost: float) -> tuple[Array, Array]:
    """(classes, N) weights of the vectors, and the biases."""
    from sklearn.svm import SVC  # recognition does without it

    classes = labels.max() + 1
    duals, biases = np.zeros((classes, len(labels)), np.float32), np.zeros(classes, np.float32)
    for label in range(classes if classes > 1 else 0):
        solved = SVC(C=cost, kernel="precomputed").fit(gram, labels == label)
        duals[label, solved.support_], biases[label] = solved.dual_coef_[0], solved.intercept_[0]
    return duals, biases


def recalls(scores: Array, labels: Array) -> Array:
    """For each class, the share of its rows in which it scores highest; NaN if it has none."""
    counts = np.bincount(labels, minlength=scores.shape[1])
    right = np.bincount(labels, scores.argmax(axis=1) == labels, scores.shape[1])
    return np.divide(right, counts, out=np.full(len(counts), np.nan), where=counts > 0)


def _sharpness(margins: Array, labels: Array) -> float:
    """The softmax's factor under which the held-out labels are likeliest."""
    if not len(labels):
        return _USUAL_SHARPNESS

    def surprise(sharpness: float) -> float:
        return -special.log_softmax(sharpness * margins, axis=1)[np.arange(len(labels)), labels].mean()

    return float(optimize.minimize_scalar(surprise, bounds=_SHARPNESS_RANGE, method="bounded").x)
