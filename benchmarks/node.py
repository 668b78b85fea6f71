"""Latency through the real node, beside the library call and the bare transport. About 3 minutes.

The first table sends one frame at a time, and takes its three timings in turn on each frame. The
second sends 30 frames a second. Latency runs from the camera's stamp to a subscriber's callback.
"""

import queue
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import print_head, print_row, print_table, seconds
from benchmarks.node_setup import age_ms, parser_for, photos, prepare, ticks
from dasc_ros import Recognizer, set_threads
from dasc_ros.io.drawing import annotate
from dasc_ros.io.encodings import decode_frame
from dasc_ros.ros.session import ros_context
from dasc_ros.ros.spatial_messages import MESSAGES
from tools.harness import PATIENCE, Client, NodeProcess, Process, client_of, jpeg

SIZES = ((640, 480), (1280, 720), (1920, 1080))
TRANSPORTS = {"raw": ("raw", "image", MESSAGES.image), "JPEG": ("compressed", "image/compressed", jpeg)}
CAMERA_HZ = 30
ROUNDS = 3  # over the photos, one at a time


class Link:
    """A camera to one node, and the latencies of its answers."""

    def __init__(self, client: Client, topic: str, kind: type) -> None:
        self._client = client
        self.latencies: queue.Queue[float] = queue.Queue()
        client.subscribe("detections", lambda message: self.latencies.put(age_ms(message)))
        self._camera = client.camera(topic, kind)

    def send(self, frame: Any) -> None:
        frame.header = self._client.header()
        self._camera.publish(frame)

    def round_trip(self, frame: Any) -> float:
        time.sleep(1 / CAMERA_HZ)  # the last frame's picture is drawn meanwhile
        self.send(frame)
        return self.latencies.get(timeout=PATIENCE)


def one_at_a_time(frames: list[Any], recognizer: Recognizer, node: Link, echo: Link) -> list[Any]:
    def timings(frame: Any) -> tuple[float, ...]:
        transport = echo.round_trip(frame)
        time.sleep(1 / CAMERA_HZ)
        start = time.perf_counter()
        image = decode_frame(frame)
        decoded = time.perf_counter()
        recognizer.recognize(image)
        library = time.perf_counter() - decoded
        return 1000 * library, transport, 1000 * (decoded - start), node.round_trip(frame)

    library, transport, decoding, whole = np.median([timings(frame) for frame in frames * ROUNDS], axis=0)
    ratios = whole / (library + transport), whole / (library + transport + decoding)
    return [library, transport, decoding, whole, *(f"{ratio:.2f}" for ratio in ratios)]


def at_camera_rate(frames: list[Any], node: Link, duration: float) -> list[Any]:
    sent = 0
    for sent in ticks(CAMERA_HZ, duration):
        node.send(frames[sent % len(frames)])
    time.sleep(0.5)
    latencies = list(node.latencies.queue)
    drops = f"{1 - len(latencies) / (sent + 1):.0%}"
    return [len(latencies) / duration, drops, *np.percentile(latencies, [50, 95])]


def print_message_times(data: Path, recognizer: Recognizer) -> None:
    header, classes = MESSAGES.header(0, "camera"), recognizer.model.classes
    builders = {
        "detections": lambda _, result: MESSAGES.detections(header, result.detections),
        "features": lambda _, result: MESSAGES.features(header, result.features),
        "classification": lambda _, result: MESSAGES.classification(header, result),
        "annotated": lambda image, result: MESSAGES.image(header, annotate(image, result, classes=classes)),
    }
    print_head("Building the message, ms", *(f"`~/{name}`" for name in builders))
    for size in SIZES:
        seen = [(image, recognizer.recognize(image)) for image in photos(data, size)]
        times = ([seconds(partial(build, *each)) for each in seen] for build in builders.values())
        print_row("{} x {}".format(*size), *(f"{1000 * np.median(each):.2f}" for each in times))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=5.0, help="at camera rate, for each row")
    options = parser.parse_args()
    model = prepare(options)
    set_threads(0)  # as the node does
    recognizer = Recognizer.load(model)
    recognizer.warm_up()
    streamed = []
    titles = ["Frame", "Transport", "`~/annotated`"]
    with (
        ros_context([]),
        NodeProcess("/timed", model=model) as process,
        Process(sys.executable, "-m", "benchmarks.node_echo"),
    ):
        process.ready()
        parts = ["Library ms", "Transport ms", "Decoding ms", "Node ms"]
        print_head(*titles, *parts, "Node / (library + transport)", "Node / all three")
        for size, name, annotated in product(SIZES, TRANSPORTS, ("no", "yes")):
            transport, topic, pack = TRANSPORTS[name]
            with client_of("/timed") as client, client_of("/echo") as other:
                frames = [pack(client.header(), photo) for photo in photos(options.data, size)]
                client.set(image_transport=transport)
                if annotated == "yes":
                    client.subscribe("annotated", lambda _: None)
                node, echo = (Link(each, topic, type(frames[0])) for each in (client, other))
                client.listen()
                row = ["{} x {}".format(*size), name, annotated]
                print_row(*row, *one_at_a_time(frames, recognizer, node, echo))
                streamed.append([*row, *at_camera_rate(frames, node, options.seconds)])
    print_table([*titles, "Answers a second", "Dropped", "p50 ms", "p95 ms"], streamed)
    print_message_times(options.data, recognizer)


if __name__ == "__main__":
    main()
