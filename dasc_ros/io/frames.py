"""An image, a folder, a video or a bag, as one stream of frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dasc_ros.errors import DataError, ImageError
from dasc_ros.geometry.cameras import Intrinsics
from dasc_ros.io.damage import Damage
from dasc_ros.io.encodings import check_still, decode_frame
from dasc_ros.io.files import existing
from dasc_ros.io.images import images_with_masks, is_image, read_image
from dasc_ros.io.kinds import bag_files, is_video
from dasc_ros.io.messages import NANOSECONDS, stamp_of
from dasc_ros.io.videos import USUAL_RATE, Video
from dasc_ros.records import Array

if TYPE_CHECKING:
    from dasc_ros.io.bags import Bag, Record


@dataclass(frozen=True)
class Frame:
    """`load` gives BGR or grey uint8, from any thread. Times are in nanoseconds."""

    source: str
    load: Callable[[], Array]
    stamp: int | None = None  # the header's, or since a video's start; an image file has none
    frame_id: str = "camera"
    record: Record | None = None  # as a bag holds it
    camera: Intrinsics | None = None  # this and the depth come from `rgbd.with_depth`
    load_depth: Callable[[], Array] | None = None


@dataclass
class Frames:
    """Can be read more than once. A recording is read as far as it goes: call `damage.check` afterwards."""

    path: Path
    read: Callable[[], Iterator[Frame]]
    count: int  # a video's is only an estimate, or 0
    rate: float | None = None  # frames a second; None for image files
    damage: Damage = field(default_factory=Damage)
    bag: Bag | None = None
    notes: list[str] = field(default_factory=list)  # for the user; complete once the frames have been read

    def __iter__(self) -> Iterator[Frame]:
        return self.read()

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def image_of(self, frame: Frame) -> Array | None:
        """None for a broken frame of a recording, which counts as damage. A broken image file is an error."""
        return self._decoded(frame, frame.load)

    def depth_of(self, frame: Frame) -> Array | None:
        """Metres with NaN for holes, registered to the image. None if it has none, or that is broken."""
        return self._decoded(frame, frame.load_depth) if frame.load_depth else None

    def _decoded(self, frame: Frame, load: Callable[[], Array]) -> Array | None:
        try:
            return load()
        except ImageError as error:
            if self.rate is None:
                raise
            self.damage.add(f"{frame.source}: {error}")
            return None


@contextmanager
def open_frames(path: str | Path, topic: str | None = None) -> Iterator[Frames]:
    """`topic` chooses among a bag's cameras."""
    path = existing(path)
    if bag_files(path):
        from dasc_ros.io.bags import Bag  # not at the top: the node runs without rosbags

        with Bag(path) as bag:
            yield _of_bag(bag, bag.camera(topic))
    else:
        yield _of_video(Video(path)) if is_video(path) else _of_images(path)


def _of_images(path: Path) -> Frames:
    if not path.is_dir() and not is_image(path):
        raise DataError(f"{path} is not an image, a folder, a video or a bag")
    files = list(images_with_masks(path)) if path.is_dir() else [path]
    if not files:
        raise DataError(f"{path} holds no images, and is not a bag")
    root = path if path.is_dir() else path.parent
    frames = [Frame(str(file.relative_to(root)), partial(read_image, file)) for file in files]
    return Frames(path, frames.__iter__, len(frames))


def _of_video(video: Video) -> Frames:
    def read() -> Iterator[Frame]:
        for index, (seconds, image) in enumerate(video):
            yield Frame(f"{video.path.name}#{index}", partial(np.asarray, image), round(seconds * 1e6) * 1000)

    return Frames(video.path, read, video.count, video.rate, video.damage)


def _of_bag(bag: Bag, topic: str) -> Frames:
    def read() -> Iterator[Frame]:
        for index, (record, message) in enumerate(bag.messages([topic])):
            load = partial(decode_frame, message)
            yield Frame(f"{topic}#{index}", load, stamp_of(message), message.header.frame_id, record)

    check_still(bag.first(topic))
    gaps = np.diff([record.time for record in islice(bag.records([topic]), 8)])
    gap = np.median(gaps) if len(gaps) else 0
    rate = float(np.clip(NANOSECONDS / gap, 0.1, 240)) if gap > 0 else USUAL_RATE
    return Frames(bag.path, read, bag.topics[topic].messages, rate, bag.damage, bag)
