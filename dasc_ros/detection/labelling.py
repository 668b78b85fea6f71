"""Gives each feature its class: Eq. 13, sharpened by its neighbours' responses and by its cluster."""

from typing import NamedTuple

import numpy as np

from dasc_ros.compiled import inlined, kernel
from dasc_ros.detection.objects import Objects
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.templates import as_columns, find_covered
from dasc_ros.features.sift.keypoints import X, Y
from dasc_ros.records import NO_CLUSTER, Array

NO_OWNER = -1

_CELL = 16  # a feature's neighbours lie in the 3 x 3 cells around it: about two of the finest windows
_DOUBT = 2.0  # so many neighbours that respond to nothing are counted in, or a lone feature would be sure
_LEAST_SHARE = 0.03  # of an object's class near a feature on it; below chance, something is in front
_SURE_SHARE = 0.6  # near a feature, for a label without an object: a clear majority, despite the doubt
_LEAST_CHANCE = 0.35  # of an object, to pass its label on; a poor box lowers it, but not the label's worth
_HANDOVER = 1.5  # how much stronger a later claim on a feature must be, so that ties go to the better object
_TRUST_ON_OBJECT = 0.6  # of the object's chance; the neighbours' response gives the rest


class FeatureLabels(NamedTuple):
    """One entry for each feature."""

    owners: Array  # the class, or NO_OWNER
    scores: Array  # float32, from 0 to 1
    clusters: Array  # int32: a row of the objects, or NO_CLUSTER


def label_features(frame: CodedFrame, objects: Objects | None, classes: int) -> FeatureLabels:
    """`objects` is None if the model does not detect. Then Eq. 13 stands as it is."""
    strongest = strongest_responses(frame.shares, classes)
    if objects is None:
        return strongest
    sums = _cell_sums(frame.keypoints, frame.shares, frame.pyramid.size)
    return _sharpened(strongest.owners, as_columns(frame.keypoints), sums, objects)


def strongest_responses(shares: Array, classes: int) -> FeatureLabels:
    """Eq. 13. A feature has no owner where the background responds most, or nothing does."""
    owners = shares.argmax(axis=1)
    scores = shares[np.arange(len(owners)), owners]
    is_labelled = (owners < classes) & (scores > 0)
    clusters = np.full(len(owners), NO_CLUSTER, np.int32)
    return FeatureLabels(np.where(is_labelled, owners, NO_OWNER), scores, clusters)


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
            share += sums[row, column, owner]
            count += sums[row, column, -1]
    return share / count


@kernel
def _sharpened(strongest: Array, points: Array, sums: Array, objects: Objects) -> FeatureLabels:
    count = len(strongest)
    labels = FeatureLabels(
        owners=np.full(count, NO_OWNER),
        scores=np.zeros(count, np.float32),
        clusters=np.full(count, NO_CLUSTER, np.int32),
    )
    _join_clusters(points, sums, objects, labels)
    for at, cluster in enumerate(labels.clusters):
        if cluster != NO_CLUSTER and objects.chances[cluster] >= _LEAST_CHANCE:
            labels.owners[at] = objects.owners[cluster]
            continue
        labels.scores[at] = 0
        if strongest[at] != NO_OWNER:
            share = _share_near(sums, points[X, at], points[Y, at], strongest[at])
            if share > _SURE_SHARE:
                labels.owners[at] = strongest[at]
                labels.scores[at] = share / 2  # never above those of a sure object
    return labels


@kernel
def _join_clusters(points: Array, sums: Array, objects: Objects, labels: FeatureLabels) -> None:
    """Fill in each feature's cluster, and its score as a member."""
    claims = np.zeros(len(labels.scores))
    covered, covers = np.empty(len(claims), np.int64), np.empty(len(claims))
    for cluster, chance in enumerate(objects.chances):
        count = find_covered(objects.templates[cluster], objects.placements[cluster], points, covered, covers)
        for turn in range(count):
            at, cover = covered[turn], covers[turn]
            if cover > 0.5 and (labels.clusters[at] == NO_CLUSTER or chance >= _LEAST_CHANCE):
                share = _share_near(sums, points[X, at], points[Y, at], objects.owners[cluster])
                claim = chance * cover * share
                if share > _LEAST_SHARE and claim > claims[at] * _HANDOVER:
                    claims[at] = claim
                    labels.clusters[at] = cluster
                    labels.scores[at] = chance * min(1.0, _TRUST_ON_OBJECT + share)
