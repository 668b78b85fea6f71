"""Recognition, stopped early: for benchmarks that look at one stage."""

from dasc_ros import Recognizer
from dasc_ros.detection.candidates import Candidates
from dasc_ros.detection.detector import MOST_CANDIDATES
from dasc_ros.detection.modes import find_modes
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.verification import verify
from dasc_ros.features.sift.extraction import extract_features
from dasc_ros.records import Array


def coded(recognizer: Recognizer, image: Array) -> CodedFrame:
    model = recognizer.model
    return recognizer.coder.code(extract_features(image, model.whitening, model.settings))


def candidates_of(recognizer: Recognizer, frame: CodedFrame) -> Candidates:
    votes = recognizer.detector.vote(frame)
    modes = find_modes(votes, len(frame.keypoints), MOST_CANDIDATES)
    return verify(modes, votes, frame, recognizer.detector.bank)
