"""A frame's result as one line of JSON, alike for `dasc recognize` and the node's `~/detect`."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from dasc_ros.detection.tracking import Track
from dasc_ros.io.messages import NANOSECONDS
from dasc_ros.records import Array, Detection, Result

_PIXEL_DIGITS, _POSE_DIGITS = 1, 7


def json_line(
    source: str,
    stamp: int | None,
    result: Result,
    tracks: Sequence[Track] | None = None,
    *,
    broken: bool = False,
) -> str:
    """`stamp` is in nanoseconds. The line has no line break."""
    line = {
        "source": source,
        "stamp": None if stamp is None else stamp / NANOSECONDS,
        "label": result.label,
        "detections": [_named_box(each) | _geometry(each) for each in result.detections],
    }
    if tracks is not None:
        line["tracks"] = [_named_box(track) | {"id": track.id} for track in tracks]
    if broken:
        line["broken"] = True
    return json.dumps(line, ensure_ascii=False, default=float)


def _named_box(detection: Detection) -> dict[str, Any]:
    return {"label": detection.label, "score": detection.score, "box": detection.box}


def _geometry(detection: Detection) -> dict[str, Any]:
    box = detection.box3d
    return {
        "outline": _rounded(detection.outline, _PIXEL_DIGITS),
        "pose": _rounded(detection.pose),
        "box3d": box and {"pose": _rounded(box.pose), "size": _rounded(box.size)},
    }


def _rounded(values: Array | None, digits: int = _POSE_DIGITS) -> Any:
    return None if values is None else np.round(values.astype(np.float64), digits).tolist()
