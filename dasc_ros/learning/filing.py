"""Files studied features under their dictionary's atoms, as the detector's catalogue."""

from collections.abc import Sequence

import numpy as np

from dasc_ros.coding.search import AtomIndex, padded
from dasc_ros.detection.catalogue import NO_VIEW, OUTLINE_POINTS, Catalogue
from dasc_ros.detection.templates import SIDE
from dasc_ros.learning.study import View
from dasc_ros.records import Array

_FEATURES_A_VIEW = 150  # with more views than that allows, each would keep too few to be fitted


def file_views(views: Sequence[View], atoms: Array, most: int, random: np.random.Generator) -> Catalogue:
    """Keep at most `most` of the views' features."""
    views = [views[at] for at in np.sort(random.permutation(len(views))[: max(1, most // _FEATURES_A_VIEW)])]
    descriptors = np.concatenate([view.descriptors for view in views])
    chosen = random.permutation(len(descriptors))[:most]
    filed, order = _filing(descriptors[chosen], atoms)
    numbers = np.repeat(np.arange(len(views), dtype=np.int32), [len(view.keypoints) for view in views])
    return Catalogue(
        filed,
        descriptors[chosen[order]],
        np.concatenate([view.keypoints for view in views])[chosen[order]],
        numbers[chosen[order]],
        np.stack([view.outline for view in views]),
        np.stack([view.grid for view in views]),
        np.stack([view.template for view in views]),
    )


def file_background(descriptors: Array, atoms: Array) -> Catalogue:
    filed, order = _filing(descriptors, atoms)
    return Catalogue(
        filed,
        descriptors[order],
        np.zeros((len(order), 4), np.float16),
        np.full(len(order), NO_VIEW, np.int32),
        np.zeros((0, OUTLINE_POINTS, 2), np.float32),
        np.zeros((0, 2, 3)),
        np.zeros((0, 4, SIDE, SIDE), np.int8),
    )


def _filing(descriptors: Array, atoms: Array) -> tuple[Array, Array]:
    nearest = AtomIndex(atoms).strongest(padded(descriptors), 1)[0][:, 0]
    return np.bincount(nearest, minlength=len(atoms)).astype(np.int32), np.argsort(nearest, kind="stable")
