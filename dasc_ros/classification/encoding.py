"""From an image's descriptors to one vector: encode, pool, normalise and join."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from dasc_ros.coding import encoders
from dasc_ros.coding.dictionary import GlobalDictionary
from dasc_ros.coding.pooling import normalised, pool
from dasc_ros.coding.saliency import category_saliency
from dasc_ros.coding.search import AtomIndex
from dasc_ros.records import Array
from dasc_ros.settings import Settings

Encoder = Callable[[Array], sparse.csr_matrix]


@dataclass(frozen=True, eq=False)
class Described:
    """An image's features, one row each."""

    positions: Array  # (N, 2) fractions of the image's width and height
    descriptors: Array  # (N, d) float32


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """What one encoder has learned. The `dasc` encoder needs only the class dictionaries."""

    words: Array | None = None  # (K, d); in category_saliency (K, classes)
    class_words: Array | None = None  # (classes, k, d), in category_saliency only


def make_encoder(
    name: str, vocabulary: Vocabulary, dictionaries: Sequence[Array], settings: Settings
) -> Encoder:
    words, class_words = vocabulary.words, vocabulary.class_words
    if words is None:
        return GlobalDictionary(dictionaries, settings).encode
    if name == "sparse":
        return GlobalDictionary([words], settings).encode
    if class_words is not None:
        encode = make_encoder("llc", Vocabulary(words), dictionaries, settings)
        return lambda descriptors: encode(category_saliency(descriptors, class_words))
    sigma, locality, neighbours = settings.sigma, settings.locality, settings.neighbours
    by_name: dict[str, Callable[..., sparse.csr_matrix]] = {
        "vq": encoders.quantise,
        "soft": partial(encoders.assign_softly, sigma=sigma),
        "local_soft": partial(encoders.assign_locally, sigma=sigma, neighbours=neighbours),
        "llc": partial(encoders.code_locally, locality=locality, neighbours=neighbours),
        "salient": partial(encoders.code_saliently, neighbours=neighbours),
    }
    return partial(by_name[name], codebook=AtomIndex(words))


def image_vector(all_codes: Sequence[sparse.csr_matrix], positions: Array, settings: Settings) -> Array:
    """Each encoder's pooled codes, side by side with equal weight. The whole has unit length."""
    pooled = (pool(codes, positions, settings.pooling_levels, settings.pooling) for codes in all_codes)
    return np.concatenate([normalised(each, settings.pooling_power) for each in pooled]) / len(all_codes) ** 0.5
