"""All that training learned."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dasc_ros.classification import Classifier
from dasc_ros.detection.detector import DetectedClass
from dasc_ros.detection.index import FeatureIndex
from dasc_ros.detection.patches.knowledge import ClassPatches, SharedPatches
from dasc_ros.detection.views import Views
from dasc_ros.detection.weights import Weights
from dasc_ros.errors import ModelError
from dasc_ros.features.patches.describer import PatchDescriber
from dasc_ros.features.sift.extraction import Whitening
from dasc_ros.geometry.reliefs import Reliefs
from dasc_ros.learning.background import Background
from dasc_ros.learning.dictionaries import NOT_LEARNED, Dictionary
from dasc_ros.learning.patches.examples import Memory
from dasc_ros.learning.photo_log import Entry, PhotoLog
from dasc_ros.limits import MAX_CLASSES
from dasc_ros.model.archive import read_archive, write_archive
from dasc_ros.model.checks import check_model
from dasc_ros.pose.shape import Shape
from dasc_ros.records import NO_LABEL, Array, ClassReport
from dasc_ros.settings import Settings


@dataclass(frozen=True, eq=False)
class TaughtClass:
    number: int  # its label on the features topic, kept for life
    report: ClassReport
    dictionary: Dictionary
    views: Views | None = None  # if the model detects
    index: FeatureIndex | None = None  # SIFT's features on those views
    offset: float = 0.0  # added to the log-odds of its detections
    shape: Shape | None = None  # its 3D model
    patches: ClassPatches | None = None  # if the model detects with patches
    memory: Memory | None = None  # some of the examples that those were learned from

    @property
    def name(self) -> str:
        return self.report.name

    def for_detector(self) -> DetectedClass:
        assert self.views is not None and self.index is not None
        return DetectedClass(self.views, self.index, 0.0 if self.patches else self.offset)


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    whitening: Whitening | None
    taught: tuple[TaughtClass, ...] = ()
    background: Background | None = None  # if the model detects
    weights: Weights = field(default_factory=Weights)
    classifier: Classifier | None = None
    photos: PhotoLog | None = None
    revision: int = 0  # 1 when trained, and one more with each change
    next_number: int = 0  # a removed class's number is not given out again
    describer: PatchDescriber | None = None  # if it uses patches
    patches: SharedPatches | None = None  # if it detects with them
    memory: Memory | None = None  # of the background's patches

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
    def by_name(self) -> dict[str, TaughtClass]:
        return {each.name: each for each in self.taught}

    @property
    def shapes(self) -> dict[str, Shape]:
        """Of the classes that have a 3D model, and so get poses."""
        return {each.name: each.shape for each in self.taught if each.shape}

    @property
    def reliefs(self) -> dict[str, Reliefs]:
        return {each.name: each.views.reliefs for each in self.taught if each.views and each.views.reliefs}

    @property
    def dictionaries(self) -> dict[str, Dictionary]:
        """Of the classes that have learned something."""
        return {each.name: each.dictionary for each in self.taught if each.dictionary is not NOT_LEARNED}

    @property
    def atoms(self) -> list[Array]:
        """The parts of the global dictionary (Eq. 11): the classes', and then the background's."""
        own = [each.dictionary.atoms for each in self.taught]
        return own if self.background is None else [*own, self.background.atoms]

    @property
    def dictionary_keys(self) -> list[int]:
        """For each of `atoms`, a number that its photos decide. None unless the model detects."""
        keys = [each.views.key for each in self.taught if each.views is not None]
        return keys and [*keys, 0]

    @property
    def log(self) -> list[Entry]:
        """The photos that it has learned from, as far as they are known: format 1 kept no record."""
        return [] if self.photos is None else self.photos.entries(self._numbers)

    @property
    def _numbers(self) -> dict[str, int]:
        return {each.name: each.number for each in self.taught}

    def with_log(self, entries: Collection[Entry]) -> Model:
        return replace(self, photos=PhotoLog.of(entries, self._numbers))

    def with_places_for(self, names: Sequence[str]) -> Model:
        """Each new name becomes an empty class, with the next number."""
        known = set(self.classes)
        unknown = [name for name in names if name not in known]
        new = [_empty_class(number, name) for number, name in enumerate(unknown, self.next_number)]
        next_number = self.next_number + len(new)
        if len(self.taught) + len(new) > MAX_CLASSES or next_number > NO_LABEL:
            raise ModelError(f"a model holds {MAX_CLASSES:,} classes at most, and {NO_LABEL:,} in its life")
        return replace(self, taught=(*self.taught, *new), next_number=next_number)

    def with_empty_classes(self, names: Collection[str]) -> Model:
        """Those of its classes keep their number and place, and forget all else."""
        emptied = [_empty_class(each.number, each.name) for each in self.taught if each.name in names]
        return self.with_classes(emptied).with_log([each for each in self.log if each.label not in names])

    def with_classes(self, changed: Sequence[TaughtClass]) -> Model:
        """Each takes the place of the class of its name."""
        taught = self.by_name | {each.name: each for each in changed}
        return replace(self, taught=tuple(taught.values()))

    def without_views(self) -> Model:
        """All but what the detector has copied, which takes most of the memory. It cannot be saved."""
        taught = tuple(replace(each, views=None, index=None, memory=None) for each in self.taught)
        return replace(self, taught=taught, background=None, memory=None)

    def save(self, path: str | Path) -> None:
        """Replace `path` atomically: if this fails, the old file is intact."""
        write_archive(Path(path), self)

    @classmethod
    def load(cls, path: str | Path) -> Model:
        model = read_archive(Path(path), cls)
        try:
            check_model(model)
        except ModelError as error:
            raise ModelError(f"{path} is damaged: {error}") from error
        return model


def _empty_class(number: int, name: str) -> TaughtClass:
    return TaughtClass(number, ClassReport(name, 0, 0, None), NOT_LEARNED)
