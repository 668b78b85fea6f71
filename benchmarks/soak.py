"""The node's memory and latency under abuse, for 30 minutes, with poses and every output heard.

Frames with depth and calibration come at twice the rate that it can follow, and 5% are broken. They show
heaps of the meshes in `poses/meshes`. Every 10 seconds `~/detect` is asked. The camera restarts every 20,
with its stamps reset every other time, and the model is reloaded every 30. Latency runs from sending a frame
to receiving its detections.
"""

import argparse
import sys
import time
from array import array
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger

from benchmarks.node_setup import ticks
from benchmarks.pose_scenes import read_meshes, rendered_frames
from dasc_ros import Settings, train
from dasc_ros.io.messages import stamp_of
from dasc_ros.records import Photo
from dasc_ros.ros.session import ros_context, wait_until
from dasc_ros.ros.spatial_messages import MESSAGES
from dasc_ros.ros.topics import PER_FRAME
from tools.depth_camera import depth_message
from tools.harness import PATIENCE, Client, NodeProcess, client_of, isolate, values

SPELLS = 10  # into which the run is cut
SCENES, FRAMES_A_SCENE = 12, 20  # a scene lasts, so that tracks form
DETECT_SECONDS, RESTART_SECONDS, RELOAD_SECONDS = 10, 20, 30
BROKEN_SHARE = 0.05
FAULTS = ({"step": 7}, {"height": 4000}, {"width": 0}, {"encoding": "hsv8"})


class Shot(NamedTuple):
    """The messages of one moment, under their topics."""

    camera_info: CameraInfo
    depth: Image
    image: Image


def shot_of(photo: Photo, header: Any) -> Shot:
    width, height = photo.camera.size
    info = CameraInfo(width=width, height=height, k=photo.camera.matrix.ravel())
    return Shot(info, depth_message(header, photo.depth, "16UC1"), MESSAGES.image(header, photo.image))


