"""What each branch learns before the SVM does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from dasc_ros.classification.described import Described
from dasc_ros.classification.encoding import Encoder, Vocabulary, make_encoder
from dasc_ros.classification.forms import in_form, learn_form
from dasc_ros.coding.saliency import category_saliency
from dasc_ros.errors import DataError
from dasc_ros.learning.codebooks import FEATURES_PER_WORD, learn_codebook
from dasc_ros.learning.dasc import learn_dictionary
from dasc_ros.learning.svm import FOLDS, folds_of
from dasc_ros.records import Array, Progress, silent
from dasc_ros.settings import Settings
from dasc_ros.settings.classifier import Branch
from dasc_ros.threads import map_in_order

_FEATURES_PER_ATOM = 20


@dataclass(frozen=True, eq=False)
class Examples:
    """The training images. `labels` index `class_features` and `dictionaries`."""

    images: Sequence[Callable[[], Described]]
    labels: Array
    class_features: Sequence[Array]
    dictionaries: Sequence[Array]
    settings: Settings
    progress: Progress = silent

    @cached_property
    def samples(self) -> list[Described]:
        """Some features of each image, in random order: enough for the codebooks."""
        settings, counts = self.settings, np.bincount(self.labels)
        per_class = settings.codewords * FEATURES_PER_WORD // len(counts)
        if any(branch.encoder == "category_saliency" for branch in settings.branches):
            per_class = max(per_class, settings.class_codewords * FEATURES_PER_WORD)

        def sample(image: int) -> Described:
            described, random = self.images[image](), np.random.default_rng([settings.seed, image])
            return described[
                random.permutation(len(described))[: per_class // counts[self.labels[image]] + 1]
            ]

        total = len(self.images)
        return list(self.progress(map_in_order(sample, range(total)), "Sampling features", total))


def learn_vocabulary(branch: Branch, examples: Examples) -> tuple[Vocabulary, Callable[[int], Encoder]]:
    """The vocabulary for new images, and the encoder for each training image, by its number."""
    settings, random = examples.settings, np.random.default_rng(examples.settings.seed)
    encoder_of = partial(make_encoder, branch, dictionaries=examples.dictionaries, settings=settings)
    vocabulary = Vocabulary()
    if branch.form != "plain":
        vocabulary = Vocabulary(learn_form(branch.form, np.concatenate(examples.class_features)))
    if branch.encoder != "dasc":
        samples = [in_form(branch.form, vocabulary.whitening, each) for each in examples.samples]
        if branch.encoder == "category_saliency":
            codebooks = ClassCodebooks(samples, examples.labels, settings.class_codewords, random)
            samples = [category_saliency(rows, codebooks.for_image(at)) for at, rows in enumerate(samples)]
            vocabulary = replace(vocabulary, class_words=codebooks.words)
        vocabulary = replace(
            vocabulary, words=_learn_words(branch, np.concatenate(samples), settings, random)
        )
    if branch.encoder == "category_saliency":
        return vocabulary, lambda image: encoder_of(
            replace(vocabulary, class_words=codebooks.for_image(image))
        )
    encoder = encoder_of(vocabulary)
    return vocabulary, lambda image: encoder


def _learn_words(branch: Branch, features: Array, settings: Settings, random: np.random.Generator) -> Array:
    if branch.encoder != "sparse":
        return learn_codebook(features, settings.codewords, random)
    # Eq. 2 of the DASC paper is its Eq. 6 with one class and no negatives.
    most = min(settings.codewords * _FEATURES_PER_ATOM, 1_000_000)
    return learn_dictionary(
        features, None, replace(settings, atoms=settings.codewords, class_features=most), random
    )


class ClassCodebooks:
    """One codebook for each class. Descriptors lie nearer to a codebook that has seen them than new
    ones will, so a training image meets one of its class that was learned without its fold."""

    def __init__(
        self, samples: Sequence[Array], labels: Array, size: int, random: np.random.Generator
    ) -> None:
        def codebook(members: Array) -> Array | None:
            parts = [samples[at] for at in np.flatnonzero(members) if samples[at].any()]
            if not parts:
                return None
            words = learn_codebook(np.concatenate(parts), size, random)
            return np.resize(words, (size, words.shape[1]))  # a repeated codeword changes no distance

        self._labels, self._folds = labels, folds_of(labels)
        classes = [labels == label for label in range(labels.max() + 1)]
        whole = [words for members in classes if (words := codebook(members)) is not None]
        if len(whole) < max(len(classes), 2):
            raise DataError("category_saliency needs two classes or more, with features in each")
        self.words = np.stack(whole)
        self._without = [[codebook(own & (self._folds != fold)) for fold in range(FOLDS)] for own in classes]

    def for_image(self, image: int) -> Array:
        words, label = self.words.copy(), self._labels[image]
        if (unseen := self._without[label][self._folds[image]]) is not None:
            words[label] = unseen
        return words
