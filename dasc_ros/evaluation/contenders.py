"""What is scored: a model that answers each frame now, or a recording of what the node answered."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dasc_ros.errors import DataError
from dasc_ros.evaluation.stamps import Moment, StampedTopic, with_moments
from dasc_ros.evaluation.truth import Case
from dasc_ros.io.bags import Bag
from dasc_ros.io.bags.types import DETECTIONS
from dasc_ros.io.frames import Frames
from dasc_ros.io.kinds import bag_files
from dasc_ros.io.messages import NO_RESULT, read_detections, read_features
from dasc_ros.records import Result
from dasc_ros.settings.frame_size import settings_for


class Answer(NamedTuple):
    result: Result  # with every detection there is, whatever its score
    milliseconds: float | None
    scale: float = 1.0  # by which the frame was shrunk for the detector


class ModelContender:
    labels_images = True
    floor = 0.0  # the score under which it has no detections

    def __init__(self, path: Path, min_score: float | None, resolution: int | None = None) -> None:
        from dasc_ros.recognizer import Recognizer  # not at the top: a recording is scored without numba

        self._recognizer = Recognizer.load(path)
        self._resolution = resolution
        self._is_warm = False
        settings = self._recognizer.model.settings
        self.name, self.detects = str(path), settings.detect
        self.classes = set(self._recognizer.model.classes)
        self.threshold = settings.min_score if min_score is None else min_score

    def answer(self, case: Case) -> Answer:
        from dasc_ros.features.sift.pyramid import working_scale

        if not self._is_warm:
            self._recognizer.warm_up()
            self._is_warm = True
        start = time.perf_counter()
        result = self._recognizer.recognize(case.image, min_score=0.0, resolution=self._resolution)
        milliseconds = 1e3 * (time.perf_counter() - start)
        size = (case.image.shape[1], case.image.shape[0])
        settings = settings_for(self._recognizer.model.settings, size, self._resolution)
        scale = working_scale(case.image.shape, settings)
        return Answer(result, milliseconds, min(scale, 1.0))


class Recording:
    """A bag with a node's `detections` topic, and perhaps its other outputs and its camera."""

    detects = True

    def __init__(self, bag: Bag, node: str | None, min_score: float | None) -> None:
        self.bag, self.name = bag, str(bag.path)
        self._node = _find_node(bag, node)
        self._detections = StampedTopic(bag, f"{self._node}/detections")
        self._features, self._rankings = self._optional("features"), self._optional("classification")
        self.labels_images = self._rankings is not None
        infos = [info for _, info in bag.messages([f"{self._node}/label_info"])]
        self._names = {entry.class_id: entry.class_name for info in infos for entry in info.class_map}
        # The node's min_score, which is sent as float32; the highest, if it was changed on the way.
        self.floor = round(max(float(info.threshold) for info in infos), 6) if infos else self._lowest_score()
        self.threshold = max(min_score or 0.0, self.floor)
        self.classes = set(self._names.values())
        self._arrivals: dict[Moment, int] = {}
        self._can_pair = True

    def count_dropped(self, frames: Frames) -> tuple[int, int]:
        """How many of the frames got no answer, and how many there are. Call it before `answer`."""
        dropped, total, stamps = 0, 0, set()
        is_own = frames.path == self.bag.path  # another bag's clock says nothing about the latency
        for moment, frame in with_moments(frames):
            dropped, total = dropped + (self._detections.index.find(moment) is None), total + 1
            stamps.add(moment.stamp)
            if is_own and frame.record:
                self._arrivals[moment] = frame.record.time
        if dropped == total:
            raise DataError(f"{self.name} answers none of the frames of {frames.path}: their stamps differ")
        self._can_pair = not dropped or len(stamps) > 1
        return dropped, total

    def answer(self, case: Case) -> Answer | None:
        """None for a frame that the node dropped."""
        assert case.moment
        if not self._can_pair:
            raise DataError(f"{self.name} cannot be scored: frames were dropped, and all have the same stamp")
        if not (found := self._detections.at(case.moment)):
            return None
        record, message = found
        cloud = self._features and self._names and self._features.at(case.moment)
        ranked = self._rankings and self._rankings.at(case.moment)
        ranking = [(each.class_id, each.score) for each in ranked[1].results] if ranked else []
        features = read_features(cloud[1], self._names) if cloud else NO_RESULT.features
        detections = sorted(read_detections(message), key=lambda detection: -detection.score)
        result = Result(ranking[0][0] if ranking else None, ranking, features, detections)
        delay = record.time - self._arrivals.get(case.moment, record.time)
        return Answer(result, delay / 1e6 if delay > 0 else None)

    def _lowest_score(self) -> float:
        messages = self.bag.messages([f"{self._node}/detections"])
        return min((each.score for _, message in messages for each in read_detections(message)), default=0.0)

    def _optional(self, output: str) -> StampedTopic | None:
        topic = f"{self._node}/{output}"
        return StampedTopic(self.bag, topic) if topic in self.bag.topics else None


Contender = ModelContender | Recording


@contextmanager
def open_contender(
    path: Path, min_score: float | None = None, node: str | None = None, resolution: int | None = None
) -> Iterator[Contender]:
    """`node` chooses among the nodes of a recording."""
    if bag_files(path):
        with Bag(path) as bag:
            yield Recording(bag, node, min_score)
    else:
        yield ModelContender(path, min_score, resolution)


def _find_node(bag: Bag, node: str | None) -> str:
    if node:
        return bag.topic(f"{node.rstrip('/')}/detections", [DETECTIONS]).removesuffix("/detections")
    topics = [name for name, topic in bag.topics.items() if topic.type == DETECTIONS]
    nodes = [name.removesuffix("/detections") for name in topics if name.endswith("/detections")]
    nodes = [name for name in nodes if f"{name}/label_info" in bag.topics] or nodes
    if len(nodes) > 1:
        raise DataError(f"{bag.path} records several nodes; choose one with --node: {', '.join(nodes)}")
    if not nodes:
        raise DataError(f"{bag.path} is neither a model nor a recording: it has no topic NODE/detections")
    return nodes[0]
