"""What an active node does: answers the newest frame on each output that has a listener."""

import weakref
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from dasc_ros.detection.tracking import Tracker
from dasc_ros.errors import DataError
from dasc_ros.io.encodings import decode_frame
from dasc_ros.io.json_lines import json_line
from dasc_ros.io.messages import stamp_of
from dasc_ros.recognizer import Recognizer
from dasc_ros.records import Array, Result
from dasc_ros.ros.diagnostics import Health
from dasc_ros.ros.inputs import SILENT_SECONDS, Arrival, Input
from dasc_ros.ros.locator import Locator, Recognition
from dasc_ros.ros.meter import Meter
from dasc_ros.ros.parameters import Parameters
from dasc_ros.ros.publishers import Outputs
from dasc_ros.ros.session import wait_until
from dasc_ros.ros.silence import explain_loss, explain_silence, list_image_topics
from dasc_ros.ros.topics import SPATIAL, TRACKED
from dasc_ros.ros.worker import Worker
from dasc_ros.threads import set_threads

_CHECK_SECONDS = 0.4  # so that each report on /diagnostics follows a check


@dataclass(frozen=True)
class Setup:
    """Replaced as a whole, so that no frame sees half of a change."""

    recognizer: Recognizer
    parameters: Parameters

    @property
    def min_score(self) -> float:
        chosen = self.parameters.min_score
        return chosen if chosen >= 0 else self.recognizer.model.settings.min_score

    def wants(self, label: str) -> bool:
        return label in self.parameters.classes or not self.parameters.classes

    def recognize(self, image: Array, min_score: float) -> Result:
        result = self.recognizer.recognize(image, min_score, resolution=self.parameters.resolution or None)
        return result.only(self.parameters.classes) if self.parameters.classes else result


class Pipeline:
    def __init__(self, node: Node, outputs: Outputs, setup: Setup) -> None:
        self.setup = setup
        self._node, self._outputs = node, outputs
        self._threads = setup.parameters.threads
        set_threads(self._threads)
        self._tracked_with = weakref.ref(setup.recognizer)  # weak, so that a replaced model is freed
        self._tracker = Tracker(setup.min_score)
        self._meter, self._next_check = Meter(), 0.0
        self._worker = Worker(self._answer)
        self.camera = Input(node, "image", self._worker.put)
        self._locator = Locator(node, outputs, self.camera)
        self.follow_publishers()

    def follow_publishers(self) -> None:
        parameters = self.setup.parameters
        self._worker.limit_rate(parameters.max_rate)
        self._locator.inputs.follow_publishers(parameters)
        self.camera.follow(parameters.image_transport, parameters.input_reliability)

    def close(self) -> None:
        self.camera.close()
        self._worker.close()
        self._locator.close()

    def detect(self) -> str:
        """The newest frame's result, as a line of `dasc recognize`. It may be called from any thread."""
        wait_until(lambda: self.camera.newest, SILENT_SECONDS)
        frame, setup = self.camera.newest, self.setup
        if not frame:
            raise DataError(explain_silence(self._node, self.camera))
        image = decode_frame(frame.message)
        recognition = Recognition(frame, image, setup.recognizer, setup.recognize(image, setup.min_score))
        return json_line(self.camera.topic, stamp_of(frame.message), self._locator.placed(recognition))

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
        return losses | self._locator.problems(has_shapes=bool(self.setup.recognizer.model.shapes))

    def _answer(self, message: Any, arrived: float) -> None:
        heard = self._outputs.heard()
        if not heard:
            self._spot_check(message, arrived)
            return
        image, setup = decode_frame(message), self._take_up_changes()
        # Tracks gather evidence from detections that are too weak alone.
        everything = setup.recognize(image, 0.0 if heard & TRACKED else setup.min_score)
        frame, header, result = Arrival(message, arrived), message.header, everything.above(setup.min_score)
        self._outputs.publish_result(heard, header, result)
        self._meter.count_answer(arrived)
        if heard & TRACKED:
            tracks = self._tracker.update(everything, frame.stamp, image)
            if "tracks" in heard:
                self._outputs.publish_tracks(header, [each for each in tracks if setup.wants(each.label)])
        if heard & SPATIAL:
            track_ids = [self._tracker.id_of(detection) for detection in result.detections]
            self._locator.offer(Recognition(frame, image, setup.recognizer, result, track_ids))
        if "masks" in heard:
            self._outputs.publish_masks(header, image, result)
        if "annotated" in heard:
            self._annotate(Recognition(frame, image, setup.recognizer, result))

    def _spot_check(self, message: Any, arrived: float) -> None:
        """An idle node still tells of a camera that it cannot read, but a 4K JPEG is too dear at 30 Hz."""
        if arrived >= self._next_check:
            self._next_check = arrived + _CHECK_SECONDS
            decode_frame(message)

    def _annotate(self, recognition: Recognition) -> None:
        """With axes where colour gives a pose. The picture does not wait for depth."""
        result, camera = recognition.result, None
        if recognition.recognizer.model.shapes:
            with suppress(DataError):  # the 3D outputs report what is wrong with a calibration
                camera = self._locator.inputs.camera_of(recognition.frame, recognition.size)
                result = recognition.with_poses(camera, None)
        self._outputs.publish_annotated(recognition.frame.message.header, recognition.image, result, camera)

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
