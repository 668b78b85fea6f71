"""Large frames with depth through the real node, with every output heard, and `dasc play` on a long bag.

A frame is a rendered heap of `poses/meshes`, enlarged. Its time runs until the last of its outputs arrives.
"""

import argparse
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.commands import dasc, print_head, print_row, seconds
from benchmarks.pose_scenes import read_meshes, rendered_frames
from dasc_ros import Intrinsics, Recognizer
from dasc_ros.records import Photo
from dasc_ros.ros.session import ros_context
from dasc_ros.ros.topics import PER_FRAME
from tools import recordings
from tools.depth_camera import DepthCamera
from tools.harness import NodeProcess, client_of, isolate

SIZES = ((640, 480), (2048, 1536), (4096, 3072))
RESOLUTIONS = (0, 640)
BAG_FRAMES = (30, 300)
REPEATS = 3


def print_frames(node: NodeProcess, recognizer: Recognizer, photo: Photo) -> None:
    print_head("Frame", "`resolution`", "Library ms", "Node ms", "Objects in 3D", "The node's peak MB")
    outputs = ["detections_3d", *PER_FRAME.keys() - {"detections_3d", "tf"}]
    for size, resolution in product(SIZES, RESOLUTIONS):
        image, lens = cv2.resize(photo.image, size), Intrinsics.for_image(photo.camera, size)
        calibration = {"width": size[0], "height": size[1], "k": lens.matrix.ravel()}
        library = partial(
            recognizer.recognize, image, camera=lens, depth=photo.depth, resolution=resolution or None
        )
        with client_of(node.namespace) as client:
            client.set(resolution=resolution)
            ask = partial(DepthCamera(client, image, outputs=outputs, **calibration).ask, photo.depth)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds poses/ and groceries/")
    parser.add_argument("model", type=Path, help="trained on poses/meshes")
    options = parser.parse_args()
    isolate()
    meshes = read_meshes(options.data / "poses/meshes")
    (photo,) = rendered_frames(meshes, options.data / "groceries/train/images", range(1))
    with ros_context([]), NodeProcess("/large", model=options.model) as node:
        print_frames(node.ready(), Recognizer.load(options.model), photo)
        print_playback(node, photo)


if __name__ == "__main__":
    main()
