"""`make demo`: trains a model, plays a bag at the real node, and shows what a subscriber gets."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from dasc_ros.io.bags import MESSAGES, writing_bag
from dasc_ros.io.encodings import decode_image
from dasc_ros.io.images import write_image
from dasc_ros.io.messages import NANOSECONDS, read_detections, stamp_of
from dasc_ros.ros.session import ros_context
from tools import recordings, rendering
from tools.harness import NodeProcess, client_of, isolate, program
from tools.rendering import solids

FRAMES = 12


def main(folder: Path, preset: str = "objects") -> None:
    isolate()
    views, model, bag = folder / "views", folder / "cartons.dasc", folder / "bag"
    for earlier in (views, bag):
        shutil.rmtree(earlier, ignore_errors=True)
    print("The pictures of this demo are rendered: made-up cartons in front of real photographs.")
    *known, stranger = rendering.products(4)

    meshed, *shown = known
    print(f"\n1. Making a mesh of {meshed.name}, and 24 views each of {' and '.join(p.name for p in shown)}")
    solids.write_mesh(views, meshed.name, solids.carton(meshed))
    rendering.write_class_folders(views, shown, views=24)
    print("\n2. Training (the first run also compiles)")
    dasc("train", views, "-o", model, "--preset", preset)
    print(f"\n3. Rendering a bag of new poses, with {stranger.name}, which was not taught, among them")
    write_bag(bag, known, stranger)
    print("\n4. Starting the node, and playing the bag at it over DDS")
    detections, pictures = play_at_node(model, bag)

    print("\n5. A subscriber to /demo/dasc/detections received:")
    for message in detections:
        found = ", ".join(f"{each.label} {each.score:.2f}" for each in read_detections(message))
        print(f"   {stamp_of(message) / NANOSECONDS:4.1f} s  {found or 'nothing'}")
    if not any(message.detections for message in detections):
        sys.exit("The node found nothing.")
    write_image(folder / "annotated.png", decode_image(pictures[-1]))
    print(f"\nThe last picture from /demo/dasc/annotated is in {folder / 'annotated.png'}")


def dasc(*arguments: Any) -> None:
    print("   $ dasc", *arguments, flush=True)
    subprocess.run([str(program("dasc")), *map(str, arguments)], check=True)


def write_bag(path: Path, known: list[rendering.Product], stranger: rendering.Product) -> None:
    place = rendering.Placement
    with writing_bag(path) as bag:
        for index, step in enumerate(np.linspace(0, 1, FRAMES)):
            placements = [
                place(known[0], (0.18, 0.6), 0.62, turn=-15 * step, yaw=35 * step),
                place(known[1], (0.5, 0.28), 0.75, turn=70 * step, yaw=-15),
                place(known[2], (0.82, 0.55), 0.8 - 0.2 * step, yaw=-25 * step),
                place(stranger, (0.5, 0.78), 0.85, yaw=10),
            ]
            image = rendering.render(placements, rendering.backdrop(0), seed=index).image
            stamp = NANOSECONDS + index * NANOSECONDS // 5
            focal = rendering.camera_matrix()[0, 0]
            bag.write(*recordings.camera_info("/demo/camera_info", stamp, (640, 480), focal, "camera"))
            bag.write("/demo/image", stamp, MESSAGES.image(MESSAGES.header(stamp, "camera"), image))


def play_at_node(model: Path, bag: Path) -> tuple[list[Any], list[Any]]:
    with NodeProcess("/demo", model=model) as node, ros_context([]), client_of("/demo") as client:
        node.ready()
        client.listen("detections", "annotated")
        dasc("play", bag, "--rate", "0", "--node", "/demo/dasc")
        client.answer("annotated", client.heard["detections"][-1].header)
        return list(client.heard["detections"]), list(client.heard["annotated"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
