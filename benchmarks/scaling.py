"""Every command, preset and kind of input, on a small rendered input and on one ten times as large.

Each figure is of a whole `dasc` process, with its start. `benchmarks.node_large` has `play` and `teach`.
"""

import argparse
import re
from tempfile import TemporaryDirectory

from benchmarks.commands import dasc, print_head, print_row
from benchmarks.scaling_inputs import FOLDER, LARGE, SMALL, inputs_for

# What is done, the small input, and the command. {in} is the small or the large input's folder, and
# {made} holds what earlier jobs made of it. {small} and {first} are those two for the small input.
_JOBS = [
    ("train, masks", "80 views", "train {in}/masked -o {made}/objects.dasc"),
    ("train, no masks", "80 views", "train {in}/plain -o {out}.dasc"),
    ("train `paper`", "80 views", "train {in}/plain -o {made}/paper.dasc --preset paper"),
    ("train `categories`", "80 views", "train {in}/plain -o {made}/categories.dasc --preset categories"),
    ("train, classes", "20 classes", "train {in}/classes -o {made}/classes.dasc"),
    ("train, YOLO polygons", "60 photos", "train {in}/split -o {out}.dasc"),
    ("train, COCO", "60 photos", "train {in}/coco -o {out}.dasc"),
    ("train, VOC", "60 photos", "train {in}/voc -o {out}.dasc"),
    ("train, a video and a bag", "80 frames", "train {in}/recorded -o {out}.dasc"),
    ("train, photo size", "1.2 MP, 60 polygons", "train {in}/photos -o {out}.dasc"),
    (
        "train, clutter with no labels",
        "40 photos",
        "train {in}/cluttered -o {out}.dasc --outlines {out}_guessed",
    ),
    ("train, a GLB mesh", "100,000 faces", "train {in}/glb -o {made}/mesh.dasc"),
    ("train, an OBJ mesh", "100,000 faces", "train {in}/obj -o {out}.dasc"),
    ("train, a showing with depth", "45 frames", "train {in}/shown -o {out}.dasc"),
    ("train `deep`", "80 views", "train {in}/masked -o {made}/deep.dasc --preset deep"),
    ("add to `deep`", "40 views", "add {first}/deep.dasc {in}/more -o {out}.dasc"),
    ("add", "40 views", "add {model} {in}/more -o {out}.dasc"),
    ("remove", "20 classes", "remove {made}/classes.dasc tea -o {out}.dasc"),
    ("inspect", "20 classes", "inspect {made}/classes.dasc"),
    ("recognize, folder", "60 frames", "recognize {model} {in}/split -o {out}"),
    ("recognize `paper`", "60 frames", "recognize {first}/paper.dasc {in}/split -o {out}"),
    ("recognize `categories`", "60 frames", "recognize {first}/categories.dasc {in}/split -o {out}"),
    ("recognize `deep`", "6 frames", "recognize {first}/deep.dasc {in}/few -o {out}"),
    ("recognize, poses with depth", "60 frames", "recognize {first}/mesh.dasc {in}/heaps -o {out} --tracks"),
    ("recognize, classes", "20 classes", "recognize {made}/classes.dasc {small}/split -o {out}"),
    ("recognize, photo size", "1.2 MP", "recognize {model} {in}/photos -o {out} --draw {out}_drawn"),
    (
        "recognize, video to tracks and video",
        "60 frames",
        "recognize {model} {in}/a.mp4 --tracks --draw {out}.mp4",
    ),
    ("recognize, MCAP to a bag", "60 frames", "recognize {model} {in}/mcap -o {out} --bag {made}/recording"),
    ("recognize, sqlite3 of JPEG", "60 frames", "recognize {model} {in}/sqlite3 -o {out}"),
    ("recognize, ROS 1", "60 frames", "recognize {model} {in}/ros1.bag -o {out}"),
    ("evaluate, report", "60 photos", "evaluate {model} {in}/split --report {out}.html"),
    ("evaluate, class folders", "80 views", "evaluate {first}/paper.dasc {in}/plain"),
    ("evaluate, photo size", "1.2 MP, 60 polygons", "evaluate {model} {in}/photos --report {out}.html"),
    ("evaluate, truth topic", "60 frames", "evaluate {model} {in}/mcap --labels /truth"),
    ("evaluate, recording and spans", "60 frames", "evaluate {made}/recording --labels {in}/spans.csv"),
    ("export", "60 frames", "export {in}/mcap -o {out}_frames --model {model}"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression; a job may need an earlier one")
    jobs = [job for job in _JOBS if re.search(parser.parse_args().only, job[0])]
    small, large = inputs_for(SMALL), inputs_for(LARGE)
    with TemporaryDirectory(dir=FOLDER) as first, TemporaryDirectory(dir=FOLDER) as second:
        shared = {"small": small, "first": first, "model": f"{first}/objects.dasc"}
        places = [
            shared | {"in": root, "made": made, "out": f"{made}/out"}
            for root, made in ((small, first), (large, second))
        ]
        dasc("train", small / "masked", "-o", shared["model"])  # also compiles the kernels
        print_head("Job", "Small input", "Small, s", "10 times, s", "Ratio", "Small, MB", "10 times, MB")
        for name, size, command in jobs:
            few, many = (dasc(*(word.format(**each) for word in command.split())) for each in places)
            seconds = (few.seconds, many.seconds, many.seconds / few.seconds)
            print_row(name, size, *seconds, f"{few.megabytes:.0f}", f"{many.megabytes:.0f}")


if __name__ == "__main__":
    main()
