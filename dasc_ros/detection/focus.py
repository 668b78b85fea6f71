"""Keeps a large stock from drowning a frame's few objects.

Classes compete for each feature's code, matches and votes. So where a model has very many, a first
round of votes picks the likeliest, and the features are coded again against those alone.
"""

import numpy as np

from dasc_ros.detection.detector import Detector
from dasc_ros.detection.modes import find_modes
from dasc_ros.detection.responses import CodedFrame, FrameCoder
from dasc_ros.settings.method import DetectorSettings


def focused(
    frame: CodedFrame, coder: FrameCoder, detector: Detector, settings: DetectorSettings
) -> CodedFrame:
    classes = len(detector.bank.firsts)
    if classes <= settings.unfocused_classes:
        return frame
    modes = find_modes(detector.vote(frame), settings.max_candidates)
    likeliest = list(dict.fromkeys(modes.owner.tolist()))[: settings.max_candidates // 2]
    return coder.code_again(frame, np.array([*likeliest, classes]))  # the background comes last
