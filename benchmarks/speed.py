"""The library's speed, each figure beside its rival's in the same run. Run it on a quiet machine.

Training has a process of its own. It leaves holes in the heap, which spare OpenCV's SIFT its page faults.
"""

import argparse
import cProfile
import pstats
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.commands import dasc, print_head, print_row, seconds
from benchmarks.detection import without_four_classes
from benchmarks.matchers import TunedMatcher
from benchmarks.scoring import MODELS, trained
from dasc_ros import Recognizer, set_threads, train
from dasc_ros.editing import add_classes
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.images import read_image
from dasc_ros.records import Array, Dataset, Instance, Photo, Sample

STAGES = {  # by the function that does each
    "Pyramid": "pyramid_of",
    "Corners": "find_keypoints",
    "Orientation": "orient",
    "SIFT and colour": "describe",
    "Whitening": "embed",
    "Sparse coding": "encode",
    "Matches and votes": "vote",
    "Modes": "find_modes",
    "Verification": "verify",
    "Scores": "judge",
    "Feature labels": "label_features",
    "The whole frame": "recognize",
}


def compare_frames(contenders: dict[str, Callable[[Array], object]], images: Sequence[Array]) -> None:
    """They take turns, so that the machine's noise hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for first in range(0, len(images), 16):
        for name, work in contenders.items():
            work(images[first])
            times[name] += [1e3 * seconds(partial(work, image)) for image in images[first : first + 16]]
    print_head("A frame", "Median, ms", "p95, ms")
    for name, own in times.items():
        print_row(name, *(f"{each:.1f}" for each in np.percentile(own, [50, 95])))


def print_stages(recognizer: Recognizer, images: Sequence[Array]) -> None:
    columns = []
    for threads in (2, 1):
        set_threads(threads)
        with cProfile.Profile() as profile:
            for image in images:
                recognizer.recognize(image)
        calls = [
            (name, figures[3])
            for (file, _, name), figures in pstats.Stats(profile).stats.items()
            if "dasc_ros" in file
        ]
        columns.append([max(spent for name, spent in calls if name == wanted) for wanted in STAGES.values()])
    set_threads(2)
    print_head("Stage", "Mean on 2 threads, ms", "On 1 thread, ms")
    for stage, *spent in zip(STAGES, *columns, strict=True):
        print_row(stage, *(f"{1e3 * each / len(images):.1f}" for each in spent))


def single_photo_classes(caltech: Path, count: int) -> Dataset:
    def load(name: str, path: Path) -> Photo:
        image = read_image(path)
        return Photo(image, (Instance(name, (0, 0, *image.shape[1::-1])),))

    paths = np.random.default_rng(0).permutation(sorted(caltech.glob("*/*.jpg")))[:count]
    samples = [
        Sample(str(path), (f"photo {at}",), partial(load, f"photo {at}", path))
        for at, path in enumerate(paths)
    ]
    return Dataset(tuple(each.labels[0] for each in samples), samples)


def time_training(data: Path) -> None:
    """Also saves the models that the frames are timed with."""
    set_threads(2)
    split = data / "groceries" / "train"
    dataset = read_dataset(split)
    many = add_classes(trained("groceries", dataset), single_photo_classes(data / "caltech101", 216))
    many.save(MODELS / "groceries_240.dasc")
    print_head("Training on `groceries`", "Seconds")
    print_row("The tuned matcher indexes 480 photos", seconds(partial(TunedMatcher, dataset)))
    for step in (4, 2, 1):
        part = replace(dataset, samples=dataset.samples[::step])
        print_row(f"`train`, {len(part.samples)} photos", f"{seconds(partial(train, part)):.1f}")
    earlier, late = without_four_classes(dataset)
    added = np.mean([seconds(partial(add_classes, earlier, each)) for each in late])
    print_row("`add_classes`, 1 class to 20", f"{added:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        cost = dasc("train", split, "-o", Path(folder) / "model.dasc")
    print_row(f"`dasc train`, 480 photos, at a peak of {cost[1]:.0f} MB", f"{cost[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", action="store_true", help="leave out training, after an earlier run")
    options = parser.parse_args()
    if not options.frames:
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            apart.submit(time_training, options.data).result()
    set_threads(2)
    recognizer, many = (Recognizer.load(MODELS / f"{name}.dasc") for name in ("groceries", "groceries_240"))
    images = [read_image(path) for path in sorted((options.data / "groceries/test/images").iterdir())]
    matcher = TunedMatcher(read_dataset(options.data / "groceries/train"))
    contenders = {
        "24 classes": recognizer.recognize,
        "240 classes": many.recognize,
        "Tuned matcher": matcher.detect,
    }
    compare_frames(contenders, images)
    print_stages(recognizer, images[::4])


if __name__ == "__main__":
    main()
