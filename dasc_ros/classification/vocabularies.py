"""What each branch learns before the SVM does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from dasc_ros.classification.codebooks import FEATURES_PER_WORD, learn_codebook
from dasc_ros.classification.described import Described
from dasc_ros.classification.forms import in_form, learn_form
from dasc_ros.classification.image_vectors import Vocabulary
from dasc_ros.learning.dasc import learn_dictionary
from dasc_ros.records import Array, Progress, silent
from dasc_ros.settings import Settings
from dasc_ros.settings.whole_images import Branch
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
            share = per_class // counts[self.labels[image]] + 1
            return described[random.permutation(len(described))[:share]]

        total = len(self.images)
        return list(self.progress(map_in_order(sample, range(total)), "Sampling features", total))


def learn_vocabulary(branch: Branch, examples: Examples) -> Vocabulary:
    if branch.encoder == "dasc":
        return Vocabulary()
    settings, random = examples.settings, np.random.default_rng(examples.settings.seed)
    whitening = (
        None if branch.form == "plain" else learn_form(branch.form, np.concatenate(examples.class_features))
    )
    samples = [in_form(branch.form, whitening, each) for each in examples.samples]
    if branch.encoder == "category_saliency":
        words = np.concatenate(class_codebooks(samples, examples.labels, settings.class_codewords, random))
    elif branch.encoder == "sparse":  # Eq. 2 of the DASC paper is its Eq. 6 with no negatives
        most = min(settings.codewords * _FEATURES_PER_ATOM, 1_000_000)
        shared = replace(settings, atoms=settings.codewords, class_features=most)
        words = learn_dictionary(np.concatenate(samples), None, shared, random)
    else:
        words = learn_codebook(np.concatenate(samples), settings.codewords, random)
    return Vocabulary(whitening, words)


def class_codebooks(samples: Sequence[Array], labels: Array, size: int, random: np.random.Generator) -> Array:
    """(classes, size, d) from each image's descriptors. A class with too few repeats its codewords."""
    by_class = (np.concatenate(list(compress(samples, labels == label))) for label in np.unique(labels))
    return np.stack([np.resize(learn_codebook(own, size, random), (size, own.shape[1])) for own in by_class])
