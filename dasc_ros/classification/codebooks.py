"""Codebooks by k-means, with codewords of unit length like the descriptors."""

import numpy as np

from dasc_ros.classification.encoders import quantise
from dasc_ros.coding.search import AtomIndex, unit_rows
from dasc_ros.errors import DataError
from dasc_ros.records import Array

_ROUNDS = 6
FEATURES_PER_WORD = 40


def learn_codebook(features: Array, size: int, random: np.random.Generator) -> Array:
    """`size` codewords, or one for each feature if those are fewer."""
    usable = np.flatnonzero(features.any(axis=1))
    if not len(usable):
        raise DataError("the training images give no features to learn a codebook from")
    features = features[random.permutation(usable)[: size * FEATURES_PER_WORD]]
    words = unit_rows(features[:size])
    for _ in range(_ROUNDS):
        sums = quantise(features, AtomIndex(words)).T @ features
        words = unit_rows(np.where(sums.any(axis=1, keepdims=True), sums, words))
    return words
