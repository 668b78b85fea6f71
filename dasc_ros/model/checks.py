"""What a model from a file must satisfy. Kernels check no bounds, so nothing reaches them unchecked."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from dasc_ros.errors import ModelError
from dasc_ros.features.front_end import main_width
from dasc_ros.features.sift.descriptors import SIFT_SIZE
from dasc_ros.limits import MAX_CLASSES
from dasc_ros.records import NO_LABEL, is_array

if TYPE_CHECKING:
    from dasc_ros.model import Model, TaughtClass
    from dasc_ros.settings import Settings


def check_model(model: Model) -> None:
    settings, count, numbers = model.settings, len(model.taught), model.label_numbers
    if not 0 < count == len(set(model.classes)) == len(set(numbers)) <= MAX_CLASSES:
        raise ModelError("its classes are missing, repeated or too many")
    if not (0 <= min(numbers) <= max(numbers) < model.next_number <= NO_LABEL):
        raise ModelError("its label numbers are out of range")
    if not 0 < model.revision < 2**31:
        raise ModelError("its revision is out of range")
    if not (model.weights.is_sound() and all(abs(each.offset) < 100 for each in model.taught)):
        raise ModelError("its calibration is out of range")
    if model.photos is not None and not model.photos.is_sound():
        raise ModelError("its list of photos is malformed")
    if not _whitening_fits(model):
        raise ModelError("its whitening does not fit its settings")
    if not (_background_fits(model) and all(_class_fits(each, settings) for each in model.taught)):
        raise ModelError("its dictionaries do not fit its settings")
    if not all(shape.is_sound() for shape in model.shapes.values()):
        raise ModelError("one of its 3D models has the wrong form")
    if not _patches_fit(model):
        raise ModelError("its network or its patches do not fit its settings")
    if (model.classifier is not None) != (settings.classifier == "svm"):
        raise ModelError("its classifier does not fit its settings")
    if model.classifier is not None:
        model.classifier.check(count, main_width(settings), settings)


def _whitening_fits(model: Model) -> bool:
    size, whitening = model.settings.whitened_size, model.whitening
    if whitening is None:
        return not size
    return bool(
        is_array(whitening.mean, np.float32, SIFT_SIZE)
        and is_array(whitening.projection, np.float32, SIFT_SIZE, size or -1)
        and max(abs(whitening.mean).max(), abs(whitening.projection).max()) < 1e6
    )


def _patches_fit(model: Model) -> bool:
    settings, shared = model.settings, model.patches
    if (model.describer is not None) != settings.patches or (model.describer and not model.describer.fits()):
        return False
    if shared is None:
        return not (settings.patches and settings.detect) and not any(each.patches for each in model.taught)
    return (
        settings.patches
        and settings.detect
        and shared.fits()
        and all(each.patches and each.patches.fits(shared.gallery) for each in model.taught)
        and all(
            memory and memory.fits() for memory in (model.memory, *(each.memory for each in model.taught))
        )
    )


def _background_fits(model: Model) -> bool:
    if model.background is None:
        return not model.settings.detect
    return model.settings.detect and model.background.fits(main_width(model.settings))


def _class_fits(taught: TaughtClass, settings: Settings) -> bool:
    width = main_width(settings)
    if not (taught.dictionary.fits(width, settings) and 0 <= taught.report.views < 2**31):
        return False
    if taught.views is None or taught.index is None:
        return taught.views is None and taught.index is None and not settings.detect
    return (
        settings.detect
        and taught.views.is_sound()
        and taught.index.fits(len(taught.dictionary.atoms), width)
        and taught.index.fits_views(len(taught.views))
    )
