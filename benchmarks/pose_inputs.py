"""Time and memory of teaching from small and large inputs: meshes in each format, and a showing's frames."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import trimesh

from benchmarks.commands import dasc, print_head, print_row
from dasc_ros import Intrinsics, set_threads
from dasc_ros.io.mesh_views import mesh_views
from dasc_ros.io.meshes import MeshFile
from dasc_ros.lesson import Lesson
from tools.rendering import backdrop, products, solids
from tools.rendering.posed import Showing

FACES = (100_000, 1_000_000)
FORMATS = (".glb", ".ply", ".stl", ".obj")
FRAME_SIZES = ((640, 480), (2048, 1536), (4096, 3072))


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def scan(faces: int) -> trimesh.Trimesh:
    """A bumpy ring with a photograph painted on its vertices."""
    sections = round((faces / 2) ** 0.5)
    ring = trimesh.creation.torus(0.06, 0.03, sections, sections)
    vertices = ring.vertices * (1 + 0.05 * np.sin(90 * ring.vertices[:, ::-1]))
    colours = cv2.resize(backdrop(0), (sections, sections)).reshape(-1, 3)
    return trimesh.Trimesh(
        vertices, ring.faces, vertex_colors=np.resize(colours, vertices.shape), process=False
    )


def print_meshes(folder: Path, trained: list[str]) -> None:
    print_head("Faces", "Format", "File MB", "Reading, CPU s", "A view, CPU ms", "`dasc train` s", "Peak MB")
    for faces in FACES:
        solid = scan(faces)
        for suffix in FORMATS:
            path = folder / f"{faces}{suffix}" / "ring" / f"ring{suffix}"
            path.parent.mkdir(parents=True)
            solid.export(path)
            start = time.process_time()
            first, *others = mesh_views(MeshFile(path, path.parent).mesh, "ring", "")[:4]
            reading = time.process_time() - start
            first.load()  # and the kernels with it
            view = 1000 * np.median([cpu_seconds(each.load) for each in others])
            cost = dasc("train", path.parents[1], "-o", f"{path}.dasc") if suffix in trained else ("", "")
            print_row(f"{faces:,}", suffix, path.stat().st_size / 1e6, reading, view, *cost)


def print_showings(folder: Path) -> None:
    photos = list(Showing(solids.write_mesh(folder, "box", solids.carton(products(1)[0])), backdrop(0), 12))
    print_head("A showing with depth", "A frame, CPU ms", "Saving a view, CPU ms")
    for size in FRAME_SIZES:
        lesson, times = Lesson(), []
        for number, photo in enumerate(photos):
            image, camera = cv2.resize(photo.image, size), Intrinsics.for_image(photo.camera, size)
            depth = cv2.resize(photo.depth, size, interpolation=cv2.INTER_NEAREST)
            times.append(cpu_seconds(partial(lesson.watch, image, 0.3 * number, camera, depth)))
        saving = cpu_seconds(partial(lesson.save, folder, f"{size[0]}")) / lesson.view_count
        print_row("{} x {}".format(*size), 1000 * np.median(times), 1000 * saving)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", nargs="*", default=[".obj"], help="the formats that are also trained on")
    options = parser.parse_args()
    set_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        print_showings(Path(folder))
        print_meshes(Path(folder), options.train)


if __name__ == "__main__":
    main()
