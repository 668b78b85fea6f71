"""The commands that make, change and show a model."""

from argparse import Namespace
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import fields
from pathlib import Path

import dasc_ros
from dasc_ros.cli.configuration import as_yaml, chosen_settings
from dasc_ros.cli.destinations import FOLDER, MODEL, check_outputs
from dasc_ros.cli.terminal import counted, print_table, progress, say
from dasc_ros.io.datasets import read_dataset
from dasc_ros.model import Model
from dasc_ros.records import Dataset
from dasc_ros.settings import PRESETS, Settings


def train(options: Namespace) -> None:
    settings = chosen_settings(options)
    check_outputs([*options.data, options.config], (options.output, MODEL), (options.outlines, FOLDER))
    model = dasc_ros.train(_read_data(options), settings, progress, outlines=options.outlines)
    with _turn_to_edit(options.output):
        model.save(options.output)
    print_classes(model, model.classes)
    _say_written(model, options.output)


def add(options: Namespace) -> None:
    from dasc_ros.editing import add_classes

    output = options.output or options.model
    Model.load(options.model)  # a wrong file is refused before the data is read
    check_outputs(options.data, (output, MODEL), (options.outlines, FOLDER))
    dataset = _read_data(options)
    with _turn_to_edit(output):
        before = Model.load(options.model)
        model = add_classes(before, dataset, progress, replace=options.replace, outlines=options.outlines)
        model.save(output)
    print_changes(before, model, dataset.classes, options.replace)
    _say_written(model, output)


def remove(options: Namespace) -> None:
    from dasc_ros.editing import remove_class

    output = options.output or options.model
    Model.load(options.model)  # a wrong file is refused before a lock is left beside it
    check_outputs([], (output, MODEL))
    with _turn_to_edit(output):
        model = remove_class(Model.load(options.model), options.name)
        model.save(output)
    say(f"Removed {options.name}")
    _say_written(model, output)


def inspect(options: Namespace) -> None:
    model = Model.load(options.model)
    say(f"{options.model}: {_describe(model, options.model)}")
    print()
    print_classes(model, model.classes)
    preset = min(PRESETS, key=lambda name: len(_differences(model.settings, name)))
    changes = [as_yaml(model.settings, name) for name in _differences(model.settings, preset)]
    print(f"\nSettings: the {preset} preset{', with' if changes else ''}", *changes, sep="\n  ")


def print_changes(before: Model | None, after: Model, names: Collection[str], replaced: bool) -> None:
    """What teaching did to these classes, and what it found out about them."""
    from dasc_ros.editing import changes_between

    for change in changes_between(before, after):
        if change.name not in names:
            continue
        views, gained = counted(change.views_after, "view"), change.views_after - change.views_before
        if not change.views_before:
            say(f"Added the class {change.name}, with {views}")
        elif replaced:
            say(f"Replaced {change.name}: it had {counted(change.views_before, 'view')}, and now has {views}")
        elif change.forgotten_photos:
            photos = counted(change.forgotten_photos, "photo")
            say(f"Corrected {change.name} by the new labels of {photos}: it now has {views}")
        elif gained:
            say(f"Added {counted(gained, 'view')} to {change.name}: it now has {change.views_after}")
        else:
            say(f"Added nothing to {change.name}: it has these views already")
    print_classes(after, names)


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
    if model.settings.detect:  # held-out photos are far more like the learned ones than a robot's frames
        table = [row[:-1] for row in table]
    if sizes := {name: shape.size for name, shape in model.shapes.items() if name in names}:
        table[0].append("Size, mm")
        for row in table[1:]:
            row.append(" x ".join(f"{1000 * side:.0f}" for side in sizes.get(row[0], ())) or "-")
    print_table(table)
    for report in reports:
        for warning in report.warnings:
            say(f"Warning: {report.name}: {warning}")


def _read_data(options: Namespace) -> Dataset:
    """Says what it took the data for, so that a mistake shows before the long work."""
    dataset = read_dataset(options.data, progress, options.topic, options.mesh_unit)
    objects = [len(sample.labels) for sample in dataset.samples]
    say(f"Read {dataset.layout}")
    say(
        f"{counted(len(objects), 'photo')}: {counted(sum(objects), 'object')} of "
        f"{counted(len(dataset.classes), 'class')}, and {counted(objects.count(0), 'background photo')}"
    )
    for note in dataset.notes:
        say(f"Note: {note}")
    return dataset


def _turn_to_edit(path: Path) -> AbstractContextManager[None]:
    from dasc_ros.editing import locked

    return locked(path, lambda: say(f"Waiting for another command that changes {path}"))


def _say_written(model: Model, path: Path) -> None:
    say(f"Wrote {path}: {_describe(model, path)}")


def _describe(model: Model, path: Path) -> str:
    classes = counted(len(model.classes), "class")
    return f"{classes}, revision {model.revision}, {path.stat().st_size / 1e6:.1f} MB"


def _differences(settings: Settings, preset: str) -> list[str]:
    base = Settings.preset(preset)
    return [
        each.name for each in fields(settings) if getattr(settings, each.name) != getattr(base, each.name)
    ]
