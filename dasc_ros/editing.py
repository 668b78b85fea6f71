"""Changes a model's classes without its old images. The other classes keep their label numbers."""

from dataclasses import replace
from pathlib import Path

from dasc_ros.errors import ModelError
from dasc_ros.model import Model
from dasc_ros.records import Dataset, Progress, silent
from dasc_ros.training import as_dataset, learn_classes


def add_classes(model: Model, data: str | Path | Dataset, progress: Progress = silent) -> Model:
    """A class whose name the model already has is taught anew, from `data` alone."""
    _require_editable(model)
    return learn_classes(model, as_dataset(data, progress), progress)


def remove_class(model: Model, name: str) -> Model:
    _require_editable(model)
    if name not in model.classes:
        raise ModelError(f"the model has no class {name!r}; it has {', '.join(map(repr, model.classes))}")
    if len(model.classes) == 1:
        raise ModelError(f"{name!r} is the model's only class, and a model needs one")
    kept = tuple(each for each in model.taught if each.name != name)
    return replace(model, taught=kept, revision=model.revision + 1)


def _require_editable(model: Model) -> None:
    if model.classifier is not None:
        raise ModelError("this model's SVM learned from all classes' images at once: train it again instead")
