"""Writes YOLO labels, which every labelling tool opens."""

from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy.spatial.distance import cdist

from dasc_ros.records import Array, Instance

_TOLERANCE = 0.004  # of an outline's extent: few enough vertices to drag by hand


def write_names(folder: Path, classes: Iterable[str]) -> None:
    content = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
    (folder / "data.yaml").write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), "utf-8")


def yolo_lines(objects: Iterable[Instance], classes: Sequence[str], width: int, height: int) -> str:
    """A polygon for each object with a mask, and a box for each other."""
    lines = []
    for each in objects:
        polygon = _polygon(each.mask) if each.mask is not None else None
        if polygon is None:
            assert each.box
            first, last = np.clip(np.reshape(each.box, (2, 2)) / (width, height), 0, 1)
            points = np.array([(first + last) / 2, last - first])
        else:
            points = polygon / (width, height)
        values = " ".join(f"{value:.6f}" for value in points.ravel())
        lines.append(f"{classes.index(each.label)} {values}\n")
    return "".join(lines)


def _polygon(mask: Array) -> Array | None:
    """Through the centres of the outermost pixels. None for a mask that is too thin to have one."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    sizes = [float(np.ptp(each, axis=0).max()) for each in contours]
    parts = [
        cv2.approxPolyDP(each, _TOLERANCE * size, True)[:, 0]
        for each, size in zip(contours, sizes, strict=True)
    ]
    parts = [points + 0.5 for points in parts if len(points) >= 3]
    return reduce(_bridged, parts) if parts else None


def _bridged(first: Array, second: Array) -> Array:
    """An object has one polygon, so its parts are joined by a line where they are nearest."""
    gaps = cdist(first, second)
    leave, enter = np.unravel_index(gaps.argmin(), gaps.shape)
    return np.concatenate([first[: leave + 1], second[enter:], second[: enter + 1], first[leave:]])
