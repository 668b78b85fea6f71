"""Accuracy on the test splits."""

from collections import defaultdict
from functools import reduce
from pathlib import Path

from benchmarks.commands import print_head, print_row
from benchmarks.detection import COLUMNS, SETS, report, with_cartons, with_photos, without_four_classes
from benchmarks.scoring import answers_of, figures, matches, trained
from dasc_ros import Model
from dasc_ros.editing import add_classes
from dasc_ros.io.datasets import read_dataset
from dasc_ros.records import Dataset


def run(data: Path) -> None:
    print_head("`deep`", *COLUMNS)
    for name, split in SETS.items():
        model = trained(f"deep_{name}", data / name / split, patches=True)
        report(f"`{name}`", answers_of(model), data / name / "test", data / "no_objects")


def run_adding(data: Path) -> None:
    earlier, late = without_four_classes(read_dataset(data / "groceries/train"), "deep_20", patches=True)
    print_head("`groceries`", "AP50")
    print_row("20 classes and 4 added", _groceries_ap50(reduce(add_classes, late, earlier), data))
    whole = trained("deep_groceries", data / "groceries/train", patches=True)
    print_row("With 200 rendered cartons added", _groceries_ap50(with_cartons(whole), data))
    print_row(
        "With 200 classes of real photos added",
        _groceries_ap50(with_photos(whole, data / "caltech101"), data),
    )


def _groceries_ap50(model: Model, data: Path) -> float:
    return figures(matches(answers_of(model), data / "groceries/test"))["ap50"]


def fewer_photos(dataset: Dataset, count: int) -> Dataset:
    """The first photos of each class. In `groceries`, a file's name begins with the class that it is for."""
    by_class = defaultdict(list)
    for sample in dataset.samples:
        by_class[Path(sample.source).name[:2]].append(sample)
    return Dataset(dataset.classes, [sample for own in by_class.values() for sample in own[:count]])


def run_with_fewer_photos(data: Path) -> None:
    dataset = read_dataset(data / "groceries/train")
    print_head("Photos a class", "AP50")
    for count in (1, 5):
        model = trained(f"deep_{count}_photos", fewer_photos(dataset, count), patches=True)
        print_row(count, _groceries_ap50(model, data))
