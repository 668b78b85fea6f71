"""The node's memory and latency under abuse, for 30 minutes.

Frames come at twice the rate that it can follow, and 5% are broken. The camera restarts every 20
seconds, with its stamps reset every other time, and the model is reloaded every 30. Every 2D output
has a subscriber. Latency runs from sending a frame to receiving its detections.
"""

import time
from array import array
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from benchmarks.commands import print_head, print_row
from benchmarks.node_setup import parser_for, photos, prepare, ticks
from dasc_ros.io.messages import stamp_of
from dasc_ros.ros.session import ros_context
from dasc_ros.ros.spatial_messages import MESSAGES
from tools.harness import Client, NodeProcess, client_of, values

ROWS = 10
RESTART_SECONDS, RELOAD_SECONDS = 20, 30
BROKEN_SHARE = 0.05
FAULTS = ({"step": 7}, {"height": 4000}, {"width": 0}, {"encoding": "hsv8"})


class Camera:
    def __init__(self, client: Client, frames: list[Image]) -> None:
        self._client, self._frames = client, frames
        self._random = np.random.default_rng(0)
        self._publisher = client.camera()
        self._sent: dict[int, float] = {}  # when, by stamp
        self._epoch = 0
        self.restarts = 0
        self.latencies: list[float] = []
        client.subscribe("detections", self._note_answer)

    def send(self, index: int) -> None:
        frame = self._frames[index // 10 % len(self._frames)]  # a view lasts, so that tracks form
        if self._random.random() < BROKEN_SHARE:
            fields = {"height": 48, "width": 64, "step": 192, "encoding": "bgr8"}
            frame = Image(**fields | FAULTS[index % len(FAULTS)], data=array("B", bytes(48 * 192)))
        stamp = time.time_ns() - self._epoch
        frame.header = self._client.header(stamp)
        self._sent[stamp] = time.monotonic()
        self._publisher.publish(frame)

    def restart(self) -> None:
        self._client.node.destroy_publisher(self._publisher)
        time.sleep(0.5)
        self._sent.clear()
        self.restarts += 1
        self._epoch = time.time_ns() if self.restarts % 2 else 0
        self._publisher = self._client.camera()

    def _note_answer(self, message: Any) -> None:
        if sent := self._sent.pop(stamp_of(message), None):
            self.latencies.append(1000 * (time.monotonic() - sent))


def fastest_rate(camera: Camera, seconds: float = 5.0) -> float:
    for index in ticks(120, seconds):
        camera.send(index)
    return len(camera.latencies) / seconds


def soak(node: NodeProcess, client: Client, camera: Camera, seconds: float) -> None:
    rate = 2 * fastest_rate(camera)
    print(f"Sending {rate:.0f} frames a second.\n")
    print_head(
        "Minute", "Answered", "Dropped", "Broken", "Restarts", "Reloads", "Median MB", "p50 ms", "p95 ms"
    )
    reloader = client.node.create_client(Trigger, "dasc/reload")
    reloads: list[Any] = []
    start = time.monotonic()
    for _ in range(ROWS):
        camera.latencies.clear()
        megabytes = []
        for index in ticks(rate, seconds / ROWS):
            camera.send(index)
            if index % 20 == 0:
                megabytes.append(node.megabytes())
            elapsed = time.monotonic() - start
            if elapsed // RESTART_SECONDS > camera.restarts:
                camera.restart()
            if elapsed // RELOAD_SECONDS > len(reloads):
                reloads.append(reloader.call_async(Trigger.Request()))
        report = values(client.status())
        counts = (report[f"frames_{kind}"] for kind in ("answered", "dropped", "broken"))
        reloaded = sum(call.done() and call.result().success for call in reloads)
        latencies = np.percentile(camera.latencies, [50, 95])
        print_row(
            elapsed / 60,
            *counts,
            camera.restarts,
            f"{reloaded} of {len(reloads)}",
            np.median(megabytes),
            *latencies,
        )
    print(f"\nPeak memory, with two models during a reload: {node.megabytes('VmHWM'):.0f} MB.")
    print(f"Lines in the log: {len(node.output.splitlines())}.")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--minutes", type=float, default=30.0)
    options = parser.parse_args()
    model = prepare(options)
    with ros_context([]), NodeProcess("/soak", model=model) as node, client_of("/soak") as client:
        node.ready()
        for name in ("features", "classification", "tracks", "annotated"):
            client.subscribe(name, lambda _: None)
        camera = Camera(client, [MESSAGES.image(client.header(), photo) for photo in photos(options.data)])
        client.listen()
        soak(node, client, camera, 60 * options.minutes)


if __name__ == "__main__":
    main()
