"""Changes a model without its old images. Classes keep their label numbers."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from dasc_ros.classification.extension import svm_forgetting, svm_of_rows
from dasc_ros.classification.svm import LinearSvm
from dasc_ros.errors import ModelError
from dasc_ros.io.files import accessing
from dasc_ros.learning.photo_log import new_photos
from dasc_ros.model import Model
from dasc_ros.records import Progress, silent
from dasc_ros.training import Data, as_dataset, learn_photos


class ClassChange(NamedTuple):
    """What an edit did to one class."""

    name: str
    views_before: int  # 0 for a new class
    views_after: int
    forgotten_photos: int  # replaced, or learned again with other labels


def add_classes(
    model: Model,
    data: Data,
    progress: Progress = silent,
    *,
    replace: bool = False,
    outlines: str | Path | None = None,
) -> Model:
    """A class that the model already has gains the new views; with `replace`, it starts anew from them.

    If the model knows every photo already, it is returned as it is. `outlines` is as for `train`.
    """
    _require_editable(model)
    dataset = as_dataset(data, progress)
    if replace:
        rows = [row for row, name in enumerate(model.classes) if name in dataset.classes]
        model = _with_svm(model.with_empty_classes(dataset.classes), lambda svm: svm_forgetting(svm, rows))
    photos = new_photos(dataset, model.log, progress)
    return learn_photos(model, photos, progress, outlines) if photos.entries else model


def remove_class(model: Model, name: str) -> Model:
    _require_editable(model)
    if name not in model.classes:
        raise ModelError(f"the model has no class {name!r}; it has {', '.join(map(repr, model.classes))}")
    if len(model.classes) == 1:
        raise ModelError(f"{name!r} is the model's only class, and a model needs one")
    rows = [row for row, other in enumerate(model.classes) if other != name]
    model = _with_svm(model, lambda svm: svm_of_rows(svm, rows))
    model = dataclasses.replace(
        model, taught=tuple(model.taught[row] for row in rows), revision=model.revision + 1
    )
    return model.with_log(model.log)  # which leaves out the class's photos


def changes_between(before: Model | None, after: Model) -> list[ClassChange]:
    """For each class of `after`."""
    views = {report.name: report.views for report in before.reports} if before else {}
    forgotten = [entry.label for entry in set(before.log) - set(after.log)] if before else []
    return [
        ClassChange(report.name, views.get(report.name, 0), report.views, forgotten.count(report.name))
        for report in after.reports
    ]


@contextmanager
def locked(path: str | Path, before_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold it from loading a model to saving it, so that edits take turns and none is lost."""
    model = Path(os.path.realpath(path))
    lock = FileLock(model.with_name(f".{model.name}.lock"))
    with accessing(path, "lock"):
        model.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            before_waiting()
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _with_svm(model: Model, change: Callable[[LinearSvm], LinearSvm]) -> Model:
    if model.classifier is None:
        return model
    classifier = dataclasses.replace(model.classifier, svm=change(model.classifier.svm))
    return dataclasses.replace(model, classifier=classifier)


def _require_editable(model: Model) -> None:
    for branch in model.settings.branches if model.classifier else ():
        if branch.encoder in ("dasc", "category_saliency"):
            raise ModelError(
                f"with the encoder {branch.encoder!r}, this model's SVM reads codes that change with its "
                "classes: train it again instead"
            )
