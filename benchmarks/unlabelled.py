"""Learning from cluttered photos whose labels are withheld: how good the outlines are, and the model.

python -m benchmarks.unlabelled DATA_FOLDER [--preset deep] [--labelled 0 2] [--sets groceries]
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.extent import ap50, dataset_of
from dasc_ros import Settings
from dasc_ros.geometry.boxes import mask_box, overlaps
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.clutter import dead_leaves
from dasc_ros.learning.segmentation import find_extents
from dasc_ros.learning.segmentation.staged import spread
from dasc_ros.records import Dataset, Instance, Photo
from tools import rendering

_WINDOW = (320, 240)  # of a tabletop frame: it shows the object anywhere in it, beside a few others
_FEWEST_PHOTOS = 8


def groceries(data: Path) -> dict[str, list[Photo]]:
    """Each photo under the class of its largest object."""
    classes: dict[str, list[Photo]] = {}
    for photo in (sample.load() for sample in read_dataset(data / "groceries/train").samples):
        largest = max(photo.objects, key=lambda each: np.count_nonzero(each.mask))
        classes.setdefault(largest.label, []).append(photo)
    return dict(sorted(classes.items()))


def tabletop(data: Path) -> dict[str, list[Photo]]:
    """A frame shows ten classes, so each object gets a window of its own. Every second class is used."""
    random, classes = np.random.default_rng(0), {}
    for photo in (sample.load() for sample in read_dataset(data / "tabletop/train").samples):
        for item in {each.label: each for each in photo.objects}.values():
            start, end = np.reshape(item.box, (2, 2))
            size = np.clip(end - start + 20, _WINDOW, photo.image.shape[1::-1])
            start = start - random.random(2) * (size - (end - start))
            left, top = np.clip(start, 0, photo.image.shape[1::-1] - size).astype(int)
            window = np.s_[top : top + int(size[1]), left : left + int(size[0])]
            inside = Instance(item.label, mask_box(item.mask[window]), item.mask[window])
            classes.setdefault(item.label, []).append(Photo(photo.image[window].copy(), (inside,)))
    return dict([each for each in sorted(classes.items()) if len(each[1]) >= _FEWEST_PHOTOS][::2])


def cartons(_: Path) -> dict[str, list[Photo]]:
    """Rendered in generated clutter, which is far denser than any in the photos."""
    random = np.random.default_rng(0)

    def photo_of(product: rendering.Product) -> Photo:
        turn, yaw = random.uniform(-1, 1, 2) * (180, 35)
        at, distance = tuple(random.uniform(0.2, 0.8, 2)), random.uniform(0.6, 1.1)
        scene = rendering.render(
            [rendering.Placement(product, at, distance, turn, yaw)], dead_leaves(random, 480, 360)
        )
        return Photo(scene.image, scene.objects)

    return {each.name: [photo_of(each) for _ in range(_FEWEST_PHOTOS)] for each in rendering.products(8)}


SETS = {"groceries": groceries, "tabletop": tabletop, "cartons": cartons}


def withheld(classes: dict[str, list[Photo]], labelled: int) -> Dataset:
    """All but `labelled` evenly spread photos of each class keep only its name."""
    photos = []
    for name, own in classes.items():
        kept = spread(len(own), labelled)
        photos += [
            each if at in kept else Photo(each.image, (Instance(name),)) for at, each in enumerate(own)
        ]
    return dataset_of(photos)


def _fits(found: Photo, truth: Photo) -> Iterator[float]:
    for each in found.objects:
        yield overlaps(each.box, [true.box for true in truth.objects if true.label == each.label]).max()


def _describe_outlines(dataset: Dataset, truth: Sequence[Photo]) -> str:
    start = time.process_time()
    extents = find_extents(dataset)
    seconds = time.process_time() - start
    guessed = {each.source for each in dataset.samples if each.load().objects[0].box is None}
    kept = [each for each in extents.dataset.samples if each.source in guessed]
    fits = np.array([fit for each in kept for fit in _fits(each.load(), truth[int(each.source)])])
    return (
        f"{len(kept) / len(guessed):.0%} of the photos kept, with {len(fits)} outlines; their boxes' IoU is "
        f"{fits.mean():.2f}, and over 0.5 for {np.mean(fits > 0.5):.0%}; {seconds:.0f} s of CPU time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="objects")
    parser.add_argument("--labelled", type=int, nargs="+", default=[0, 2], help="photos of each class")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options = parser.parse_args()
    for name in options.sets:
        classes = SETS[name](options.data)
        truth = [photo for own in classes.values() for photo in own]
        for labelled in options.labelled:
            dataset = withheld(classes, labelled)
            print(f"{name}, {labelled} labelled: {_describe_outlines(dataset, truth)}", flush=True)
            if name == "groceries":
                test = read_dataset(options.data / "groceries/test")
                print(f"  AP50 {ap50(dataset, test, Settings.preset(options.preset)):.1f}", flush=True)


if __name__ == "__main__":
    main()
