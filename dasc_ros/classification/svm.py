"""A linear SVM for each class against the rest, on vectors far longer than they are many.

It is solved in the dual, so the vectors are multiplied once, and held-out folds come almost free.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from dasc_ros.records import Array, Progress, is_array, silent
from dasc_ros.settings.whole_images import ClassifierSettings

FOLDS = 3
_BLOCK = 4096  # columns that are held in float32 at once
_USUAL_SHARPNESS, _SHARPNESS_RANGE = 5.0, (1.0, 20.0)


@dataclass(frozen=True, eq=False)
class LinearSvm:
    weights: Array  # (classes, length) float32
    biases: Array  # (classes,)
    sharpness: float  # turns margins into chances
    recalls: Array  # (classes,) on held-out vectors; NaN if a class has too few
    means: Array | None = None  # (classes, length) float16: they stand for the images when more are added
    counts: Array | None = None  # (classes,) int32: of the vectors in each mean

    def fits(self, classes: int) -> bool:
        return (
            is_array(self.weights, np.float32, classes, self.weights.size // classes)
            and is_array(self.biases, np.float32, classes)
            and (self.recalls.dtype, self.recalls.shape) == (np.float64, (classes,))
            and _SHARPNESS_RANGE[0] <= self.sharpness <= _SHARPNESS_RANGE[1]
            and self._means_fit()
        )

    def _means_fit(self) -> bool:
        if self.means is None or self.counts is None:
            return self.means is self.counts
        return is_array(self.means, np.float16, *self.weights.shape) and is_array(
            self.counts, np.int32, len(self.means)
        )

    def chances(self, vector: Array) -> Array:
        margins = np.einsum("ij,j->i", self.weights, vector)  # not BLAS, whose threads would fight ours
        return special.softmax(self.sharpness * (margins + self.biases))


def folds_of(labels: Array) -> Array:
    """Cut each class into runs: neighbouring views are alike, so they must stay together."""
    folds = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        folds[members] = np.arange(len(members)) * FOLDS // len(members)
    return folds


def learn_svm(
    vectors: Array, labels: Array, settings: ClassifierSettings, progress: Progress = silent
) -> LinearSvm:
    """`vectors` is (N, length), of any float type. Each label up to the highest must occur."""
    blocks = [vectors[:, at : at + _BLOCK] for at in range(0, vectors.shape[1], _BLOCK)]
    gram = np.zeros((len(vectors), len(vectors)))
    for block in progress(blocks, "Comparing images", len(blocks)):
        block = block.astype(np.float32)
        gram += block @ block.T
    duals, biases = solve_duals(gram, labels, settings)
    weights = np.hstack([duals @ block.astype(np.float32) for block in blocks])
    margins, tested = _held_out_margins(gram, labels, settings, progress)
    counts = np.bincount(labels).astype(np.int32)
    means = np.array(
        [vectors[labels == at].mean(axis=0, dtype=np.float32) for at in range(len(counts))], np.float16
    )
    return LinearSvm(weights, biases, _sharpness(margins, tested), recalls(margins, tested), means, counts)


def _held_out_margins(
    gram: Array, labels: Array, settings: ClassifierSettings, progress: Progress
) -> tuple[Array, Array]:
    """Margins from SVMs that have not seen the vector, and its label. A class's only vector has none."""
    folds = np.where(np.bincount(labels)[labels] > 1, folds_of(labels), -1)
    margins = np.zeros((len(labels), labels.max() + 1))
    for fold in progress(range(FOLDS), "Validating the SVM", FOLDS):
        held = folds == fold
        duals, biases = solve_duals(gram[np.ix_(~held, ~held)], labels[~held], settings)
        margins[held] = gram[np.ix_(held, ~held)] @ duals.T + biases
    return margins[folds >= 0], labels[folds >= 0]


def solve_duals(gram: Array, labels: Array, settings: ClassifierSettings) -> tuple[Array, Array]:
    """(classes, N) weights of the vectors, and the biases."""
    solve = _solve_hinge if settings.svm_loss == "hinge" else _solve_least_squares
    return solve(gram, labels, settings.svm_cost)


def _solve_least_squares(gram: Array, labels: Array, cost: float) -> tuple[Array, Array]:
    """The least-squares SVM (Suykens and Vandewalle, 1999), whose dual is one linear system."""
    system = gram + 1  # a constant feature carries the bias
    system[np.diag_indices(len(system))] += 1 / (2 * cost)
    targets = np.where(labels[:, None] == np.arange(labels.max() + 1), 1.0, -1.0)
    duals = linalg.solve(system, targets, assume_a="sym", overwrite_a=True).T
    return duals.astype(np.float32), duals.sum(axis=1).astype(np.float32)


def _solve_hinge(gram: Array, labels: Array, cost: float) -> tuple[Array, Array]:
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
    from scipy.optimize import minimize_scalar  # recognition does without it

    if not len(labels):
        return _USUAL_SHARPNESS

    def surprise(sharpness: float) -> float:
        return -special.log_softmax(sharpness * margins, axis=1)[np.arange(len(labels)), labels].mean()

    return float(minimize_scalar(surprise, bounds=_SHARPNESS_RANGE, method="bounded").x)
