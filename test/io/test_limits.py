"""Input that claims to be huge is refused by a process that has little memory and time to spend."""

import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import trimesh

READ_EACH = """
import resource, sys, trimesh
from dasc_ros.errors import DascError
from dasc_ros.io.datasets import read_dataset

with open("/proc/self/statm") as file:
    room = int(file.read().split()[0]) * resource.getpagesize() + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for folder in sys.argv[1:]:
    try:
        print("accepted", [sample.load() for sample in read_dataset(folder).samples] and "")
    except DascError as error:
        print(error)
"""


def png_claiming(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def jpeg_claiming(jpeg, side):
    size = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:size] + struct.pack(">HH", side, side) + jpeg[size + 4 :]


def coco_with_mask(size, counts):
    annotation = {"image_id": 1, "category_id": 1, "segmentation": {"size": size, "counts": counts}}
    lists = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "a"}]}
    return json.dumps(lists | {"annotations": [annotation]})


def gltf_claiming(count):
    accessors = [{"componentType": 5126, "type": "VEC3", "count": count}]
    return json.dumps({"accessors": accessors, "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]})


def scrambled_stl(faces):
    corners = np.random.default_rng(0).uniform(0, 0.1, (3 * faces, 3))
    return trimesh.Trimesh(corners, np.arange(3 * faces).reshape(-1, 3)).export(file_type="stl")


def test_huge_claims_are_refused_cheaply(tmp_path, picture):
    png, jpeg = (cv2.imencode(suffix, picture)[1].tobytes() for suffix in (".png", ".jpg"))
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    aliases = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
    merges = "m0: &m0 {a: b}\n" + "".join(
        f"m{n + 1}: &m{n + 1} {{<<: [{f'*m{n},' * 10}]}}\n" for n in range(12)
    )
    split = {"images/a.png": png, "labels/a.txt": "0 .5 .5 .5 .5"}
    many = {"classes.txt": "\n".join(map(str, range(10_001))), "a.png": png}
    with_depth = {"mug/a.png": png, "mug/a_depth.png": png_claiming(png, 20_000)}
    camera = "image_width: 64\nimage_height: 48\ncamera_matrix: {data: [50, 0, 32, 0, 50, 24, 0, 0, 1]}\n"
    cases = [
        ("60000 x 60000 pixels; the limit", {"mug/a.png": png_claiming(png, 60_000)}),
        ("60000 x 60000 pixels; the limit", {"mug/a.jpg": jpeg_claiming(jpeg, 60_000)}),
        ("20000 x 20000 pixels; the limit", {"mug/a.png": png, "mug/a_mask.png": png_claiming(png, 20_000)}),
        (
            "XML entities",
            {
                "a.png": png,
                "a.xml": f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><annotation>&e10;</annotation>',
            },
        ),
        ("not a number with a class name", split | {"data.yaml": aliases + "names: *a12"}),
        ("not a number with a class name", split | {"data.yaml": merges + "names: *m12"}),
        ("nested too deeply", split | {"data.yaml": "names: " + "[" * 5_000}),
        ("the limit for its kind is 1,048,576", split | {"data.yaml": "names: [" + "a, " * 500_000 + "]"}),
        ("nested too deeply", {"a.png": png, "a.json": '{"annotations": ' + "[" * 200_000}),
        ("the limit", {"a.png": png, "a.json": coco_with_mask([60_000, 60_000], [0, 60_000**2])}),
        ("do not add up", {"a.png": png, "a.json": coco_with_mask([48, 64], [0, 10**12])}),
        ("10,001 classes; the limit", many | {"a.txt": "".join(f"{n} .5 .5 .5 .5\n" for n in range(10_001))}),
        ("5,000,000 faces; the limit", {"mug/a.obj": "v 0 0 0\n" + "f 1 1 1\n" * 5_000_000}),
        ("9,000,000,000 faces; the limit", {"mug/a.ply": "ply\nelement face 9000000000\nend_header\n"}),
        ("1,000,000,000 faces; the limit", {"mug/a.gltf": gltf_claiming(3 * 10**9)}),
        ("faces are scrambled", {"mug/a.stl": scrambled_stl(20_000)}),
        ("20000 x 20000 pixels; the limit", with_depth | {"mug/camera.yaml": camera}),
        (
            "not a usable camera_calibration file",
            with_depth | {"mug/camera.yaml": aliases + camera + "distortion_coefficients: {data: *a12}"},
        ),
    ]
    for number, (_, files) in enumerate(cases):
        for name, content in files.items():
            (path := tmp_path / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    command = [sys.executable, "-c", READ_EACH, *(tmp_path / str(number) for number in range(len(cases)))]
    child = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert child.returncode == 0, child.stderr
    for (cause, _), line in zip(cases, child.stdout.splitlines(), strict=True):
        assert cause in line
