"""Fuses scans whose poses are known into one surface, without what only some of them took for the object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from dasc_ros.geometry.rigid import inverse, moved
from dasc_ros.learning.shapes.scans import Scan
from dasc_ros.pose.shape import Surface
from dasc_ros.records import Array

POINTS_ACROSS = 150  # a surface's diagonal: a little finer than a pose looks at it
_LEAST_PIECE = 0.1  # of the largest piece of a measured surface; smaller ones are fingers and strays
_FRONTAL = 4  # the power of a view's cosine, by which its colour counts


class PosedScan(NamedTuple):
    scan: Scan
    pose: Array


def fuse_exact(views: Sequence[PosedScan]) -> Surface:
    """For rendered views, which hold nothing but the object."""
    parts = [_own_surface(view) for view in views]
    return merged([surface for surface, _ in parts], [weights for _, weights in parts])


def fuse_measured(views: Sequence[PosedScan]) -> Surface:
    """For a real camera's views, with their noise and with bits of hand and table in their masks."""
    surface = fuse_exact(views)
    for _ in range(2):  # finer cells, or each merging would thin the points out
        surface = merged([_agreed(surface, views)], cell=0.6)
    return _main_pieces(surface)


def filled_in(known: Surface, new: Surface) -> Surface:
    """`known` as it is, with the parts of `new` that it lacks."""
    gaps, _ = KDTree(known.points).query(new.points)
    added = new[gaps > 2 * spacing_of(known.points)]
    return Surface(*map(np.concatenate, zip(vars(known).values(), vars(added).values(), strict=True)))


def merged(surfaces: Sequence[Surface], weights: Sequence[Array] | None = None, cell: float = 1.0) -> Surface:
    """The mean of the points in each cell of a grid, `cell` spacings wide. A thin wall's faces stay apart."""
    points = np.concatenate([each.points for each in surfaces])
    normals = np.concatenate([each.normals for each in surfaces]).astype(np.float32)
    colours = np.concatenate([each.colours for each in surfaces])
    weight = np.ones(len(points)) if weights is None else np.concatenate(weights)
    cells = ((points - points.min(axis=0)) / (cell * spacing_of(points))).astype(np.int64)
    keys = np.ravel_multi_index(cells.T, cells.max(axis=0) + 1)
    _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
    is_behind = np.einsum("nk,nk->n", normals, normals[firsts[owners]]) < -0.5
    owners = owners + len(firsts) * is_behind
    totals = np.bincount(owners, weight)

    def means(values: Array) -> Array:
        sums = np.column_stack([np.bincount(owners, weight * each) for each in values.T])
        return sums[totals > 0] / totals[totals > 0, None]

    return _surface(means(points), means(normals), means(colours))


def spacing_of(points: Array) -> float:
    some = points[:: len(points) // 20_000 + 1]
    return float(np.linalg.norm(np.ptp(np.quantile(some, (0.005, 0.995), axis=0), axis=0))) / POINTS_ACROSS


def _surface(points: Array, normals: Array, colours: Array) -> Surface:
    normals = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
    return Surface(points.astype(np.float32), normals.astype(np.float16), np.rint(colours).astype(np.uint8))


def _own_surface(view: PosedScan) -> tuple[Surface, Array]:
    scan, back = view.scan, inverse(view.pose)
    points, normals = scan.points[scan.mask], scan.normals[scan.mask]
    surface = _surface(moved(points, back), normals @ back[:3, :3].T, scan.image[scan.mask])
    return surface, _facing(points, normals) ** _FRONTAL


def _facing(points: Array, normals: Array) -> Array:
    return -np.einsum("nk,nk->n", points, normals) / np.linalg.norm(points, axis=1)


def _agreed(surface: Surface, views: Sequence[PosedScan]) -> Surface:
    """Each point goes to where the views see it on average, or is dropped if they do not bear it out."""
    count, spacing = len(surface.points), spacing_of(surface.points)
    votes, doubts, weights, colour_weights = np.zeros((4, count))
    shifts, normals, colours = np.zeros((3, count, 3))
    for scan, pose in views:
        points, own_normals = moved(surface.points, pose), surface.normals @ pose[:3, :3].T
        seen, reach = scan.at(points), 3 * spacing + 2 * scan.noise
        beyond, facing = seen.points[:, 2] - points[:, 2], _facing(points, own_normals)
        is_there = (np.abs(beyond) < reach) & (facing > 0.2)
        # At the rim, the least error in a pose would look past the object.
        doubts += (beyond > 2 * reach) & (np.abs(facing) > 0.4)
        doubts += 0.3 * (is_there & ~seen.is_object & (facing > 0.5))
        rows = np.flatnonzero(is_there & seen.is_object)
        weight, seen_normals = facing[rows], seen.normals[rows] @ pose[:3, :3]
        gaps = np.einsum("nk,nk->n", seen.points[rows] - points[rows], own_normals[rows])
        votes[rows] += 1
        weights[rows] += weight
        shifts[rows] += (weight * gaps)[:, None] * surface.normals[rows]
        normals[rows] += weight[:, None] * seen_normals
        colour_weights[rows] += weight ** (2 * _FRONTAL)
        colours[rows] += weight[:, None] ** (2 * _FRONTAL) * seen.colours[rows]
    kept = (votes >= min(2, votes.max())) & (votes > 2 * doubts)
    if not kept.any():
        return surface
    points = surface.points[kept] + shifts[kept] / weights[kept, None]
    return _surface(points, normals[kept], colours[kept] / colour_weights[kept, None])


def _main_pieces(surface: Surface) -> Surface:
    count = len(surface.points)
    pairs = KDTree(surface.points).query_pairs(2 * spacing_of(surface.points), output_type="ndarray")
    _, pieces = connected_components(sparse.coo_matrix((np.ones(len(pairs)), pairs.T), (count, count)), False)
    sizes = np.bincount(pieces)
    return surface[sizes[pieces] >= _LEAST_PIECE * sizes.max()]
