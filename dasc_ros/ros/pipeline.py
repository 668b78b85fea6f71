"""What an active node does: answers the newest frame on each output that has a listener."""

import weakref
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from dasc_ros.detection.tracking import Tracker
from dasc_ros.io.encodings import decode_frame
from dasc_ros.recognizer import Recognizer
from dasc_ros.ros.diagnostics import Health
from dasc_ros.ros.inputs import Input
from dasc_ros.ros.locator import Locator
from dasc_ros.ros.meter import Meter
from dasc_ros.ros.parameters import Parameters
from dasc_ros.ros.publishers import Outputs
from dasc_ros.ros.silence import explain_loss, explain_silence, list_image_topics
from dasc_ros.ros.spatial_messages import seconds
from dasc_ros.ros.topics import SPATIAL
from dasc_ros.ros.worker import Worker
from dasc_ros.threads import set_threads


@dataclass(frozen=True)
class Setup:
    """Replaced as a whole, so that no frame sees half of a change."""

    recognizer: Recognizer
    parameters: Parameters

    @property
    def min_score(self) -> float:
        chosen = self.parameters.min_score
        return chosen if chosen >= 0 else self.recognizer.model.settings.min_score


class Pipeline:
    def __init__(self, node: Node, outputs: Outputs, setup: Setup) -> None:
        self.setup = setup
        self._node, self._outputs = node, outputs
        self._threads = setup.parameters.threads
        set_threads(self._threads)
        self._tracked_with = weakref.ref(setup.recognizer)  # weak, so that a replaced model is freed
        self._tracker = Tracker(setup.min_score)
        self._meter = Meter()
        self._worker = Worker(self._answer)
        self.camera = Input(node, "image", self._worker.put)
        self._locator = Locator(node, outputs, self.camera)
        self.follow_publishers()

    def follow_publishers(self) -> None:
        parameters = self.setup.parameters
        self._worker.limit_rate(parameters.max_rate)
        self._locator.follow_publishers(parameters)
        self.camera.follow(parameters.image_transport, parameters.input_reliability)

    def close(self) -> None:
        self.camera.close()
        self._worker.close()
        self._locator.close()

    def health(self) -> Health:
        worker, model = self._worker, self.setup.recognizer.model
        rates = self._meter.read(worker.received)
        values = {
            **rates,
            "frames_received": worker.received,
            "frames_answered": self._meter.answered,
            "frames_dropped": worker.dropped,
            "frames_lost": self.camera.lost,
            "frames_broken": worker.failed,
            "last_error": worker.last_error,
            "input_reliability": "reliable" if self.camera.reliable else "best_effort",
            "model": self.setup.parameters.model,
            "model_revision": model.revision,
        }
        state = "running" if self._outputs.heard() else "idle: nothing subscribes to the outputs"
        problems = self._problems()
        is_failing = bool(problems.keys() & {"image", "frames"}) and not rates["output_rate_hz"]
        return Health(problems, state, is_failing, values)

    def _problems(self) -> dict[str, str]:
        if self._worker.failed_lately():
            cause = f"dropping broken frames on {self.camera.topic}: {self._worker.last_error}"
            return {"frames": f"{cause}. {list_image_topics(self._node)}"}
        if self.camera.silent:
            return {"image": explain_silence(self._node, self.camera)}
        losses = {"loss": explain_loss(self.camera)} if self.camera.losing else {}
        return losses | self._locator.problems()

    def _answer(self, message: Any, arrived: float) -> None:
        image = decode_frame(message)
        heard = self._outputs.heard()
        if not heard:
            return
        setup = self._take_up_changes()
        # Tracks gather evidence from detections that are too weak alone.
        everything = setup.recognizer.recognize(image, 0.0 if "tracks" in heard else setup.min_score)
        result, header = everything.above(setup.min_score), message.header
        self._outputs.publish_result(heard, header, result)
        self._meter.count_answer(arrived)
        if heard & SPATIAL:
            self._locator.offer(header, image, result)
        if "tracks" in heard:
            self._outputs.publish_tracks(header, self._tracker.update(everything, seconds(header), image))
        if "annotated" in heard:
            self._outputs.publish_annotated(header, image, result)

    def _take_up_changes(self) -> Setup:
        setup = self.setup
        if setup.parameters.threads != self._threads:
            self._threads = setup.parameters.threads
            set_threads(self._threads)
        if setup.recognizer is not self._tracked_with():
            self._tracked_with = weakref.ref(setup.recognizer)
            self._tracker.reset()
        self._tracker.min_score = setup.min_score
        return setup
