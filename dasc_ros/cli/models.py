"""The commands that make, change and show a model."""

from argparse import Namespace
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path

import dasc_ros
from dasc_ros.cli.configuration import as_yaml, chosen_settings
from dasc_ros.cli.destinations import MODEL, check_outputs
from dasc_ros.cli.terminal import counted, print_table, progress, say
from dasc_ros.io.datasets import read_dataset
from dasc_ros.model import Model
from dasc_ros.records import Dataset
from dasc_ros.settings import PRESETS, Settings


def train(options: Namespace) -> None:
    settings = chosen_settings(options)
    check_outputs([*options.data, options.config], (options.output, MODEL))
    dataset = _read_data(options)
    _save(dasc_ros.train(dataset, settings, progress), options.output, dataset.classes)


def add(options: Namespace) -> None:
    from dasc_ros.editing import add_classes

    model, output = Model.load(options.model), options.output or options.model
    check_outputs(options.data, (output, MODEL))
    dataset = _read_data(options)
    _save(add_classes(model, dataset, progress), output, dataset.classes)


def remove(options: Namespace) -> None:
    from dasc_ros.editing import remove_class

    model, output = Model.load(options.model), options.output or options.model
    check_outputs([], (output, MODEL))
    _save(remove_class(model, options.name), output, ())


def inspect(options: Namespace) -> None:
    model = Model.load(options.model)
    say(f"{options.model}: {_describe(model, options.model)}")
    print()
    print_classes(model, model.classes)
    preset = min(PRESETS, key=lambda name: len(_differences(model.settings, name)))
    changes = [as_yaml(model.settings, name) for name in _differences(model.settings, preset)]
    print(f"\nSettings: the {preset} preset{', with' if changes else ''}", *changes, sep="\n  ")


def print_classes(model: Model, names: Collection[str]) -> None:
    """What training found out about these classes."""
    numbers = dict(zip(model.classes, model.label_numbers, strict=True))
    reports = [report for report in model.reports if report.name in names]
    table = [["Class", "Label", "Views", "Features", "Held-out recall"]]
    for report in reports:
        recall = "-" if report.recall is None else f"{report.recall:.2f}"
        table.append(
            [report.name, str(numbers[report.name]), str(report.views), str(report.features), recall]
        )
    print_table(table)
    for report in reports:
        for warning in report.warnings:
            say(f"Warning: {report.name}: {warning}")


def _read_data(options: Namespace) -> Dataset:
    """Says what it took the data for, so that a mistake shows before the long work."""
    dataset = read_dataset(options.data, progress, options.topic)
    objects = [len(sample.labels) for sample in dataset.samples]
    say(f"Read {dataset.layout}")
    say(
        f"{counted(len(objects), 'photo')}: {counted(sum(objects), 'object')} of "
        f"{counted(len(dataset.classes), 'class')}, and {counted(objects.count(0), 'background photo')}"
    )
    for note in dataset.notes:
        say(f"Note: {note}")
    return dataset


def _save(model: Model, path: Path, taught: Collection[str]) -> None:
    model.save(path)
    if taught:
        print_classes(model, taught)
    say(f"Wrote {path}: {_describe(model, path)}")


def _describe(model: Model, path: Path) -> str:
    classes = counted(len(model.classes), "class")
    return f"{classes}, revision {model.revision}, {path.stat().st_size / 1e6:.1f} MB"


def _differences(settings: Settings, preset: str) -> list[str]:
    base = Settings.preset(preset)
    return [
        each.name for each in fields(settings) if getattr(settings, each.name) != getattr(base, each.name)
    ]
