"""Video files, through OpenCV's FFmpeg."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from dasc_ros.errors import DataError
from dasc_ros.io.files import drafting
from dasc_ros.io.images import check_size
from dasc_ros.records import Array

USUAL_RATE = 30.0  # frames a second, where the input has none

_CODECS = {".avi": "MJPG", ".webm": "VP80"}


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as capture:
            self.count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))  # some formats only estimate it
            self.rate = capture.get(cv2.CAP_PROP_FPS) or USUAL_RATE

    def __iter__(self) -> Iterator[tuple[float, Array]]:
        """Seconds from the start, and the upright BGR frame."""
        with self._opened() as capture:
            seconds = -1 / self.rate
            while (image := capture.read()[1]) is not None:
                told = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # 0 for the last frames in OpenCV 4.5
                seconds = told if told > seconds else seconds + 1 / self.rate
                yield seconds, image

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


@contextmanager
def writing_video(path: Path, rate: float) -> Iterator[Callable[[Array], None]]:
    """Yield a function that appends a BGR frame. All are fitted into the size of the first."""
    writer, size, count = cv2.VideoWriter(), (0, 0), 0

    def append(image: Array) -> None:
        nonlocal size, count
        count += 1
        if not writer.isOpened():
            size = (image.shape[1] + image.shape[1] % 2, image.shape[0] + image.shape[0] % 2)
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
