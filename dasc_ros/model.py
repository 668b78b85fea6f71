"""All that training learned, and what a valid model must satisfy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dasc_ros.classification import Classifier
from dasc_ros.detection.catalogue import NO_VIEW
from dasc_ros.errors import ModelError
from dasc_ros.features.sift.descriptors import SIFT_SIZE
from dasc_ros.features.sift.extraction import Whitening, descriptor_width
from dasc_ros.io.archive import read_archive, write_archive
from dasc_ros.learning.dictionaries import Dictionary
from dasc_ros.limits import MAX_CLASSES
from dasc_ros.records import NO_LABEL, ClassReport, is_array
from dasc_ros.settings import Settings

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class TaughtClass:
    number: int  # its label on the features topic, kept for life
    report: ClassReport
    dictionary: Dictionary
    offset: float = 0.0  # added to the log-odds of its detections

    @property
    def name(self) -> str:
        return self.report.name


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    whitening: Whitening | None
    taught: tuple[TaughtClass, ...] = ()
    background: Dictionary | None = None  # if the model detects
    classifier: Classifier | None = None
    revision: int = 0  # 1 when trained, and one more with each change
    next_number: int = 0  # a removed class's number is not given out again

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.taught)

    @property
    def label_numbers(self) -> tuple[int, ...]:
        return tuple(each.number for each in self.taught)

    @property
    def reports(self) -> tuple[ClassReport, ...]:
        return tuple(each.report for each in self.taught)

    @property
    def dictionaries(self) -> list[Dictionary]:
        """The classes', and then the background's."""
        return list(self.class_dictionaries.values()) + ([self.background] if self.background else [])

    @property
    def class_dictionaries(self) -> dict[str, Dictionary]:
        return {each.name: each.dictionary for each in self.taught}

    def with_dictionaries(self, dictionaries: Mapping[str, Dictionary]) -> Model:
        """A known class keeps its number and place; a new one takes the next."""
        taught, number = {each.name: each for each in self.taught}, self.next_number
        for name, dictionary in dictionaries.items():
            report = ClassReport(name, 0, 0, None)
            taught[name] = TaughtClass(taught[name].number if name in taught else number, report, dictionary)
            number = max(number, taught[name].number + 1)
        if len(taught) > MAX_CLASSES or number > NO_LABEL:
            raise ModelError(f"a model holds {MAX_CLASSES:,} classes at most, and {NO_LABEL:,} in its life")
        return replace(self, taught=tuple(taught.values()), next_number=number)

    def with_reports(self, reports: Sequence[ClassReport], offsets: Mapping[str, float]) -> Model:
        taught = {each.name: each for each in self.taught}
        for report in reports:
            taught[report.name] = replace(
                taught[report.name], report=report, offset=offsets.get(report.name, 0.0)
            )
        return replace(self, taught=tuple(taught.values()))

    def without_catalogues(self) -> Model:
        """All but the stored views, which take most of the memory."""
        taught = (replace(each, dictionary=replace(each.dictionary, catalogue=None)) for each in self.taught)
        background = self.background and replace(self.background, catalogue=None)
        return replace(self, taught=tuple(taught), background=background)

    def save(self, path: str | Path) -> None:
        """Replace `path` atomically: if this fails, the old file is intact."""
        write_archive(Path(path), self, FORMAT_VERSION)

    @classmethod
    def load(cls, path: str | Path) -> Model:
        model = read_archive(Path(path), cls, FORMAT_VERSION)
        try:
            model._check()
        except ModelError as error:
            raise ModelError(f"{path} is damaged: {error}") from error
        return model

    def _check(self) -> None:
        """Kernels check no bounds, so nothing from a file reaches them unchecked."""
        settings, count, width = self.settings, len(self.taught), descriptor_width(self.settings)
        if not 0 < count == len(set(self.classes)) == len(set(self.label_numbers)) <= MAX_CLASSES:
            raise ModelError("its classes are missing, repeated or too many")
        if not (0 <= min(self.label_numbers) <= max(self.label_numbers) < self.next_number <= NO_LABEL):
            raise ModelError("its label numbers are out of range")
        if not (0 < self.revision < 2**31 and all(abs(each.offset) < 100 for each in self.taught)):
            raise ModelError("its revision or calibration is out of range")
        if not self._whitening_fits():
            raise ModelError("its whitening does not fit its settings")
        if (self.background is not None) != settings.detect or not self._dictionaries_fit(width):
            raise ModelError("its dictionaries do not fit its settings")
        if (self.classifier is not None) != (settings.classifier == "svm"):
            raise ModelError("its classifier does not fit its settings")
        if self.classifier is not None:
            self.classifier.check(count, width, settings)

    def _whitening_fits(self) -> bool:
        size, whitening = self.settings.whitened_size, self.whitening
        if whitening is None:
            return not size
        return (
            is_array(whitening.mean, np.float32, SIFT_SIZE)
            and is_array(whitening.projection, np.float32, SIFT_SIZE, size or -1)
            and max(abs(whitening.mean).max(), abs(whitening.projection).max()) < 1e6
        )

    def _dictionaries_fit(self, width: int) -> bool:
        if not all(each.fits(width, self.settings) for each in self.dictionaries):
            return False
        views = [each.catalogue.views for each in self.dictionaries if each.catalogue]
        return all(len(each) and NO_VIEW not in each for each in views[:-1])
