"""Between described views and the form in which a model keeps them, with features filed under atoms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dasc_ros.coding.search import AtomIndex, padded
from dasc_ros.detection.index import FeatureIndex, FiledFeatures
from dasc_ros.detection.views import Views
from dasc_ros.geometry.reliefs import Reliefs
from dasc_ros.learning.view_features import ViewFeatures
from dasc_ros.records import Array

_FEATURES_A_VIEW = 150  # at least, or too few would be left to fit it


@dataclass(frozen=True, eq=False)
class IndexedViews:
    views: Views
    index: FeatureIndex


def index_views(views: Sequence[ViewFeatures], atoms: Array, most: int, seed: int) -> IndexedViews:
    """Every view is kept, in its place. They share `most` features evenly, or more if they are many."""
    sizes = np.array([len(view.descriptors) for view in views])
    share = max(_even_share(sizes, most), _FEATURES_A_VIEW)
    random = np.random.default_rng(seed)
    firsts = sizes.cumsum() - sizes
    parts = [first + random.permutation(size)[:share] for first, size in zip(firsts, sizes, strict=True)]
    chosen = np.concatenate(parts)
    descriptors = np.concatenate([view.descriptors for view in views])
    keypoints = np.concatenate([view.keypoints for view in views])
    numbers = np.repeat(np.arange(len(views), dtype=np.int32), sizes)
    counts, order = _by_nearest_atom(descriptors[chosen], atoms)
    chosen = chosen[order]
    packed = Views(
        hulls=np.stack([view.hull for view in views]),
        grids=np.stack([view.grid for view in views]),
        templates=np.stack([view.template for view in views]),
        details=np.stack([view.detail for view in views]),
        photos=np.array([view.photo for view in views], np.uint64),
        reliefs=Reliefs.joined([view.relief for view in views]),
    )
    return IndexedViews(packed, FeatureIndex(counts, descriptors[chosen], keypoints[chosen], numbers[chosen]))


def unpack_views(label: str, views: Views, index: FeatureIndex) -> list[ViewFeatures]:
    """The reverse of `index_views`. The stored features then stand in for the old photos."""
    details = views.details_or_blanks
    by_view = np.argsort(index.views, kind="stable")
    ends = np.bincount(index.views, minlength=len(views)).cumsum()
    return [
        ViewFeatures(
            label=label,
            descriptors=index.descriptors[rows],
            keypoints=index.keypoints[rows],
            hull=views.hulls[at],
            grid=views.grids[at],
            template=views.templates[at],
            detail=details[at],
            photo=int(views.photos[at]),
            relief=views.reliefs and views.reliefs.row(at),
        )
        for at, rows in enumerate(np.split(by_view, ends[:-1]))
    ]


def index_background(descriptors: Array, atoms: Array) -> FiledFeatures:
    counts, order = _by_nearest_atom(descriptors, atoms)
    return FiledFeatures(counts, descriptors[order])


def _even_share(sizes: Array, total: int) -> int:
    """The most that each may keep of its size, for the sum to stay within `total`."""
    shares = np.arange(sizes.max() + 1)
    return int(shares[np.minimum.outer(shares, sizes).sum(axis=1) <= total].max())


def _by_nearest_atom(descriptors: Array, atoms: Array) -> tuple[Array, Array]:
    """How many descriptors each atom has, and the order that sorts them by atom."""
    nearest = AtomIndex(atoms).strongest(padded(descriptors), 1).atoms[:, 0]
    return np.bincount(nearest, minlength=len(atoms)).astype(np.int32), np.argsort(nearest, kind="stable")
