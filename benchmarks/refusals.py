"""Inputs that are past a limit, each given to `dasc` under a cap on its memory and its time."""

import argparse
import base64
import json
import re
import resource
import struct
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.commands import print_head, print_row
from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.camera_topics import COMPRESSED_IMAGE
from dasc_ros.io.compression import zstd
from tools import rendering
from tools.recordings import START, camera, camera_info, write_bag

_MOST_BYTES, _MOST_SECONDS = 2**31, 20  # of address space, which the libraries fill by half
_SIDE = 60_000  # pixels
_TRAIN = "train {data} -o {data}/model.dasc"

Files = dict[str, bytes | int]  # a number is the size of a file of zeros


def _huge_png(bits: int) -> bytes:
    png = cv2.imencode(".png", np.zeros((1, 1), f"uint{bits}"))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", _SIDE, _SIDE) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def _bag_with(topic: str, form: str, data: bytes) -> Files:
    """A camera with its calibration, and one compressed message more."""
    header, image = MESSAGES.header(START, "lens"), rendering.backdrop()
    message = MESSAGES.make(COMPRESSED_IMAGE, header=header, format=form, data=np.frombuffer(data, np.uint8))
    entries = [camera_info("/camera/camera_info", START, (640, 480), 500), (topic, START, message)]
    with TemporaryDirectory() as folder:
        bag = write_bag(Path(folder) / "bag", [*entries, *(camera([image]) if "depth" in topic else ())])
        return {"a/a.mcap": (bag / "bag.mcap").read_bytes()}


def _cases() -> Iterator[tuple[str, Files, str]]:
    view = rendering.training_views(rendering.products(1)[0], 1)[0].image
    photo: Files = {"a/a.jpg": cv2.imencode(".jpg", view)[1].tobytes()}
    triangle = b"v 0 0 0\nv .1 0 0\nv 0 .1 0\nvt 0 0\n"
    yield "An OBJ of 5 million faces", {"a/a.obj": triangle + b"f 1 2 3\n" * 5_000_000}, _TRAIN
    yield "An STL of 10 GB", {"a/a.stl": 10**10}, _TRAIN
    yield "A PLY that states 10⁹ faces", {"a/a.ply": b"ply\nelement face 1000000000\nend_header\n"}, _TRAIN
    yield "A glTF that states as many", {"a/a.gltf": b'{"accessors": [{"count": 3000000000}]}'}, _TRAIN
    painted: Files = {
        "a/a.obj": b"mtllib a.mtl\nusemtl m\n" + triangle + b"f 1/1 2/1 3/1\n",
        "a/a.mtl": b"newmtl m\nmap_Kd a.png\n",
    }
    yield "A texture of 3.6 gigapixels", painted | {"a/a.png": _huge_png(8)}, _TRAIN
    lens = {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": {"data": [500, 0, 320, 0, 500, 240, 0, 0, 1]},
    }
    with_depth = photo | {"a/a_depth.png": _huge_png(16), "a/camera.yaml": json.dumps(lens).encode()}
    yield "A depth file of as many", with_depth, _TRAIN
    yield "A calibration of 10 GB", with_depth | {"a/camera.yaml": 10**10}, _TRAIN
    mask = {"label": "a", "shape_type": "mask", "points": [[0, 0], [9, 9]]}
    mask["mask"] = base64.b64encode(_huge_png(8)).decode()
    labelme = {"imagePath": "a.jpg", "imageWidth": 640, "imageHeight": 480, "shapes": [mask]}
    yield "A labelme mask of 3.6 gigapixels", photo | {"a/a.json": json.dumps(labelme).encode()}, _TRAIN
    yield (
        "A label file of 10 GB",
        photo | {"a/a.json": 10**10, "a/b.json": json.dumps(labelme).encode()},
        _TRAIN,
    )
    rvl = struct.pack("<iffII", 0, 0, 0, _SIDE, _SIDE) + bytes(8)
    yield (
        "RVL depth of as many",
        _bag_with("/camera/depth/compressedDepth", "16UC1; compressedDepth rvl", rvl),
        _TRAIN,
    )
    packer = zstd.ZstdCompressor()
    zeros = struct.pack("<II?II", _SIDE, _SIDE, False, _SIDE, 5) + b"mono8"
    zeros += b"".join(packer.compress(bytes(_SIDE * 1000)) for _ in range(_SIDE // 1000)) + packer.flush()
    yield "A zstd frame of as many", _bag_with("/camera/image/zstd", "zstd", zeros), _TRAIN
    network: Files = {".net/model.safetensors": 10**10}
    yield "A network of 10 GB", photo | network, _TRAIN + " --preset deep --set network={data}/.net"


def _write(root: Path, files: Files) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        with (root / name).open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content)


def _cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_head("Input", "Seconds", "Status", "Message")
    for name, files, command in _cases():
        with TemporaryDirectory() as folder:
            _write(Path(folder), files)
            words = [sys.executable, "-m", "dasc_ros.cli", *command.format(data=folder).split()]
            start = time.perf_counter()
            done = subprocess.run(
                words, capture_output=True, text=True, timeout=_MOST_SECONDS, preexec_fn=_cap_memory
            )
            told = re.search(r"\S.* (?:pixels|bytes|faces|memory)\b.*", done.stderr + done.stdout)
            message = told and told[0].replace(f"{folder}/", "")
            print_row(name, time.perf_counter() - start, done.returncode, message)


if __name__ == "__main__":
    main()
