"""Learns the SVM classifier: vocabularies, then one vector for each image, then the SVM."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros.classification.classifier import Classifier
from dasc_ros.classification.described import Described
from dasc_ros.classification.extension import extend_svm
from dasc_ros.classification.image_vectors import Vocabulary, image_vector, make_encoders
from dasc_ros.classification.svm import learn_svm
from dasc_ros.classification.vocabularies import Examples, learn_vocabulary
from dasc_ros.records import Array, Progress, silent
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order


def learn_classifier(
    images: Sequence[Callable[[], Described]],
    labels: Array,
    class_features: Sequence[Array],
    dictionaries: Sequence[Array],
    settings: Settings,
    progress: Progress = silent,
) -> Classifier | None:
    """None for the rules that need only the dictionaries. `labels` index `class_features`."""
    if settings.classifier != "svm":
        return None
    examples = Examples(images, labels, class_features, dictionaries, settings, progress)
    with threadpool_limits(1):  # our own pool keeps the cores busy
        vocabularies = tuple(learn_vocabulary(branch, examples) for branch in settings.branches)
        vectors = _image_vectors(examples, vocabularies)
        return Classifier(vocabularies, learn_svm(vectors, labels, settings, progress))


def extend_classifier(known: Classifier, examples: Examples, strangers: Examples) -> Classifier:
    """With more images, also of new classes. `strangers` are described only if they are needed."""
    vectors = _image_vectors(examples, known.vocabularies)
    stand_ins = partial(_image_vectors, strangers, known.vocabularies)
    svm = extend_svm(known.svm, vectors, examples.labels, examples.settings.svm_cost, stand_ins)
    return replace(known, svm=svm)


def _image_vectors(examples: Examples, vocabularies: Sequence[Vocabulary]) -> Array:
    encoders = make_encoders(vocabularies, examples.dictionaries, examples.settings)

    def vector_of(image: int) -> Array:
        described = examples.images[image]()
        all_codes = [encode(described) for encode in encoders]
        return image_vector(all_codes, described.positions, examples.settings)

    count = len(examples.images)
    vectors = np.empty((count, len(vector_of(0))), np.float16)  # most of training's memory
    encoded = examples.progress(map_in_order(vector_of, range(count)), "Encoding images", count)
    for image, vector in enumerate(encoded):
        vectors[image] = vector
    return vectors
