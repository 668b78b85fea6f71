"""Video files, through OpenCV's FFmpeg."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from dasc_ros.errors import DataError
from dasc_ros.io.containers import is_cut
from dasc_ros.io.damage import Damage
from dasc_ros.io.files import drafting
from dasc_ros.io.images import check_size, shrunk
from dasc_ros.records import Array

USUAL_RATE = 30.0  # frames a second, where the input has none

_CODECS = {".avi": "MJPG", ".webm": "VP80"}
_LONGEST_SIDE = 4096  # of the videos written: players and encoders refuse much more
_LONGEST_GAP = 300  # packets in a row that do not decode, before the video counts as ended
_HIGHEST_RATE = 1000  # a stream that states none can show its clock's in its place


class Video:
    """It is read as far as it goes: call `damage.check` afterwards."""

    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, Damage()
        with self._opened() as capture:
            count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))  # an estimate, or a writer's placeholder
            self.count = count if 0 < count < path.stat().st_size else 0
            rate = capture.get(cv2.CAP_PROP_FPS)
            self.rate = rate if 0 < rate <= _HIGHEST_RATE else USUAL_RATE

    def __iter__(self) -> Iterator[tuple[float, Array]]:
        """Seconds from the start, and the upright BGR frame."""
        seconds = -1 / self.rate
        with self._opened() as capture:
            for failures, image in _decoded(capture):
                if failures and seconds >= 0:  # a stream may well begin between two key frames
                    self.damage.add(f"{self.path} has frames that cannot be decoded after {seconds:.1f} s")
                told = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # 0 for the last frames in OpenCV 4.5
                seconds = told if told > seconds else seconds + 1 / self.rate
                yield seconds, image
        if is_cut(self.path):
            self.damage.add(f"{self.path} is cut off or damaged (read up to {seconds + 1 / self.rate:.1f} s)")
        elif seconds < 0:
            self.damage.add(f"no frame of {self.path} can be decoded: it is damaged, or its codec is missing")

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        try:
            if not capture.isOpened():
                raise DataError(f"cannot read the video {self.path}: it is damaged, or its codec is missing")
            width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            check_size(int(width), int(height), self.path)
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            yield capture
        finally:
            capture.release()


def _decoded(capture: cv2.VideoCapture) -> Iterator[tuple[int, Array]]:
    """Each frame, with the reads that failed before it. OpenCV does not tell a failure from the end."""
    failures = 0
    while failures <= _LONGEST_GAP:
        if (image := capture.read()[1]) is None:
            failures += 1
        else:
            yield failures, image
            failures = 0


@contextmanager
def writing_video(path: Path, rate: float) -> Iterator[Callable[[Array], None]]:
    """Yield a function that appends a BGR frame. All are fitted into the size of the first."""
    writer, size, count = cv2.VideoWriter(), (0, 0), 0

    def append(image: Array) -> None:
        nonlocal size, count
        count += 1
        if not writer.isOpened():
            height, width = shrunk(image, _LONGEST_SIDE).shape[:2]
            size = (width + width % 2, height + height % 2)
            codec = cv2.VideoWriter.fourcc(*_CODECS.get(path.suffix.lower(), "mp4v"))
            if not writer.open(str(draft), cv2.CAP_FFMPEG, codec, round(rate, 2), size):
                raise DataError(f"cannot write {path}: OpenCV has no encoder for it; try .mp4 or .avi")
        writer.write(_fitted(image, *size))

    with drafting(path) as draft:
        try:
            yield append
        finally:
            writer.release()
        written = cv2.VideoCapture(str(draft), cv2.CAP_FFMPEG)  # OpenCV's writer reports no errors
        if not count or not all(written.grab() for _ in range(count)):
            raise DataError(f"cannot write {path}: there are no frames, or the disk is full")


def _fitted(image: Array, width: int, height: int) -> Array:
    zoom = min(width / image.shape[1], height / image.shape[0])
    if zoom != 1:
        size = (max(1, int(image.shape[1] * zoom)), max(1, int(image.shape[0] * zoom)))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(
        image, 0, height - image.shape[0], 0, width - image.shape[1], cv2.BORDER_CONSTANT
    )
