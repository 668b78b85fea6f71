"""Labels as all formats have them: shapes that are drawn on images."""

from __future__ import annotations

import math
import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.geometry.clipping import clip_polygon
from dasc_ros.records import Array, Box, Instance

_FARTHEST = 1e7  # a coordinate beyond it is no pixel of any image
_SUBPIXEL_BITS = 3


@dataclass(frozen=True, eq=False)
class Shape:
    """One labelled object. Without a `box`, its place is unknown; without `outlines`, it fills its box."""

    label: str
    box: Box | None = None
    outlines: tuple[Array, ...] = ()  # each (N, 2)
    ignored: bool = False  # a crowd, or marked difficult: neither finding nor missing it counts
    is_crowd: bool = False  # an ignored region that holds any number of objects

    @classmethod
    def outlined(cls, label: str, outlines: Sequence[Array]) -> Shape:
        points = np.concatenate(outlines)
        (x1, y1), (x2, y2) = points.min(0).tolist(), points.max(0).tolist()
        return cls(label, (x1, y1, x2, y2), tuple(outlines))

    @classmethod
    def masked(cls, label: str, mask: Array) -> Shape:
        """From a bool mask that is not empty."""
        contours, _ = cv2.findContours(
            np.ascontiguousarray(mask, np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        return cls(label, mask_box(mask), tuple(points[:, 0] + 0.5 for points in contours))

    @property
    def corners(self) -> Array:
        assert self.box is not None
        x1, y1, x2, y2 = self.box
        return np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], float)

    @property
    def size(self) -> float:
        """The side of a square with the box's area."""
        x1, y1, x2, y2 = self.box or (0, 0, 0, 0)
        return math.sqrt(abs((x2 - x1) * (y2 - y1)))

    @property
    def is_flat(self) -> bool:
        return self.box is not None and (self.box[0] == self.box[2] or self.box[1] == self.box[3])

    def mapped(self, affine: Array) -> Shape:
        """By a (2, 3) map that keeps boxes upright: a shift, a mirror or quarter turns."""
        corners, *outlines = (
            points @ affine[:, :2].T + affine[:, 2] for points in (self.corners, *self.outlines)
        )
        return replace(self, box=Shape.outlined(self.label, [corners]).box, outlines=tuple(outlines))

    def turned(self, degrees: float) -> Shape:
        """A box that is turned clockwise about its centre, as CVAT states it."""
        if not degrees % 180 or self.is_flat:
            return self
        affine = cv2.getRotationMatrix2D(tuple(self.corners.mean(axis=0)), -degrees, 1)
        outline = np.round(self.corners @ affine[:, :2].T + affine[:, 2], 3)
        return replace(self, box=Shape.outlined(self.label, [outline]).box, outlines=(outline,))

    def within(self, width: int, height: int) -> Shape:
        """With the box of the part that is in the image. That is flat if no part is."""
        if self.box is None:
            return self
        x1, y1, x2, y2 = np.clip(self.box, 0, (width, height, width, height)).tolist()
        if not self.outlines or (x1, y1, x2, y2) == self.box:
            return replace(self, box=(x1, y1, x2, y2))
        parts = [clip_polygon(points, (0, 0, width, height)) for points in self.outlines]
        box = Shape.outlined(self.label, parts).box if any(map(len, parts)) else (0, 0, 0, 0)
        return replace(self, box=box)

    def scaled(self, x: float, y: float) -> Shape:
        box = self.box and (self.box[0] * x, self.box[1] * y, self.box[2] * x, self.box[3] * y)
        return replace(self, box=box, outlines=tuple(points * (x, y) for points in self.outlines))

    def covers(self, xy: Array) -> Array:
        """Which of these (N, 2) points lie on the object."""
        assert self.box is not None
        inside: Any = ((xy >= self.box[:2]) & (xy <= self.box[2:])).all(1)
        if self.outlines:
            outlines = [points.astype(np.float32) for points in self.outlines]
            inside[inside] = [
                any(cv2.pointPolygonTest(points, point, False) >= 0 for points in outlines)
                for point in map(tuple, xy[inside].tolist())
            ]
        return inside

    def instance(self, width: int, height: int) -> Instance:
        """For training, with the outlines filled. The shape has been placed in the image."""
        if not self.outlines:
            return Instance(self.label, self.box)
        mask = _blank(width, height)
        parts = [clip_polygon(points - 0.5, (-2, -2, width + 1, height + 1)) for points in self.outlines]
        for centres in filter(len, parts):
            cv2.fillPoly(
                mask, [np.rint(centres * 2**_SUBPIXEL_BITS).astype(np.int32)], 1, shift=_SUBPIXEL_BITS
            )
        return Instance(self.label, self.box, mask.view(bool))


