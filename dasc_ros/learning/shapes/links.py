"""Ties two scans together by the features that both show."""

from typing import NamedTuple

import numpy as np

from dasc_ros.features.sift.extraction import measure, pyramid_of
from dasc_ros.geometry.rigid import fit_motions, moved
from dasc_ros.learning.shapes.scans import Scan
from dasc_ros.records import Array
from dasc_ros.settings.method import FeatureSettings

# Small windows, as large ones look past the object and change with the viewpoint.
_FEATURES = FeatureSettings(max_features=400, levels=5, colour_weight=0.0)
_MOST_MATCHES = 80
_FEWEST_MATCHES = 8
_SAME_NORMAL = 0.7  # a cosine


class Corners(NamedTuple):
    """A scan's features."""

    points: Array
    normals: Array
    descriptors: Array


class Link(NamedTuple):
    """The same points of the object in two scans."""

    here: Array
    there: Array
    motion: Array  # from here to there


def corners_of(scan: Scan) -> Corners:
    pyramid = pyramid_of(scan.image, _FEATURES)
    measured = measure(pyramid, _FEATURES, scan.mask)
    pixels = measured.keypoints[:, :2] * np.divide(scan.mask.shape[::-1], pyramid.size)
    x, y = pixels.astype(int).T
    kept = scan.mask[y, x]
    points = scan.camera.points(pixels[kept], scan.points[y, x, 2][kept])
    return Corners(points, scan.normals[y, x][kept], measured.sift[kept])


def link_between(here: Corners, there: Corners, tolerance: float) -> Link | None:
    """The matches that one rigid motion brings within `tolerance` metres, if there are enough."""
    if min(len(here.points), len(there.points)) < _FEWEST_MATCHES:
        return None
    rows, columns = _mutual_matches(here.descriptors, there.descriptors)
    sources, targets = here.points[rows], there.points[columns]
    agrees = _keep_their_distances(sources, targets, tolerance)
    for _ in range(3):
        if agrees.sum() < _FEWEST_MATCHES:
            return None
        motion = fit_motions(sources[agrees], targets[agrees])
        cosines = (here.normals[rows] @ motion[:3, :3].T * there.normals[columns]).sum(axis=1)
        is_near = np.linalg.norm(moved(sources, motion) - targets, axis=1) < tolerance
        agrees = is_near & (cosines > _SAME_NORMAL)
    return Link(sources[agrees], targets[agrees], motion) if agrees.sum() >= _FEWEST_MATCHES else None


def _mutual_matches(here: Array, there: Array) -> tuple[Array, Array]:
    cosines = here @ there.T
    nearest = cosines.argmax(axis=1)
    rows = np.flatnonzero(cosines.argmax(axis=0)[nearest] == np.arange(len(here)))
    rows = rows[np.argsort(-cosines[rows, nearest[rows]])[:_MOST_MATCHES]]
    return rows, nearest[rows]


def _keep_their_distances(sources: Array, targets: Array, tolerance: float) -> Array:
    """The largest group of matches, roughly, that lie as far apart in both scans."""
    here, there = (np.linalg.norm(each[:, None] - each, axis=2) for each in (sources, targets))
    agree = (np.abs(here - there) < tolerance / 2).astype(np.float32)
    shared = agree * (agree @ agree)
    best = shared[shared.sum(axis=1).argmax()]
    return best >= 0.5 * best.max()
