"""Bags beside folders: the same detections, what reading costs, and how a long bag scales.

python -m benchmarks.bags DATA_FOLDER [--model FILE] [--frames N] [--live]
"""

import argparse
import json
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.commands import dasc, print_head, print_row, seconds
from dasc_ros import Recognizer
from dasc_ros.io.bags import Bag
from dasc_ros.io.frames import open_frames
from dasc_ros.io.messages import read_detections
from dasc_ros.records import Array, Detection
from dasc_ros.threads import map_in_order
from tools.recordings import camera, write_bag

_OUT = Path("out/bags")
_NAMESPACE = "/bags"
_FORMS = [
    ("mcap", "raw"),
    ("sqlite3", "raw"),
    ("ros1", "raw"),
    ("mcap storage", "raw"),
    ("mcap", "jpg"),
    ("mcap", "png"),
]


def compare_detections(model: Path, folder: Path, images: Sequence[Array], scratch: Path, live: bool) -> None:
    def recognised(source: Path) -> list[list[Detection]]:
        dasc("recognize", model, source, "-o", scratch / "out.jsonl")
        lines = map(json.loads, (scratch / "out.jsonl").read_text().splitlines())
        return [[Detection(**each) for each in line["detections"]] for line in lines]

    def show(route: str, found: list[list[Detection]]) -> None:
        differing = sum(not _same(*pair) for pair in zip(found, expected, strict=True))
        print_row(route, len(found), sum(map(len, found)), differing)

    expected = recognised(folder)
    print_head("Route", "Frames", "Detections", "Frames that differ from the folder's")
    for kind in ("mcap", "sqlite3"):
        show(kind, recognised(write_bag(scratch / kind, camera(images, f"{_NAMESPACE}/image"), kind)))
    if live:
        show("the live node", _through_node(model, scratch / "mcap", scratch / "recording"))


def _same(first: list[Detection], second: list[Detection]) -> bool:
    """A message holds a box as centre and size, which rounds its corners."""
    return len(first) == len(second) and all(
        one.label == other.label and np.allclose([one.score, *one.box], [other.score, *other.box], 0, 1e-3)
        for one, other in zip(first, second, strict=True)
    )


def _through_node(model: Path, bag: Path, recording: Path) -> list[list[Detection]]:
    from tools.harness import NodeProcess, isolate  # only this part needs ROS

    isolate()
    with NodeProcess(_NAMESPACE, model=model):
        dasc("play", bag, "--rate", "0", "--record", recording, "--node", f"{_NAMESPACE}/dasc")
    with Bag(recording) as recorded:
        return [
            read_detections(message) for _, message in recorded.messages([f"{_NAMESPACE}/dasc/detections"])
        ]


def time_reading(model: Path, images: Sequence[Array], scratch: Path) -> None:
    """Frames from a bag against the same frames in memory, on the pool as in `dasc recognize`."""

    def milliseconds(work: Callable[[Any], object], items: Iterable[Any]) -> float:
        return 1e3 * seconds(lambda: deque(map_in_order(work, items), maxlen=0)) / len(images)

    recognize = Recognizer.load(model).recognize
    recognize(images[0])
    print_head("Bag", "Frames as", "Reading alone, ms", "From memory, ms", "From the bag, ms", "Reading adds")
    for number, (kind, form) in enumerate(_FORMS):
        with open_frames(write_bag(scratch / f"form_{number}", camera(images, form=form), kind)) as frames:
            reading = milliseconds(lambda frame: frame.load(), frames)
            loaded = [frame.load() for frame in frames]
            from_memory = milliseconds(recognize, loaded)
            from_bag = milliseconds(lambda frame: recognize(frame.load()), frames)
        each = [f"{value:.1f}" for value in (reading, from_memory, from_bag)]
        print_row(kind.replace(" storage", ", zstd"), form, *each, f"{from_bag / from_memory - 1:.0%}")


def time_lengths(model: Path, images: Sequence[Array], scratch: Path) -> None:
    """The long bag repeats the short one's frames. A bag of one frame gives the start-up time."""
    print_head("Frames", "Seconds", "Without start-up", "Peak MB")
    start_up = None
    for count in (1, 1 + len(images), 1 + 10 * len(images)):
        bag = write_bag(scratch / f"length_{count}", camera(islice(cycle(images), count)))
        seconds, megabytes = dasc("recognize", model, bag, "-o", scratch / "out.jsonl")
        start_up = start_up or seconds
        print_row(count, f"{seconds:.2f}", f"{seconds - start_up:.2f}", f"{megabytes:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds groceries/")
    parser.add_argument("--model", type=Path, help="by default, one is trained on groceries/train")
    parser.add_argument(
        "--frames", type=int, default=50, help="in the timed bags; the long one has 10 times more"
    )
    parser.add_argument("--live", action="store_true", help="also play them at the node, which needs ROS")
    options = parser.parse_args()
    _OUT.mkdir(parents=True, exist_ok=True)
    model, folder = options.model or _OUT / "groceries.dasc", options.data / "groceries/test/images"
    if not options.model:
        dasc("train", options.data / "groceries/train", "-o", model)
    with open_frames(folder) as frames, TemporaryDirectory(dir=_OUT) as scratch:
        images = [frame.load() for frame in frames]
        compare_detections(model, folder, images, Path(scratch), options.live)
        spread = images[:: max(1, len(images) // options.frames)][: options.frames]
        time_reading(model, spread, Path(scratch))
        time_lengths(model, spread, Path(scratch))


if __name__ == "__main__":
    main()