@dataclass(frozen=True, eq=False)
class Annotation:
    """The shapes on one image."""

    image: Path  # it need not exist: a bag's frames are matched by the stamp in the name
    shapes: tuple[Shape, ...] = ()
    size: tuple[float, float] | None = None  # what the labelling tool took for the image's width and height
    relative: bool = False  # the shapes are in fractions of the image
    source: str = ""  # the label file, or the entry in it

    def placed(self, width: int, height: int) -> list[Shape]:
        """The shapes in pixels of the upright image, which may have been resized since."""
        drawn_width, drawn_height = (1, 1) if self.relative else self.size or (width, height)
        x, y = width / drawn_width, height / drawn_height
        if self.shapes and not self.relative and not math.isclose(x, y, rel_tol=0.02):
            raise DataError(
                f"{self.image} is {width} x {height} when upright, but was labelled as {drawn_width:g} x "
                f"{drawn_height:g}: it was cropped or turned since, or has lost its EXIF rotation"
            )
        shapes = [shape.scaled(x, y).within(width, height) for shape in self.shapes]
        for shape in shapes:
            if shape.is_flat:
                raise DataError(
                    f"{self.image}: the {shape.label!r} lies outside its {width} x {height} pixels"
                )
        return shapes


@dataclass(frozen=True)
class Labels:
    classes: tuple[str, ...]
    annotations: list[Annotation]
    layout: str = ""  # what was read, in words
    notes: tuple[str, ...] = ()  # what else the user should know of them
    class_folders: Mapping[Path, str] = field(default_factory=dict)  # their unlabelled photos show that class

    @classmethod
    def of(cls, annotations: list[Annotation]) -> Labels:
        """For formats that have no list of classes."""
        return cls(tuple(sorted({shape.label for each in annotations for shape in each.shapes})), annotations)


def _blank(width: int, height: int) -> Array:
    """Takes memory only where it is drawn on. With `np.zeros`, each of a phone photo's masks costs 12 MB."""
    pages = mmap.mmap(-1, width * height, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, np.uint8).reshape(height, width)


@contextmanager
def reading(where: object) -> Iterator[None]:
    """Names the place of a fault in a label file, whose values may be missing or of any type."""
    try:
        yield
    except KeyError as error:
        raise DataError(f"{where}: {error} is missing") from error
    except (AttributeError, TypeError, ValueError, OverflowError, DataError) as error:
        raise DataError(f"{where}: {error}") from error


def class_name(value: Any) -> str:
    """A pasted no-break space, or two spaces, must not make a second class that looks like the first."""
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("its name is not text")
    return " ".join(str(value).split())


def coordinates(values: Iterable[Any]) -> list[float]:
    """Numbers from a label file. The `ValueError` says what is wrong; the caller adds where."""
    return [_coordinate(value) for value in values]


def _coordinate(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{value!r:.40} is not a number") from None
    if not abs(number) < _FARTHEST:
        raise ValueError(f"{value!r:.40} is not a coordinate")
    return number


def right_way_round(shape: Shape) -> Shape:
    if shape.box is None or shape.box[2] < shape.box[0] or shape.box[3] < shape.box[1]:
        raise ValueError(f"the {shape.label!r} has a negative width or height")
    return shape


def in_pixels(shape: Shape) -> Shape:
    """Refuses the fractions that belong in YOLO's files."""
    if shape.box and not shape.is_flat and min(shape.box) > -1 and max(shape.box) <= 1:
        raise ValueError(f"the {shape.label!r} is given in fractions of the image, not in pixels")
    return right_way_round(shape)


def declared_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools leave the size out, or write 0."""
    across, down = coordinates([width or 0, height or 0])
    return (across, down) if min(across, down) >= 1 else None
