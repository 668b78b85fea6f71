"""Category saliency: how much nearer a descriptor lies to one class's codebook than to the others.

Only the introduction of Yang and Xiong (2016) was available, so this is a reconstruction.
"""

import numpy as np

from dasc_ros.coding.encoders import saliency, squared_distances
from dasc_ros.records import Array

_ROWS = 256  # descriptors whose correlations with all codewords are held at once


def class_distances(descriptors: Array, class_words: Array) -> Array:
    """(N, classes) distances to each class's nearest codeword. `class_words` is (classes, K, d)."""
    classes, size, width = class_words.shape
    best = np.empty((len(descriptors), classes), np.float32)
    for first in range(0, len(descriptors), _ROWS):
        correlations = class_words.reshape(-1, width) @ descriptors[first : first + _ROWS].T
        best[first : first + _ROWS] = correlations.reshape(classes, size, -1).max(axis=1).T
    return np.sqrt(squared_distances(descriptors, best))


def category_saliency(descriptors: Array, class_words: Array) -> Array:
    """(N, classes) features 1 - d_c / mean(d), scaled to unit length for the encoder that follows."""
    distances = class_distances(descriptors, class_words)
    features = saliency(distances, distances.mean(axis=1, keepdims=True))
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), np.float32(1e-6))
