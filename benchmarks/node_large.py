"""Large frames with depth through the real node, with every output heard, and `dasc play` and `dasc teach`.

A frame is a rendered heap of `poses/meshes`, enlarged. Its time runs until the last of its outputs arrives.
"""

import argparse
import shutil
import tempfile
import time
from contextlib import suppress
from functools import partial
from itertools import cycle, product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.commands import dasc, print_head, print_row, seconds
from benchmarks.pose_scenes import read_meshes, rendered_frames
from dasc_ros import Intrinsics, Recognizer
from dasc_ros.lesson import Lesson, Stage
from dasc_ros.records import Photo
from dasc_ros.ros.session import ros_context
from dasc_ros.ros.topics import PER_FRAME
from tools import recordings, rendering
from tools.depth_camera import DepthCamera
from tools.harness import NodeProcess, Process, client_of, isolate, program
from tools.rendering import solids
from tools.rendering.posed import Showing

SIZES = ((640, 480), (2048, 1536), (4096, 3072))
RESOLUTIONS = (0, 640)
BAG_FRAMES = (30, 300)
REPEATS = 3


def _calibration(lens: Intrinsics) -> dict[str, object]:
    return {"width": lens.size[0], "height": lens.size[1], "k": lens.matrix.ravel()}


def print_frames(node: NodeProcess, recognizer: Recognizer, photo: Photo) -> None:
    print_head("Frame", "`resolution`", "Library ms", "Node ms", "Objects in 3D", "The node's peak MB")
    outputs = ["detections_3d", *PER_FRAME.keys() - {"detections_3d", "tf"}]
    for size, resolution in product(SIZES, RESOLUTIONS):
        image, lens = cv2.resize(photo.image, size), Intrinsics.for_image(photo.camera, size)
        library = partial(
            recognizer.recognize, image, camera=lens, depth=photo.depth, resolution=resolution or None
        )
        with client_of(node.namespace) as client:
            client.set(resolution=resolution)
            ask = partial(DepthCamera(client, image, outputs=outputs, **_calibration(lens)).ask, photo.depth)
            found, *_ = ask()
            times = [1000 * np.median([seconds(each) for _ in range(REPEATS)]) for each in (library, ask)]
        print_row("{} x {}".format(*size), resolution, *times, len(found.detections), node.megabytes("VmHWM"))


def print_playback(node: NodeProcess, photo: Photo) -> None:
    print_head("`dasc play --rate 0`, VGA frames", "Seconds", "Peak MB")
    for count in BAG_FRAMES:
        with tempfile.TemporaryDirectory() as folder:
            frames = recordings.camera([photo.image] * count, f"{node.namespace}/image")
            bag = recordings.write_bag(Path(folder) / "bag", frames)
            print_row(count, *dasc("play", bag, "--rate", 0, "--node", f"{node.namespace}/dasc"))


def print_lessons(node: NodeProcess, model: Path) -> None:
    """A carton is turned before a depth camera, which plays at the pace of the command."""
    print_head(
        "A lesson's frames",
        "`Lesson.watch`, ms",
        "`dasc teach`: from the last frame to the reload, s",
        "Peak MB",
    )
    for number, size in enumerate(SIZES[:2]):
        name, carton = f"shown {number}", rendering.products(9 + number)[-1]
        mesh = solids.write_mesh(model.parent, name, solids.carton(carton))
        photos = list(Showing(mesh, rendering.backdrop(3), frames=40))
        lens = Intrinsics.for_image(photos[0].camera, size)
        frames, lesson = [(cv2.resize(each.image, size), each.depth) for each in photos], Lesson()
        watching = [
            seconds(partial(lesson.watch, image, at / 3, lens, depth))
            for at, (image, depth) in enumerate(frames)
        ]
        command = ("teach", name, "--model", model, "--node", f"{node.namespace}/dasc")
        with client_of(node.namespace) as client, Process(program("dasc"), *command) as teacher:
            camera = DepthCamera(client, frames[0][0], outputs=["detections"], **_calibration(lens))
            empty, turning = cycle(frames[:5]), cycle(frames[5:])
            while Stage.DONE.value not in teacher.output and teacher.popen.poll() is None:
                camera.image, depth = next(turning if Stage.WAITING.value in teacher.output else empty)
                camera.send(client.header(), depth)
                time.sleep(0.25)
            start, peak = time.perf_counter(), 0.0
            while "serving" not in teacher.output and teacher.popen.poll() is None:
                with suppress(IndexError):  # it has just ended
                    peak = teacher.megabytes("VmHWM")
                time.sleep(0.05)
            teacher.wait_for("The node is now serving")
        print_row("{} x {}".format(*size), 1000 * np.median(watching), time.perf_counter() - start, peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds poses/ and groceries/")
    parser.add_argument("model", type=Path, help="trained on poses/meshes")
    options = parser.parse_args()
    isolate()
    meshes = read_meshes(options.data / "poses/meshes")
    (photo,) = rendered_frames(meshes, options.data / "groceries/train/images", range(1))
    with tempfile.TemporaryDirectory() as folder:
        model = Path(shutil.copy(options.model, folder))  # the lessons change it
        with ros_context([]), NodeProcess("/large", model=model) as node:
            print_frames(node.ready(), Recognizer.load(model), photo)
            print_playback(node, photo)
            print_lessons(node, model)


if __name__ == "__main__":
    main()
