"""From one frame's coded features to its objects: match, vote, verify, judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dasc_ros.detection.catalogue import Catalogue
from dasc_ros.detection.matching import Matcher
from dasc_ros.detection.scoring import judge, view_odds
from dasc_ros.detection.verification import Candidates, Verifier
from dasc_ros.detection.voting import cast_votes, find_modes
from dasc_ros.features.sift.pyramid import Pyramid
from dasc_ros.records import Array

_MOST_CANDIDATES = 48


@dataclass(frozen=True, eq=False)
class CodedFrame:
    """One row for each feature."""

    pyramid: Pyramid
    keypoints: Array
    descriptors: Array
    codes: sparse.csr_matrix
    shares: Array  # of each dictionary in the feature's response
    has_detail: bool  # a grid has features even in a blank frame


class Objects(NamedTuple):
    """Best first, in the pyramid's level 0."""

    owners: Array
    chances: Array
    templates: Array
    placements: Array
    boxes: Array


class Detector:
    """`catalogues` are the classes' and then the background's; `offsets` calibrate the classes."""

    def __init__(self, catalogues: Sequence[Catalogue], offsets: Array, widths: Sequence[int]) -> None:
        # The descriptors are most of a model, and only the matcher needs a copy.
        self._catalogue = Catalogue.joined([replace(each, descriptors=np.empty(0)) for each in catalogues])
        self._owners = np.repeat(np.arange(len(catalogues)), [len(each.outlines) for each in catalogues])
        self._matcher = Matcher(
            self._catalogue, [each.descriptors for each in catalogues], self._owners, widths
        )
        self._verifier, self._offsets = Verifier(self._catalogue), offsets

    def detect(self, frame: CodedFrame) -> Objects:
        candidates = self.candidates(frame)
        odds = view_odds(candidates, frame.pyramid.has_colour)
        rows, columns, boxes, chances = judge(
            candidates, odds, self._offsets, frame.keypoints, frame.pyramid.size
        )
        templates = self._catalogue.templates[candidates.views[rows, columns]]
        return Objects(
            candidates.owners[rows], chances, templates, candidates.placements[rows, columns], boxes
        )

    def candidates(self, frame: CodedFrame) -> Candidates:
        catalogue = self._catalogue
        nearest, weights = self._matcher.match(frame.descriptors, frame.codes)
        stored = catalogue.keypoints.take(nearest, axis=0).astype(np.float32)
        votes = cast_votes(frame.keypoints, nearest, weights, stored, catalogue.views, self._owners)
        modes = find_modes(votes, len(frame.keypoints), _MOST_CANDIDATES)
        return self._verifier.verify(modes, votes, frame.pyramid, frame.keypoints, frame.shares)
