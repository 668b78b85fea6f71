"""Readings of category saliency, whose paper breaks off before its method. No test image is used."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.papers.comparison import Coder, Trial
from benchmarks.papers.encoders import DRAWS, print_by_pooling
from benchmarks.papers.protocol import draw_from, examples_of, kept
from dasc_ros import Settings
from dasc_ros.classification import Described
from dasc_ros.classification.vocabularies import ClassCodebooks
from dasc_ros.coding import encoders
from dasc_ros.coding.saliency import category_saliency, class_distances
from dasc_ros.coding.search import AtomIndex
from dasc_ros.records import Array

Reading = Callable[[Array, Array], sparse.csr_matrix]  # from descriptors and (classes, k, d) codewords


def inside_each_codebook(descriptors: Array, class_words: Array) -> sparse.csr_matrix:
    return sparse.hstack(
        [encoders.code_saliently(descriptors, AtomIndex(own), 5) for own in class_words], "csr"
    )


def vector_pooled_directly(descriptors: Array, class_words: Array) -> sparse.csr_matrix:
    return sparse.csr_matrix(category_saliency(descriptors, class_words))


def nearest_words_by_class_saliency(descriptors: Array, class_words: Array) -> sparse.csr_matrix:
    """Each class's nearest codeword gets 1 - d_c / mean(d), if that is positive."""
    distances = class_distances(descriptors, class_words)
    weights = np.maximum(encoders.saliency(distances, distances.mean(axis=1, keepdims=True)), 0)
    nearest = [encoders.quantise(descriptors, AtomIndex(own)).indices for own in class_words]
    classes, size, _ = class_words.shape
    return encoders.as_codes(np.transpose(nearest) + size * np.arange(classes), weights, classes * size)


def _on_class_codebooks(reading: Reading, trial: Trial, settings: Settings) -> Coder:
    samples = [each.descriptors for each in examples_of(*trial.training, [], settings).samples]
    random = np.random.default_rng(settings.seed)
    codebooks = ClassCodebooks(samples, trial.training[1], settings.class_codewords, random)

    def coder(image: Described, number: int | None) -> list[sparse.csr_matrix]:
        return [
            reading(image.descriptors, codebooks.words if number is None else codebooks.for_image(number))
        ]

    return coder


def _not_cross_fitted(trial: Trial, settings: Settings) -> Coder:
    coder = trial.coder(settings)
    return lambda image, number: coder(image, None)


READINGS: dict[str, Callable[[Trial, Settings], Coder]] = {
    "vector_coded_by_llc": Trial.coder,
    "vector_not_cross_fitted": _not_cross_fitted,
    "vector_pooled_directly": partial(_on_class_codebooks, vector_pooled_directly),
    "inside_each_codebook": partial(_on_class_codebooks, inside_each_codebook),
    "nearest_words_by_class_saliency": partial(_on_class_codebooks, nearest_words_by_class_saliency),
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
