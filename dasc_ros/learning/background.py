"""The dictionary of everything that was not taught: the photos' surroundings, and generated clutter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dasc_ros.detection.index import FiledFeatures, quantised, restored
from dasc_ros.features.sift.extraction import Whitening, embed, measure, pyramid_of
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.learning.dasc import learn_dictionary
from dasc_ros.learning.dictionaries import are_atoms
from dasc_ros.learning.indexing import index_background
from dasc_ros.records import Array
from dasc_ros.settings.method import MethodSettings
from dasc_ros.threads import map_in_order

_FEATURES_AN_ATOM = 28  # about two blocks of the matcher
_PART = 512  # atoms learned together: Eq. 10 costs their number cubed


@dataclass(frozen=True, eq=False)
class Background:
    atoms: Array  # (K, d) float32
    features: FiledFeatures

    def fits(self, width: int) -> bool:
        return (
            are_atoms(self.atoms, width)
            and len(self.atoms) > 0
            and self.features.fits(len(self.atoms), width)
        )


def background_size(settings: MethodSettings) -> int:
    """The number of background features that a model keeps."""
    return _FEATURES_AN_ATOM * settings.background_atoms


def learn_background(
    known: Background | None,
    surroundings: Sequence[Array],
    whitening: Whitening | None,
    settings: MethodSettings,
) -> Background:
    """From each photo's `quantised` surroundings. A `known` background keeps its atoms, and takes them in."""
    if known is None:
        descriptors = _with_clutter(np.concatenate(surroundings), whitening, settings)
        atoms = _learn_atoms(descriptors, settings)
    elif surroundings:
        descriptors = _with_surroundings(known.features.descriptors, np.concatenate(surroundings), settings)
        atoms = known.atoms
    else:
        return known
    return Background(atoms, index_background(descriptors, atoms))


def _with_clutter(surroundings: Array, whitening: Whitening | None, settings: MethodSettings) -> Array:
    """Quantised descriptors in random order, filled up from generated clutter."""

    def generate(number: int) -> Array:
        pyramid = pyramid_of(dead_leaves(np.random.default_rng([settings.seed, number])), settings)
        return quantised(embed(measure(pyramid, settings), whitening, settings))

    size, random = background_size(settings), np.random.default_rng(settings.seed)
    images = min(max(size - len(surroundings), size // 8) // settings.max_features + 1, 64)
    descriptors = np.concatenate([surroundings, *map_in_order(generate, range(images))])
    return descriptors[random.permutation(len(descriptors))[:size]]


def _with_surroundings(known: Array, surroundings: Array, settings: MethodSettings) -> Array:
    """New surroundings take the place of a random part of the known features: a quarter at most."""
    random, size = np.random.default_rng(settings.seed), background_size(settings)
    surroundings = surroundings[random.permutation(len(surroundings))[: size // 4]]
    return np.concatenate([known[random.permutation(len(known))[: size - len(surroundings)]], surroundings])


def _learn_atoms(descriptors: Array, settings: MethodSettings) -> Array:
    sizes = np.array_split(np.arange(settings.background_atoms), -(-settings.background_atoms // _PART))

    def learn_part(part: int) -> Array:
        features = restored(descriptors[part :: len(sizes)])
        random = np.random.default_rng([settings.seed, part])
        return learn_dictionary(features, None, replace(settings, atoms=len(sizes[part])), random)

    return np.concatenate(list(map_in_order(learn_part, range(len(sizes)))))
