"""Where recognised frames go: JSON lines, pictures, a video or a bag. Files appear only when complete."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from dasc_ros.io.drawing import annotate
from dasc_ros.io.files import replacing
from dasc_ros.io.frames import Frame
from dasc_ros.io.images import is_image, write_image
from dasc_ros.io.messages import NANOSECONDS
from dasc_ros.io.text import as_utf8
from dasc_ros.io.videos import writing_video
from dasc_ros.records import Array, Detection, Result


@dataclass(frozen=True)
class Seen:
    """A frame with what was recognised in it."""

    index: int
    stamp: int  # nanoseconds; image files count as the frames of a video
    frame: Frame
    image: Array | None  # None for a broken frame
    result: Result
    tracks: Sequence[Detection] | None
    classes: tuple[str, ...]  # the model's

    @cached_property
    def annotated(self) -> Array | None:
        return None if self.image is None else annotate(self.image, self.result, self.tracks, self.classes)


Sink = Callable[[Seen], object]


@contextmanager
def json_lines(path: Path | None) -> Iterator[Sink]:
    """With no path, on standard output."""
    with replacing(path) if path else nullcontext(sys.stdout.buffer) as file:
        yield lambda seen: file.write(as_utf8(_json_line(seen)))
        file.flush()


def _json_line(seen: Seen) -> str:
    line = {
        "source": seen.frame.source,
        "stamp": None if seen.frame.stamp is None else seen.frame.stamp / NANOSECONDS,
        "label": seen.result.label,
        "detections": [asdict(detection) for detection in seen.result.detections],
    }
    if seen.tracks is not None:
        line["tracks"] = [asdict(track) for track in seen.tracks]
    if seen.image is None:
        line["broken"] = True
    return json.dumps(line, ensure_ascii=False, default=float) + "\n"


def pictures(path: Path) -> Sink:
    """`path` is a folder, or an image for a single frame."""

    def write(seen: Seen) -> None:
        name = Path(seen.frame.source).stem[:60] if seen.frame.stamp is None else "frame"
        if seen.annotated is not None:  # the number keeps the order, and tells a/1.jpg from b/1.png
            write_image(path if is_image(path) else path / f"{seen.index:06}_{name}.jpg", seen.annotated)

    return write


@contextmanager
def video(path: Path, rate: float) -> Iterator[Sink]:
    with writing_video(path, rate) as append:
        yield lambda seen: seen.annotated is None or append(seen.annotated)


@contextmanager
def bag(path: Path, numbers: Sequence[int], min_score: float) -> Iterator[Sink]:
    """The frames, and the topics that a node called `dasc` would have published for them."""
    from dasc_ros.io.bags import MESSAGES, writing_bag  # not at the top: most runs need no rosbags

    def write(seen: Seen) -> None:
        header = MESSAGES.header(seen.stamp, seen.frame.frame_id)
        record, result = seen.frame.record, seen.result
        time = record.time if record else seen.stamp
        if seen.index == 0:
            writer.write(
                "/dasc/label_info", time, MESSAGES.label_info(header, seen.classes, numbers, min_score)
            )
        if record:
            writer.write_serialised(*record)
        elif seen.image is not None:
            writer.write("/image", time, MESSAGES.image(header, seen.image))
        if seen.annotated is not None:
            writer.write("/dasc/features", time, MESSAGES.features(header, result.features))
            writer.write("/dasc/detections", time, MESSAGES.detections(header, result.detections))
            writer.write("/dasc/classification", time, MESSAGES.classification(header, result))
            writer.write("/dasc/annotated", time, MESSAGES.image(header, seen.annotated))
            if seen.tracks is not None:
                writer.write("/dasc/tracks", time, MESSAGES.detections(header, seen.tracks))

    with writing_bag(path) as writer:
        yield write
