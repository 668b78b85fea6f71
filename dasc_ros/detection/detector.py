"""From one frame's coded features to its objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dasc_ros.detection.index import FeatureIndex, FiledFeatures
from dasc_ros.detection.matching import Matcher
from dasc_ros.detection.modes import find_modes
from dasc_ros.detection.objects import Objects, objects_of
from dasc_ros.detection.outlining import OutlineWeights, drawn_to_outlines, trace_outlines
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.scoring import judge, revised_odds, view_odds
from dasc_ros.detection.scrutiny import scrutinise
from dasc_ros.detection.verification import verify
from dasc_ros.detection.views import Views, bank_of
from dasc_ros.detection.voting import Votes, cast_votes
from dasc_ros.detection.weights import Weights


@dataclass(frozen=True, eq=False)
class DetectedClass:
    """What the detector needs of one class."""

    views: Views
    index: FeatureIndex
    offset: float  # added to the log-odds of its detections


class Detector:
    """`widths` are those of the descriptors that frames will have."""

    def __init__(
        self,
        classes: Sequence[DetectedClass],
        background: FiledFeatures,
        weights: Weights,
        widths: Sequence[int],
    ) -> None:
        indexes = [each.index for each in classes]
        self.bank = bank_of([each.views for each in classes])
        self.matcher = Matcher(indexes, background, self.bank, weights.vote, widths)
        self.first_stored = np.cumsum([0, *(len(index.views) for index in indexes)], dtype=np.int32)
        self.stored_keypoints = np.concatenate([index.keypoints for index in indexes], dtype=np.float32)
        self.outline_weights = OutlineWeights()
        self._offsets = np.array([each.offset for each in classes])
        self._weights = weights

    def detect(self, frame: CodedFrame, most_candidates: int) -> Objects:
        votes = self.vote(frame)
        modes = find_modes(votes, most_candidates)
        candidates = verify(modes, votes, frame, self.bank)
        odds = view_odds(candidates, self._weights.colour if frame.pyramid.has_colour else self._weights.grey)
        if self._weights.revision:
            scrutiny = scrutinise(candidates, odds, modes, votes, frame, self.bank)
            odds = revised_odds(odds, scrutiny, self._weights.revision)
        judged = judge(candidates, odds, self._offsets, frame.keypoints, frame.pyramid.size)
        outlines = trace_outlines(judged, candidates.fits, frame.pyramid, self.bank, self.outline_weights)
        judged = drawn_to_outlines(judged, outlines, self._weights.outline_share, frame.pyramid.size)
        return objects_of(judged, outlines, candidates, modes, votes, self.bank)

    def vote(self, frame: CodedFrame) -> Votes:
        matches = self.matcher.match(frame.descriptors, frame.codes)
        return cast_votes(frame.keypoints, matches, self.stored_keypoints, self.bank.owners)
