"""Detection accuracy on the test splits, beside the keypoint matchers."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import print_head, print_row
from benchmarks.matchers import DefaultMatcher, TunedMatcher
from benchmarks.scoring import THRESHOLD, Answer, answers_of, boxes_alone, figures, matches, trained
from dasc_ros import Model
from dasc_ros.editing import add_classes
from dasc_ros.evaluation.pairing import Match
from dasc_ros.evaluation.truth import NO_OBJECTS
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.files import entries
from dasc_ros.io.images import read_image
from dasc_ros.records import Dataset, Instance, Photo, Result, Sample
from tools.rendering import products, write_class_folders

Judged = list[tuple[Match, Result]]

SETS = {"groceries": "train", "tabletop": "train", "ycb": "views"}  # with the split to train on
COLUMNS = ("AP50", "Precision", "Recall", "Feature precision", "Feature recall", "False a frame")


def _changed(dataset: Dataset, classes: tuple[str, ...], outlines: bool = True) -> Dataset:
    """The photos that show `classes`, with the labels of those alone."""

    def load(sample: Sample) -> Photo:
        photo = sample.load()
        kept = (
            each if outlines else replace(each, mask=None) for each in photo.objects if each.label in classes
        )
        return Photo(photo.image, tuple(kept))

    samples = [
        Sample(each.source, labels, partial(load, each))
        for each in dataset.samples
        if (labels := tuple(label for label in each.labels if label in classes))
    ]
    return Dataset(classes, samples)


def without_four_classes(
    dataset: Dataset, name: str = "groceries_20", **changes: object
) -> tuple[Model, list[Dataset]]:
    """A model without every sixth class, and the photos of each of those."""
    late = dataset.classes[5::6]
    early = _changed(dataset, tuple(each for each in dataset.classes if each not in late))
    return trained(name, early, **changes), [_changed(dataset, (each,)) for each in late]


def with_cartons(model: Model) -> Model:
    with TemporaryDirectory() as folder:
        return add_classes(model, write_class_folders(Path(folder), products(200), views=4, backgrounds=0))


def with_photos(model: Model, caltech: Path) -> Model:
    """200 more classes, each of four real photos of one kind of thing."""

    def load(name: str, path: Path) -> Photo:
        image = read_image(path)
        return Photo(image, (Instance(name, (0, 0, *image.shape[1::-1])),))

    samples = []
    for folder in entries(caltech)[:100]:
        for at, path in enumerate(entries(folder)[:8]):
            name = f"{folder.name} {at % 2}"
            samples.append(Sample(str(path), (name,), partial(load, name, path)))
    return add_classes(model, Dataset(tuple(dict.fromkeys(each.labels[0] for each in samples)), samples))


def report(title: str, answer: Answer, test: Path, empty: Path) -> Judged:
    judged = list(matches(answer, test))
    found, false = figures(judged), figures(matches(answer, empty, NO_OBJECTS))["false_per_frame"]
    rates = (found.get(key, 0) for key in ("precision", "recall", "feature_precision", "feature_recall"))
    print_row(
        title, f"{found['ap50']:.1f}", *(f"{rate:.2f}" if rate else "" for rate in rates), f"{false:.2f}"
    )
    return judged


def print_calibration(runs: dict[str, Judged]) -> None:
    print_head("Score", *(f"Right in `{name}`" for name in runs))
    scored = [
        np.array([(each.score, found >= 0) for one, _ in run for each, found in one.above(0)])
        for run in runs.values()
    ]
    for low, high in pairwise((0.1, 0.3, 0.5, 0.7, 0.9, 1.0)):
        hits = (rows[(rows[:, 0] > low) & (rows[:, 0] <= high), 1] for rows in scored)
        print_row(f"{low} to {high}", *(f"{each.sum():.0f} of {len(each)}" for each in hits))


def print_sizes(judged: Judged) -> None:
    objects = []
    for one, _ in judged:
        hit = {index for _, index in one.above(THRESHOLD)}
        objects += [
            (np.sqrt(np.prod(np.subtract(each.box[2:], each.box[:2]))), at in hit)
            for at, each in enumerate(one.objects)
        ]
    sizes, hits = np.transpose(objects)
    print_head("Root of the box's area, pixels", "Objects", "Recall")
    for low, high in pairwise((0, 40, 60, 80, 120, 200, 640)):
        own = (sizes >= low) & (sizes < high)
        print_row(f"{low} to {high}", own.sum(), f"{hits[own].mean():.2f}")


def in_two_lots(dataset: Dataset) -> Model:
    """Every fourth photo is added to a model of the others."""
    first = [each for at, each in enumerate(dataset.samples) if at % 4]
    earlier = trained("groceries_15", replace(dataset, samples=first))
    return add_classes(earlier, replace(dataset, samples=dataset.samples[::4]))


def groceries_otherwise(data: Path) -> Iterator[tuple[str, Model]]:
    dataset = read_dataset(data / "groceries/train")
    yield "From boxes alone", trained("groceries_boxes", _changed(dataset, dataset.classes, outlines=False))
    yield "15 photos a class, and 5 added", in_two_lots(dataset)
    earlier, late = without_four_classes(dataset)
    yield "20 classes, and 4 added", reduce(add_classes, late, earlier)
    yield "With 200 rendered cartons added", with_cartons(trained("groceries", dataset))
    yield (
        "With 200 classes of real photos added",
        with_photos(trained("groceries", dataset), data / "caltech101"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-rivals", action="store_true", help="leave out the matchers, which take longest")
    options, runs = parser.parse_args(), {}
    for name, split in SETS.items():
        dataset = read_dataset(options.data / name / split)
        row = partial(report, test=options.data / name / "test", empty=options.data / "no_objects")
        print_head(f"`{name}`", *COLUMNS)
        runs[name] = row("dasc_ros", answers_of(trained(name, dataset)))
        for title, model in groceries_otherwise(options.data) if name == "groceries" else ():
            row(title, answers_of(model))
        if not options.no_rivals:
            row("Tuned matcher", boxes_alone(TunedMatcher(dataset).detect))
            row("Default matcher", boxes_alone(DefaultMatcher(dataset).detect))
    print_calibration(runs)
    print_sizes(runs["groceries"])


if __name__ == "__main__":
    main()
