"""Where recognised frames go: JSON lines, pictures, a video or a bag. Files appear only when complete."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dasc_ros.detection.tracking import Track
from dasc_ros.io.drawing import annotate
from dasc_ros.io.files import replacing
from dasc_ros.io.frames import Frame
from dasc_ros.io.images import fitted_to_format, write_image
from dasc_ros.io.json_lines import json_line
from dasc_ros.io.picture_folder import writing_pictures
from dasc_ros.io.text import as_utf8
from dasc_ros.io.videos import writing_video
from dasc_ros.records import Array, Result


@dataclass(frozen=True)
class Seen:
    """A frame with what was recognised in it."""

    index: int
    stamp: int  # nanoseconds; image files count as the frames of a video
    frame: Frame
    image: Array | None  # None for a broken frame
    result: Result
    tracks: Sequence[Track] | None
    classes: tuple[str, ...]  # the model's

    @cached_property
    def annotated(self) -> Array | None:
        if self.image is None:
            return None
        return annotate(self.image, self.result, self.tracks, self.classes, self.frame.camera)


Sink = Callable[[Seen], object]


@contextmanager
def json_lines(path: Path | None) -> Iterator[Sink]:
    """With no path, on standard output."""

    def write(seen: Seen) -> None:
        frame, is_broken = seen.frame, seen.image is None
        line = json_line(frame.source, frame.stamp, seen.result, seen.tracks, broken=is_broken)
        file.write(as_utf8(line + "\n"))

    with replacing(path) if path else nullcontext(sys.stdout.buffer) as file:
        yield write
        file.flush()


@contextmanager
def picture(path: Path) -> Iterator[Sink]:
    """Of a single frame."""

    def write(seen: Seen) -> None:
        if seen.annotated is not None:
            write_image(path, fitted_to_format(seen.annotated, path.suffix))

    yield write


@contextmanager
def pictures(folder: Path, source: Path) -> Iterator[Sink]:
    def write(seen: Seen) -> None:
        name = Path(seen.frame.source).stem if seen.frame.stamp is None else "frame"
        if seen.annotated is not None:  # the number keeps the order, and tells a/1.jpg from b/1.png
            write_picture(seen.index, name, seen.annotated)

    with writing_pictures(folder, source) as write_picture:
        yield write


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
