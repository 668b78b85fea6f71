"""Packs described views as the model keeps them, with each feature filed under its nearest atom."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dasc_ros.coding.search import AtomIndex, padded
from dasc_ros.detection.index import FeatureIndex, FiledFeatures
from dasc_ros.detection.views import Views
from dasc_ros.learning.view_features import ViewFeatures
from dasc_ros.records import Array

_FEATURES_A_VIEW = 150  # with more views than that allows, each would keep too few to be fitted


class IndexedViews(NamedTuple):
    views: Views
    index: FeatureIndex


def index_views(views: Sequence[ViewFeatures], atoms: Array, most: int, seed: int) -> IndexedViews:
    """Keep at most `most` of the views' features."""
    random = np.random.default_rng(seed)
    views = [views[at] for at in np.sort(random.permutation(len(views))[: max(1, most // _FEATURES_A_VIEW)])]
    descriptors = np.concatenate([view.descriptors for view in views])
    keypoints = np.concatenate([view.keypoints for view in views])
    numbers = np.repeat(np.arange(len(views), dtype=np.int32), [len(view.keypoints) for view in views])
    chosen = random.permutation(len(descriptors))[:most]
    counts, order = _by_nearest_atom(descriptors[chosen], atoms)
    chosen = chosen[order]
    packed = Views(
        hulls=np.stack([view.hull for view in views]),
        grids=np.stack([view.grid for view in views]),
        templates=np.stack([view.template for view in views]),
        photos=np.array([view.photo for view in views], np.uint64),
    )
    return IndexedViews(packed, FeatureIndex(counts, descriptors[chosen], keypoints[chosen], numbers[chosen]))


def index_background(descriptors: Array, atoms: Array) -> FiledFeatures:
    counts, order = _by_nearest_atom(descriptors, atoms)
    return FiledFeatures(counts, descriptors[order])


def _by_nearest_atom(descriptors: Array, atoms: Array) -> tuple[Array, Array]:
    """How many descriptors each atom has, and the order that sorts them by atom."""
    nearest = AtomIndex(atoms).strongest(padded(descriptors), 1).atoms[:, 0]
    return np.bincount(nearest, minlength=len(atoms)).astype(np.int32), np.argsort(nearest, kind="stable")
