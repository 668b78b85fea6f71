"""Learns the SVM classifier: vocabularies, then one vector for each image, then the SVM."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dasc_ros.classification.classifier import Classifier
from dasc_ros.classification.encoding import Described, Encoder, Vocabulary, image_vector, make_encoder
from dasc_ros.coding.saliency import category_saliency
from dasc_ros.errors import DataError
from dasc_ros.learning.codebooks import FEATURES_PER_WORD, learn_codebook
from dasc_ros.learning.dasc import learn_dictionary
from dasc_ros.learning.svm import FOLDS, folds_of, learn_svm
from dasc_ros.records import Array, Progress, silent
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

LazyImage = Callable[[], Described]
# A vocabulary, and the one to encode training images with, by their label and fold.
_Learned = tuple[Vocabulary, Callable[[int, int], Vocabulary]]

_FEATURES_PER_ATOM = 20


def learn_classifier(
    images: Sequence[LazyImage],
    labels: Array,
    class_features: Sequence[Array],
    dictionaries: Sequence[Array],
    settings: Settings,
    progress: Progress = silent,
) -> Classifier | None:
    """None for the rules that need only the dictionaries. `labels` index `class_features`."""
    if settings.classifier != "svm":
        return None
    folds, random = folds_of(labels), np.random.default_rng(settings.seed)
    vocabularies, encoders = [], []
    for name in progress(settings.encoders, "Learning codebooks", len(settings.encoders)):
        vocabulary = learn_vocabulary(name, class_features, settings, random)
        vocabularies.append(vocabulary)
        encoders.append(make_encoder(name, vocabulary, dictionaries, settings))

    def vector_of(at: int) -> Array:
        described = images[at]()
        all_codes = [encode(described.descriptors) for encode in encoders]
        return image_vector(all_codes, described.positions, settings)

    rows = progress(map_in_order(vector_of, range(len(images))), "Encoding images", len(images))
    vectors = np.stack([row.astype(np.float16) for row in rows])
    return Classifier(tuple(vocabularies), learn_svm(vectors, labels, folds, settings.svm_cost, progress))


def learn_vocabulary(
    encoder: str, class_features: Sequence[Array], settings: Settings, random: np.random.Generator
) -> Vocabulary:
    if encoder == "dasc":
        return Vocabulary()
    features = np.concatenate(class_features)
    if encoder == "sparse":  # Eq. 2 of the DASC paper
        shared = replace(
            settings, atoms=settings.codewords, class_features=min(settings.codewords * _FEATURES_PER_ATOM, 10**6)
        )
        return Vocabulary(learn_dictionary(features, None, shared, random))
    return Vocabulary(learn_codebook(features, settings.codewords, random))
