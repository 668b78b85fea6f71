"""Readings of category saliency, whose paper breaks off before its method. No test image is used."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.papers.comparison import Coder, Trial
from benchmarks.papers.encoders import DRAWS, print_by_pooling
from benchmarks.papers.protocol import draw_from, examples_of, kept
from dasc_ros import Settings
from dasc_ros.classification import Described, encoders
from dasc_ros.classification.codebooks import learn_codebook
from dasc_ros.classification.svm import FOLDS, folds_of
from dasc_ros.classification.vocabularies import class_codebooks
from dasc_ros.coding.search import AtomIndex, unit_rows
from dasc_ros.records import Array


def saliency_vectors(descriptors: Array, class_words: Array) -> Array:
    """(N, classes) of 1 - d_c / mean(d), where d_c is the distance to class c's nearest codeword."""
    classes, size, width = class_words.shape
    best = (class_words.reshape(-1, width) @ descriptors.T).reshape(classes, size, -1).max(axis=1).T
    distances = np.sqrt(encoders.squared_distances(descriptors, best))
    return encoders.saliency(distances, distances.mean(axis=1, keepdims=True))


def _codebooks(trial: Trial, settings: Settings, left_out: int = -1) -> tuple[list[Array], Array]:
    """Some descriptors of each training image, and the classes' codebooks without one fold."""
    samples = [each.descriptors for each in examples_of(*trial.training, [], settings).samples]
    labels = trial.training[1]
    used, random = folds_of(labels) != left_out, np.random.default_rng(settings.seed)
    return samples, class_codebooks(
        list(compress(samples, used)), labels[used], settings.class_codewords, random
    )


def _nearest_words(trial: Trial, settings: Settings) -> Coder:
    """Each class's nearest codeword gets that class's saliency, if it is positive."""
    words = _codebooks(trial, settings)[1]
    codebooks, starts = [AtomIndex(own) for own in words], words.shape[1] * np.arange(len(words) + 1)

    def coder(image: Described, number: int | None) -> list[sparse.csr_matrix]:
        nearest = np.transpose([encoders.quantise(image.descriptors, own).indices for own in codebooks])
        weights = np.maximum(saliency_vectors(image.descriptors, words), 0)
        return [encoders.as_codes(nearest + starts[:-1], weights, starts[-1])]

    return coder


def _vector_pooled(trial: Trial, settings: Settings) -> Coder:
    words = _codebooks(trial, settings)[1]
    return lambda image, number: [sparse.csr_matrix(unit_rows(saliency_vectors(image.descriptors, words)))]


def _vector_coded(trial: Trial, settings: Settings, *, cross_fitted: bool) -> Coder:
    """Descriptors lie nearer to a codebook that has seen them. Cross-fitting gives each training
    image a codebook of its own class that was learned without its fold."""
    (samples, whole), labels = _codebooks(trial, settings), trial.training[1]
    without = [_codebooks(trial, settings, fold)[1] for fold in range(FOLDS if cross_fitted else 0)]
    folds = folds_of(labels)

    def vectors(descriptors: Array, number: int | None) -> Array:
        words = whole.copy()
        if cross_fitted and number is not None:
            words[labels[number]] = without[folds[number]][labels[number]]
        return unit_rows(saliency_vectors(descriptors, words))

    features = np.concatenate([vectors(sample, number) for number, sample in enumerate(samples)])
    codebook = AtomIndex(learn_codebook(features, settings.codewords, np.random.default_rng(settings.seed)))
    return lambda image, number: [
        encoders.code_locally(
            vectors(image.descriptors, number), codebook, settings.locality, settings.neighbours
        )
    ]


READINGS: dict[str, Callable[[Trial, Settings], Coder]] = {
    "inside_each_codebook": Trial.coder,
    "nearest_words": _nearest_words,
    "vector_pooled": _vector_pooled,
    "vector_coded": partial(_vector_coded, cross_fitted=False),
    "vector_coded_cross_fitted": partial(_vector_coded, cross_fitted=True),
}


def run(data: Path, seeds: Sequence[int]) -> None:
    results: dict[str, list[dict[str, float]]] = {name: [] for name in READINGS}
    for seed in seeds[:DRAWS]:
        trial = Trial(draw_from(data / "caltech101", seed).for_validation())
        settings = trial.settings.changed({"encoder": "category_saliency"})
        for name, found in results.items():
            measure = partial(_measure, READINGS[name], trial, settings)
            found.append(kept(f"readings-{name}-{trial.draw.name}", settings, measure))
    print_by_pooling("Reading", results)


def _measure(learn: Callable[[Trial, Settings], Coder], trial: Trial, settings: Settings) -> dict[str, float]:
    return trial.accuracies(learn(trial, settings), settings)