class Camera:
    def __init__(self, client: Client, photos: Sequence[Photo]) -> None:
        self._client, self._shots = client, [shot_of(photo, client.header()) for photo in photos]
        self._random = np.random.default_rng(0)
        self._publishers = self._connect()
        self._sent: dict[int, float] = {}  # when, by stamp
        self._epoch = self._count = 0
        self.restarts = 0
        self.latencies: list[float] = []
        client.subscribe("detections", self._note_answer)

    def send(self) -> None:
        self._count += 1
        shot = self._shots[self._count // FRAMES_A_SCENE % len(self._shots)]
        if self._random.random() < BROKEN_SHARE:
            fields = {"height": 48, "width": 64, "step": 192, "encoding": "bgr8"}
            broken = Image(**fields | FAULTS[self._count % len(FAULTS)], data=array("B", bytes(48 * 192)))
            shot = shot._replace(image=broken)
        stamp = time.time_ns() - self._epoch
        self._sent[stamp] = time.monotonic()
        for publisher, message in zip(self._publishers, shot, strict=True):
            message.header = self._client.header(stamp)
            publisher.publish(message)

    def restart(self) -> None:
        for publisher in self._publishers:
            self._client.node.destroy_publisher(publisher)
        time.sleep(0.5)
        self._sent.clear()
        self.restarts += 1
        self._epoch = time.time_ns() if self.restarts % 2 else 0
        self._publishers = self._connect()

    def _connect(self) -> list[Any]:
        return [self._client.camera(topic, type(each)) for topic, each in self._shots[0]._asdict().items()]

    def _note_answer(self, message: Any) -> None:
        if sent := self._sent.pop(stamp_of(message), None):
            self.latencies.append(1000 * (time.monotonic() - sent))


class Caller:
    """Calls one of the node's services at intervals."""

    def __init__(self, client: Client, name: str, seconds: float) -> None:
        self._service = client.node.create_client(Trigger, f"dasc/{name}")
        self._name, self._seconds = name, seconds
        self._calls: list[Any] = []

    def call_if_due(self, elapsed: float) -> None:
        if elapsed // self._seconds > len(self._calls):
            self._calls.append(self._service.call_async(Trigger.Request()))

    def summary(self) -> str:
        wait_until(lambda: all(call.done() for call in self._calls), PATIENCE)
        served = sum(call.done() and call.result().success for call in self._calls)
        return f"{served} of {len(self._calls)} calls of ~/{self._name}"


class Listener:
    """Subscribes to every output, and only counts."""

    def __init__(self, client: Client) -> None:
        self.messages: Counter[str] = Counter()
        self.poses = 0
        for name in PER_FRAME:
            client.subscribe(name, partial(self._count, name))

    def _count(self, name: str, message: Any) -> None:
        self.messages[name] += 1
        if name == "detections_3d":  # from depth alone, the variance of a turn is over 3
            self.poses += sum(each.results[0].pose.covariance[-1] < 1 for each in message.detections)


class Spell(NamedTuple):
    megabytes: float  # the median
    p50_ms: float
    p95_ms: float


def fastest_rate(camera: Camera, seconds: float = 5.0) -> float:
    for _ in ticks(60, seconds):
        camera.send()
    return max(len(camera.latencies), 1) / seconds


def soak(node: NodeProcess, camera: Camera, callers: Sequence[Caller], seconds: float) -> list[Spell]:
    rate, start, spells = 2 * fastest_rate(camera), time.monotonic(), []
    for _ in range(SPELLS):
        camera.latencies.clear()
        megabytes = []
        for _ in ticks(rate, seconds / SPELLS):
            camera.send()
            megabytes.append(node.megabytes())
            elapsed = time.monotonic() - start
            if elapsed // RESTART_SECONDS > camera.restarts:
                camera.restart()
            for caller in callers:
                caller.call_if_due(elapsed)
        spells.append(Spell(np.median(megabytes), *np.percentile(camera.latencies or [np.nan], [50, 95])))
    return spells


def model_for(options: argparse.Namespace) -> Path:
    if options.model:
        return options.model
    path = Path("out/node/poses.dasc")
    path.parent.mkdir(parents=True, exist_ok=True)
    train(options.data / "poses/meshes", Settings.preset(options.preset)).save(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds poses/ and groceries/")
    parser.add_argument("--model", type=Path, help="by default, one is trained on poses/meshes")
    parser.add_argument("--preset", default="deep", help="for that training")
    parser.add_argument("--minutes", type=float, default=30.0)
    options = parser.parse_args()
    isolate()
    meshes, backgrounds = read_meshes(options.data / "poses/meshes"), options.data / "groceries/train/images"
    photos = list(rendered_frames(meshes, backgrounds, range(SCENES)))
    with (
        ros_context([]),
        NodeProcess("/soak", model=model_for(options), publish_tf=True) as node,
        client_of("/soak") as client,
    ):
        node.ready()
        listener, camera = Listener(client), Camera(client, photos)
        callers = [Caller(client, "reload", RELOAD_SECONDS), Caller(client, "detect", DETECT_SECONDS)]
        client.listen()
        _, early, *_, late = soak(node, camera, callers, 60 * options.minutes)  # the first one warms up
        frames = values(client.status())
        print(
            f"Frames: {frames['frames_answered']} answered with {listener.poses} poses,",
            f"{frames['frames_dropped']} dropped and {frames['frames_broken']} broken,",
            f"through {camera.restarts} restarts; served {' and '.join(map(Caller.summary, callers))}.",
        )
        print(
            f"Memory: {early.megabytes:.0f} MB in the second tenth, {late.megabytes:.0f} in the last,",
            f"and {node.megabytes('VmHWM'):.0f} at the peak.",
        )
        print(
            f"Latency, p50 and p95: {early.p50_ms:.0f} and {early.p95_ms:.0f} ms in the second tenth,",
            f"{late.p50_ms:.0f} and {late.p95_ms:.0f} in the last.",
        )
    if silent := PER_FRAME.keys() - listener.messages.keys():
        sys.exit(f"Nothing came on: {', '.join(sorted(silent))}")


if __name__ == "__main__":
    main()
