"""A frame's result as one line of JSON, alike for `dasc recognize` and the node's `~/detect`."""

import json
from collections.abc import Sequence
from typing import Any

from dasc_ros.io.messages import NANOSECONDS
from dasc_ros.records import Detection, Result


def json_line(
    source: str,
    stamp: int | None,
    result: Result,
    tracks: Sequence[Detection] | None = None,
    *,
    broken: bool = False,
) -> str:
    """`stamp` is in nanoseconds. The line has no line break."""
    line = {
        "source": source,
        "stamp": None if stamp is None else stamp / NANOSECONDS,
        "label": result.label,
        "detections": [_entry(detection) for detection in result.detections],
    }
    if tracks is not None:
        line["tracks"] = [_entry(track) for track in tracks]
    if broken:
        line["broken"] = True
    return json.dumps(line, ensure_ascii=False, default=float)


def _entry(detection: Detection) -> dict[str, Any]:
    entry: dict[str, Any] = {"label": detection.label, "score": detection.score, "box": detection.box}
    if hasattr(detection, "id"):
        entry["id"] = detection.id
    return entry
