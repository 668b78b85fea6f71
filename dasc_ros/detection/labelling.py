"""Gives each feature its class: Eq. 13, sharpened by its neighbours' responses and by its cluster."""

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.templates import as_columns, find_covered
from dasc_ros.features.sift.keypoints import X, Y
from dasc_ros.records import NO_CLUSTER, Array

NO_OWNER = -1

_CELL = 16  # a feature's neighbours lie in the 3 x 3 cells around it
_DOUBT = 2.0  # so many neighbours that respond to nothing are counted in
_LEAST_SHARE = 0.03  # of an object's class near a feature on it; less is something in front of it
_SURE_SHARE = 0.6  # near a feature, for a label without an object
_LEAST_CHANCE = 0.35  # of an object, for its features to take its label


def strongest_responses(shares: Array, classes: int) -> tuple[Array, Array]:
    """Eq. 13: each feature's class, or NO_OWNER where the background or nothing responds; and its share."""
    owners = shares.argmax(axis=1)
    scores = shares[np.arange(len(owners)), owners]
    return np.where((owners < classes) & (scores > 0), owners, NO_OWNER), scores


@kernel
def _cell_sums(keypoints: Array, shares: Array, size: tuple[int, int]) -> Array:
    """The shares summed in each cell, with the number of features last. A ring of cells is left empty."""
    sums = np.zeros((size[1] // _CELL + 3, size[0] // _CELL + 3, shares.shape[1] + 1), np.float32)
    for at in range(len(keypoints)):
        row, column = int(keypoints[at, Y]) // _CELL + 1, int(keypoints[at, X]) // _CELL + 1
        for owner in range(shares.shape[1]):
            sums[row, column, owner] += shares[at, owner]
        sums[row, column, -1] += 1
    return sums


@inlined
def _share_near(sums: Array, x: float, y: float, owner: int) -> float:
    share, count = 0.0, _DOUBT
    for row in range(int(y) // _CELL, int(y) // _CELL + 3):
        for column in range(int(x) // _CELL, int(x) // _CELL + 3):
            share, count = share + sums[row, column, owner], count + sums[row, column, -1]
    return share / count


def sharpen(keypoints: Array, shares: Array, size: tuple[int, int], objects: tuple, owners: Array) -> tuple:
    """Change Eq. 13's `owners` in place, and return the features' scores and clusters.

    `objects` holds the detections' classes, chances, templates and placements, best first.
    """
    sums = _cell_sums(keypoints, shares, size)
    scores, clusters = np.zeros(len(keypoints), np.float32), np.full(len(keypoints), NO_CLUSTER, np.int32)
    _join_clusters(as_columns(keypoints), sums, objects, scores, clusters)
    _settle_owners(keypoints, sums, objects, scores, clusters, owners)
    return scores, clusters


@kernel
def _join_clusters(points: Array, sums: Array, objects: tuple, scores: Array, clusters: Array) -> None:
    classes, chances, templates, placements = objects
    claims, covered, covers = np.zeros(len(scores)), np.empty(len(scores), np.int64), np.empty(len(scores))
    for cluster, chance in enumerate(chances):
        for turn in range(find_covered(templates[cluster], placements[cluster], points, covered, covers)):
            at, cover = covered[turn], covers[turn]
            if cover > 0.5 and (clusters[at] == NO_CLUSTER or chance >= _LEAST_CHANCE):
                share = _share_near(sums, points[X, at], points[Y, at], classes[cluster])
                if share > _LEAST_SHARE and chance * cover * share > claims[at] * 1.5:
                    clusters[at], claims[at] = cluster, chance * cover * share
                    scores[at] = chance * min(1.0, 0.6 + share)


@kernel
def _settle_owners(
    keypoints: Array, sums: Array, objects: tuple, scores: Array, clusters: Array, owners: Array
) -> None:
    classes, chances = objects[:2]
    for at in range(len(keypoints)):
        if clusters[at] != NO_CLUSTER and chances[clusters[at]] >= _LEAST_CHANCE:
            owners[at] = classes[clusters[at]]
        else:
            x, y = keypoints[at, X], keypoints[at, Y]
            share = 0.0 if owners[at] == NO_OWNER else _share_near(sums, x, y, owners[at])
            owners[at], scores[at] = (owners[at], share / 2) if share > _SURE_SHARE else (NO_OWNER, 0.0)
