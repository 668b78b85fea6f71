"""Keeps a large stock from drowning a frame's few objects.

Classes compete for each feature's code, matches and votes. So where a model has very many, a first
round of votes, by some of the features, picks the likeliest, and the frame is coded against those alone.
"""

from dataclasses import replace

import numpy as np

from dasc_ros.detection.detector import Detector
from dasc_ros.detection.modes import find_modes
from dasc_ros.detection.responses import CodedFrame, FrameCoder
from dasc_ros.features.sift.extraction import SiftFeatures
from dasc_ros.settings.method import DetectorSettings

_THINNING = 3  # one feature in so many votes in the first round


def code_in_focus(
    features: SiftFeatures, coder: FrameCoder, detector: Detector | None, settings: DetectorSettings
) -> CodedFrame:
    if detector is None or len(detector.bank.firsts) <= settings.unfocused_classes:
        return coder.code(features)
    keypoints, descriptors = features.keypoints[::_THINNING].copy(), features.descriptors[::_THINNING]
    some = coder.code(replace(features, keypoints=keypoints, descriptors=descriptors))
    modes = find_modes(detector.vote(some), settings.max_candidates)
    likeliest = list(dict.fromkeys(modes.owner.tolist()))[: settings.max_candidates // 2]
    return coder.code(features, among=np.array([*likeliest, len(detector.bank.firsts)]))  # and the background
