"""Recognition, stopped early: for benchmarks that look at one stage."""

from dasc_ros import Recognizer
from dasc_ros.detection.candidates import Candidates
from dasc_ros.detection.modes import Modes, find_modes
from dasc_ros.detection.responses import CodedFrame
from dasc_ros.detection.verification import verify
from dasc_ros.detection.voting import Votes
from dasc_ros.features.sift.extraction import extract_features
from dasc_ros.records import Array


def coded(recognizer: Recognizer, image: Array) -> CodedFrame:
    model = recognizer.model
    return recognizer.coder.code(extract_features(image, model.whitening, model.settings))


def candidates_of(recognizer: Recognizer, frame: CodedFrame) -> tuple[Candidates, Modes, Votes]:
    votes = recognizer.detector.vote(frame)
    modes = find_modes(votes, recognizer.model.settings.max_candidates)
    return verify(modes, votes, frame, recognizer.detector.bank), modes, votes
