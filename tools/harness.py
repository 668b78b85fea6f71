"""Drives the real node from outside, over DDS: for the tests, the demo and the benchmarks."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from dasc_ros.records import Array
from dasc_ros.ros.diagnostics import status_name
from dasc_ros.ros.session import spinning, wait_until
from dasc_ros.ros.spatial_messages import MESSAGES
from dasc_ros.ros.topics import ANNOUNCED, LATCHED, PER_FRAME
from tools.cameras import image_fields

PATIENCE = 60.0  # seconds, for what takes a moment on a quiet machine
START_PATIENCE = 600.0  # the first start compiles

_numbers = count()


def isolate() -> None:
    """Keep this process and its children off the network, and away from other ROS systems here."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


def program(name: str) -> str | None:
    return shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def expect(condition: Callable[[], Any], what: str, seconds: float = PATIENCE) -> None:
    if not wait_until(condition, seconds):
        raise TimeoutError(f"waited {seconds:.0f} s for {what}")


def encoded(header: Any, image: Array, encoding: str, padding: int = 0) -> Image:
    return MESSAGES.make("sensor_msgs/msg/Image", header=header, **image_fields(image, encoding, padding))


def jpeg(header: Any, image: Array) -> CompressedImage:
    return CompressedImage(header=header, format="jpeg", data=cv2.imencode(".jpg", image)[1].tobytes())


class Process:
    """A program whose output is kept. Use it in a `with` block, which ends it and its children."""

    def __init__(self, *command: Any, environment: dict[str, str] | None = None) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "output"
        with self._log.open("wb") as log:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONUNBUFFERED": "1"} | (environment or {}),
                start_new_session=True,
            )

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGINT)  # as Ctrl-C does
            if not wait_until(lambda: self.popen.poll() is not None, 10):
                os.killpg(self.popen.pid, signal.SIGKILL)
        self._folder.cleanup()

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def finish(self) -> int:
        return self.popen.wait(START_PATIENCE)

    def wait_for(self, text: str, seconds: float = PATIENCE) -> None:
        wait_until(lambda: text in self.output or self.popen.poll() is not None, seconds)
        if text not in self.output:
            raise TimeoutError(f"{text!r} is not in the output:\n{self.output}")

    def megabytes(self, kind: str = "VmRSS") -> float:
        """Resident memory; `VmHWM` is its peak."""
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(re.findall(rf"{kind}:\s*(\d+)", status)[0]) * 1024 / 1e6


class NodeProcess(Process):
    def __init__(
        self,
        namespace: str,
        environment: dict[str, str] | None = None,
        topics: dict[str, str] | None = None,
        **parameters: Any,
    ) -> None:
        self.namespace = namespace
        options = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
        options += [part for name, topic in (topics or {}).items() for part in ("-r", f"{name}:={topic}")]
        super().__init__(
            program("dasc_node"), "--ros-args", "-r", f"__ns:={namespace}", *options, environment=environment
        )

    def ready(self) -> "NodeProcess":
        self.wait_for("ready: ", START_PATIENCE)
        return self


class Client:
    """A camera and a subscriber in the namespace of one node."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.heard: dict[str, deque[Any]] = {}
        self._reports: deque[DiagnosticArray] = deque(maxlen=100)
        node.create_subscription(DiagnosticArray, "/diagnostics", lambda each: self._reports.append(each), 10)

    def listen(self, *names: str) -> None:
        """Collect outputs in `heard`. Returns once the node knows of every subscription made so far."""
        for name in (*names, *ANNOUNCED):
            self.heard[name] = deque(maxlen=1000)
            self.subscribe(name, self.heard[name].append)
        expect(lambda: all(self.heard[name] for name in ANNOUNCED), "label_info", START_PATIENCE)

    def subscribe(self, name: str, receive: Callable[[Any], None]) -> None:
        kind, qos = (PER_FRAME | ANNOUNCED)[name], LATCHED if name in ANNOUNCED else 20
        topic = "/tf" if name == "tf" else f"dasc/{name}"
        self.node.create_subscription(kind, topic, lambda message: receive(message), qos)

    def camera(
        self, topic: str = "image", kind: type = Image, *, reliable: bool = True, wait: bool = True
    ) -> Any:
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        publisher = self.node.create_publisher(kind, topic, QoSProfile(depth=5, reliability=reliability))

        def is_followed() -> bool:
            subscribers = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
            wishes = {subscriber.qos_profile.reliability for subscriber in subscribers}
            return wishes == {reliability} and publisher.get_subscription_count() > 0

        if wait:
            expect(is_followed, f"a subscriber on {topic}")
        return publisher

    def ask(self, camera: Any, frame: Any, names: Sequence[str] = ("detections",)) -> list[Any]:
        """Send one frame, an array or a message, and return its answer on each of the outputs."""
        if not hasattr(frame, "header"):
            frame = MESSAGES.image(self.header(), frame)
        for name in names:
            self.heard[name].clear()
        camera.publish(frame)
        return [self.answer(name, frame.header) for name in names]

    def answer(self, name: str, header: Any) -> Any:
        def answers() -> list[Any]:
            messages = self.heard[name].copy()
            return [each for each in messages if _header_of(each) == header]

        expect(answers, f"an answer on {name}")
        return answers()[-1]

    def header(self, stamp: int | None = None) -> Any:
        return MESSAGES.header(time.time_ns() if stamp is None else stamp, "camera_optical")

    def call(self, service: str, kind: Any, **fields: Any) -> Any:
        client = self.node.create_client(kind, f"dasc/{service}")
        expect(client.service_is_ready, service)
        reply = client.call_async(kind.Request(**fields))
        expect(reply.done, f"a reply from {service}")
        return reply.result()

    def set(self, **parameters: Any) -> Any:
        changes = [Parameter(name, value=value).to_parameter_msg() for name, value in parameters.items()]
        return self.call("set_parameters_atomically", SetParametersAtomically, parameters=changes).result

    def status(self, condition: Callable[[Any], Any] = lambda status: True) -> Any:
        """The node's next report on /diagnostics that meets the condition."""
        name = status_name(self.node.resolve_topic_name("dasc"))
        self._reports.clear()

        def fitting() -> list[Any]:
            statuses = [status for report in self._reports.copy() for status in report.status]
            return [status for status in statuses if status.name == name and condition(status)]

        expect(fitting, "a fitting report on /diagnostics")
        return fitting()[0]


def _header_of(message: Any) -> Any:
    parts = getattr(message, "markers", None) or getattr(message, "transforms", None) or [message]
    return parts[0].header


def read_cloud(cloud: Any) -> dict[str, Any]:
    """By the cloud's own description of its fields, as any subscriber would."""
    kinds = {4: "<u2", 5: "<i4", 7: "<f4"}
    layout = {field.name: (kinds[field.datatype], field.offset) for field in cloud.fields}
    return {
        name: np.ndarray(cloud.width, kind, cloud.data, offset, cloud.point_step) if cloud.width else []
        for name, (kind, offset) in layout.items()
    }


def values(status: Any) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}


@contextmanager
def client_of(namespace: str) -> Iterator[Client]:
    """Needs a `ros_context`."""
    with spinning(
        Node(f"client_{next(_numbers)}", namespace=namespace, start_parameter_services=False)
    ) as node:
        yield Client(node)
