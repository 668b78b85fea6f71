"""Finds an earlier 3D model of an object in a new surface of it, so that its frame can stay."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from dasc_ros.geometry.boxes import mask_box
from dasc_ros.geometry.rigid import inverse, moved, pose_of, rotation_about
from dasc_ros.learning.shapes.fusion import PosedScan
from dasc_ros.learning.shapes.scans import colours_differ
from dasc_ros.pose.estimator import PoseEstimator
from dasc_ros.pose.shape import Shape, Surface
from dasc_ros.records import Array

_VIEWS = 16  # in which the earlier model is sought
_PROBES = 1000
_REACHES = (0.06, 0.04, 0.03, 0.02, 0.02, 0.015)  # in diameters, step by step
_LEAST_AGREEMENT = 0.25  # of the new surface; the rest may be sides that were not shown before
_CONFLICT = 2.0  # a point of another colour, against one that agrees


def pose_of_known(known: Shape, surface: Surface, views: Sequence[PosedScan]) -> Array | None:
    """From the known frame to that of `surface`, which was fused from `views`. None if they do not fit."""
    tree, probes = KDTree(known.surface.points), surface.some(_PROBES)
    best, most = None, _LEAST_AGREEMENT
    for guess in _guesses(known, views[:: -(-len(views) // _VIEWS)]):
        to_known = _aligned(probes, known, tree, inverse(guess))
        gaps, rows = tree.query(moved(probes.points, to_known), 4)
        is_met = gaps[:, 0] < _REACHES[-1] * known.diameter
        differs = np.all(
            [colours_differ(probes.colours, known.surface.colours[each]) for each in rows.T], axis=0
        )
        agreement = np.mean(is_met & ~differs) - _CONFLICT * np.mean(is_met & differs)
        if agreement > most:
            best, most = inverse(to_known), float(agreement)
    return best


def _guesses(known: Shape, views: Sequence[PosedScan]) -> Iterator[Array]:
    estimator = PoseEstimator(known)
    for scan, pose in views:
        box = mask_box(scan.mask)
        assert box
        if found := estimator.locate(scan.image, np.ascontiguousarray(scan.points[..., 2]), scan.camera, box):
            yield inverse(pose) @ found.pose


def _aligned(probes: Surface, known: Shape, tree: KDTree, pose: Array) -> Array:
    """Iterated closest points, each drawn to its neighbour's plane."""
    middle = pose_of(np.eye(3), known.middle)
    for reach in _REACHES:
        points = moved(probes.points, pose)
        gaps, rows = tree.query(points)
        normals = known.surface.normals[rows].astype(float)
        kept = (gaps < reach * known.diameter) & (
            (probes.normals @ pose[:3, :3].T * normals).sum(axis=1) > 0.7
        )
        factors = np.hstack([normals, np.cross((points - known.middle) / known.diameter, normals)])[kept]
        wanted = ((known.surface.points[rows] - points) * normals).sum(axis=1)[kept] / known.diameter
        # Damped, so that what only the print decides stays as the image gave it.
        step = np.linalg.solve(factors.T @ factors + np.eye(6), factors.T @ wanted)
        pose = middle @ pose_of(rotation_about(step[3:]), step[:3] * known.diameter) @ inverse(middle) @ pose
    return pose
