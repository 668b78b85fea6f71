"""The values that pass between the stages, and out to users."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2 in pixels

NO_LABEL = 65535
NO_CLUSTER = -1

_Item = TypeVar("_Item")


def is_array(value: Array, dtype: type, *shape: int) -> bool:
    """Whether `value` has exactly this type and shape, and only finite numbers."""
    return (
        value.dtype == dtype
        and value.shape == shape
        and (value.dtype.kind != "f" or bool(np.isfinite(value).all()))
    )


@dataclass(frozen=True, eq=False)
class Sighting:
    """What ties a detection to its class's taught views. The last six arrays have a row for each match."""

    view: int  # the one that fits best
    to_image: Array  # (2, 3): the affine map from that view's own units to the input's pixels
    features: (
        Array  # the frame's feature, as a row of `Features`; in rising order, each one's best match first
    )
    stored: Array  # the taught feature, as a row of the class's index
    views: Array  # the view that it lies on, which may be any of the class's
    points: Array  # (matches, 2): where it lies, in that view's own units
    turns: Array  # complex: the angle and the scale at which the input shows that view there
    weights: Array  # from 0 to 1: how far the match is trusted


@dataclass(frozen=True, eq=False)
class OrientedBox:
    pose: Array  # (4, 4): from the box, whose origin is its middle, to the camera
    size: Array  # (3,): its sides along its own axes, in metres


@dataclass(frozen=True)
class Detection:
    """One object in one frame. `score` estimates the chance that label and box are right.

    `pose` is 4 x 4, from the object to the camera's optical frame, in metres. Its 6 x 6 `covariance` is of
    the origin's x, y and z, and of turns about the camera's x, y and z axes.
    """

    label: str
    score: float
    box: Box
    outline: Array | None = field(default=None, kw_only=True, compare=False, repr=False)  # (N, 2) pixels
    pose: Array | None = field(default=None, kw_only=True, compare=False, repr=False)
    covariance: Array | None = field(default=None, kw_only=True, compare=False, repr=False)
    box3d: OrientedBox | None = field(default=None, kw_only=True, compare=False, repr=False)
    sighting: Sighting | None = field(default=None, kw_only=True, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Features:
    """The labelled features of one frame, one row each."""

    xy: Array  # (N, 2) float32, in the input's pixels
    labels: list[str | None]  # None for background and doubt
    label_numbers: Array  # (N,) uint16: the same as the model's label numbers, or NO_LABEL
    scores: Array  # (N,) float32, 0 to 1
    clusters: Array  # (N,) int32: an index into the detections, or NO_CLUSTER

    def __len__(self) -> int:
        return len(self.xy)


@dataclass(frozen=True, eq=False)
class Result:
    """All that was recognised in one frame. Ranking and detections come best first."""

    label: str | None
    ranking: list[tuple[str, float]]  # the whole image's classes with scores; empty if `label` is None
    features: Features
    detections: list[Detection]

    def above(self, min_score: float) -> Result:
        """Drop the detections that score lower, and release their features."""
        kept = [detection for detection in self.detections if detection.score >= min_score]
        clusters = np.where(self.features.clusters < len(kept), self.features.clusters, np.int32(NO_CLUSTER))
        return replace(self, features=replace(self.features, clusters=clusters), detections=kept)

    def only(self, classes: Collection[str]) -> Result:
        """As if the other classes were background."""
        kept = [index for index, detection in enumerate(self.detections) if detection.label in classes]
        renumbered = np.full(len(self.detections) + 1, NO_CLUSTER, np.int32)  # NO_CLUSTER picks the last
        renumbered[kept] = range(len(kept))
        labels = [label if label in classes else None for label in self.features.labels]
        numbers = self.features.label_numbers.copy()
        numbers[[label is None for label in labels]] = NO_LABEL
        clusters = renumbered[self.features.clusters]
        features = replace(self.features, labels=labels, label_numbers=numbers, clusters=clusters)
        ranking = [(name, score) for name, score in self.ranking if name in classes]
        detections = [self.detections[index] for index in kept]
        return Result(self.label if self.label in classes else None, ranking, features, detections)


@dataclass(frozen=True, eq=False)
class Instance:
    """One labelled object in a photo. With neither `box` nor `mask`, its place is unknown."""

    label: str
    box: Box | None = None
    mask: Array | None = None  # bool, the photo's height and width; comes with its `box`
    pose: Array | None = None  # (4, 4), from the object to the camera; comes with a mask and depth


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright BGR uint8 image with its objects. One without objects is background."""

    image: Array
    objects: tuple[Instance, ...] = ()
    ignored: tuple[Instance, ...] = ()  # crowds and difficult objects: neither object nor background
    depth: Array | None = None  # float metres, of the same view at any resolution; NaN or 0 in holes
    camera: Any = None  # an `Intrinsics` or a 3 x 3 matrix


@dataclass(frozen=True)
class Sample:
    """A photo that is not yet in memory. `load` may be called often, and from any thread."""

    source: str
    labels: tuple[str, ...]  # of the photo's objects, in their order
    load: Callable[[], Photo]
    checksum: int = 0  # of its pixels; training fills it in
    has_depth: bool = False  # and a camera
    has_pose: bool = False  # of its one object


@dataclass(frozen=True)
class Dataset:
    """Labelled photos. The order of `classes` gives the label numbers."""

    classes: tuple[str, ...]
    samples: Sequence[Sample]
    layout: str = ""  # what was read, in words
    notes: tuple[str, ...] = ()  # what else the user should know of it


@dataclass(frozen=True)
class ClassReport:
    """What training found out about one class."""

    name: str
    views: int
    features: int
    recall: float | None  # on views held out of the dictionaries; None if there were too few
    warnings: tuple[str, ...] = ()


class Progress(Protocol):
    """Wraps the steps of a long stage, so that a front end can draw a bar."""

    def __call__(self, steps: Iterable[_Item], title: str, total: int) -> Iterable[_Item]: ...


def silent(steps: Iterable[_Item], title: str, total: int) -> Iterable[_Item]:
    """The `Progress` that shows nothing."""
    return steps
