"""The learned part of a whole-image classifier, and the three rules that score an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dasc_ros.classification.described import Described
from dasc_ros.classification.image_vectors import Encoder, Vocabulary, image_vector, make_encoders
from dasc_ros.classification.pooling import region_count
from dasc_ros.classification.svm import LinearSvm
from dasc_ros.coding.dictionary import GlobalDictionary
from dasc_ros.errors import ModelError
from dasc_ros.records import Array
from dasc_ros.settings import Settings


@dataclass(frozen=True, eq=False)
class Classifier:
    """An SVM with the vocabularies of its branches, in the order of `settings.branches`."""

    vocabularies: tuple[Vocabulary, ...]
    svm: LinearSvm

    @property
    def recalls(self) -> list[float | None]:
        """For each class, on images held out of the SVM; None if it has too few."""
        return [None if np.isnan(recall) else float(recall) for recall in self.svm.recalls]

    def check(self, classes: int, width: int, settings: Settings) -> None:
        """Refuse arrays that do not fit `classes` classes and descriptors of length `width`."""
        pairs = zip(self.vocabularies, settings.branches, strict=False)
        if not (
            settings.classifier == "svm"
            and len(self.vocabularies) == len(settings.branches)
            and all(vocabulary.fits(branch, classes, width, settings) for vocabulary, branch in pairs)
            and self.svm.fits(classes)
        ):
            raise ModelError("its classifier does not fit its classes and settings")

    def vector_length(self, dictionary_atoms: int, settings: Settings) -> int:
        return sum(
            (dictionary_atoms if vocabulary.words is None else len(vocabulary.words))
            * region_count(branch.levels)
            for vocabulary, branch in zip(self.vocabularies, settings.branches, strict=True)
        )


class ImageClassifier:
    """Scores whole images by the rule that the settings name. It may be shared between threads.

    Until an SVM is learned, the response rule stands in for it.
    """

    def __init__(
        self, classifier: Classifier | None, dictionaries: Sequence[Array], settings: Settings
    ) -> None:
        self._classifier, self._dictionaries, self._settings = classifier, dictionaries, settings
        self._atoms = sum(map(len, dictionaries))
        if classifier and classifier.svm.weights.shape[1] != classifier.vector_length(self._atoms, settings):
            raise ModelError("the model's classifier does not fit its codebooks")

    def scores(self, described: Described, codes: sparse.csr_matrix | None = None) -> Array:
        """(classes,) scores from 0 to 1. `codes` are the global dictionary's, if they are at hand;
        atoms that follow the classes' own are ignored."""
        if self._settings.classifier == "reconstruction":
            errors = reconstruction_errors(described.descriptors, self._class_dictionaries)
            winners = errors[described.descriptors.any(axis=1)].argmin(axis=1)  # Eq. 5
            return _shares(np.bincount(winners, minlength=len(self._dictionaries)))
        if self._classifier is None:
            codes = self._global.encode(described.descriptors) if codes is None else codes
            by_atom = np.bincount(codes.indices, codes.data, self._atoms)[: self._atoms]
            return _shares(np.bincount(self._global.owners, by_atom, self._global.count))  # Eq. 12, summed
        all_codes = [
            codes[:, : self._atoms] if branch.encoder == "dasc" and codes is not None else encode(described)
            for branch, encode in zip(self._settings.branches, self._encoders, strict=True)
        ]
        return self._classifier.svm.chances(image_vector(all_codes, described.positions, self._settings))

    @cached_property
    def _global(self) -> GlobalDictionary:
        return GlobalDictionary(self._dictionaries, self._settings)

    @cached_property
    def _class_dictionaries(self) -> list[GlobalDictionary]:
        return [GlobalDictionary([atoms], self._settings) for atoms in self._dictionaries]

    @cached_property
    def _encoders(self) -> list[Encoder]:
        assert self._classifier
        return make_encoders(self._classifier.vocabularies, self._dictionaries, self._settings)


def reconstruction_errors(descriptors: Array, dictionaries: Sequence[GlobalDictionary]) -> Array:
    """Eq. 3 and 4 with each dictionary alone, as (N, dictionaries)."""
    residuals = (descriptors - each.encode(descriptors) @ each.index.atoms for each in dictionaries)
    return np.stack([np.einsum("ij,ij->i", residual, residual) for residual in residuals], axis=1)


def _shares(evidence: Array) -> Array:
    evidence = np.maximum(evidence, 0)
    return evidence / max(evidence.sum(), 1e-12)
