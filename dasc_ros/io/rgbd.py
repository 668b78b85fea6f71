"""Gives the frames of a bag their calibration and their registered depth."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dasc_ros.errors import DataError
from dasc_ros.geometry.cameras import Intrinsics, Size, check_depth, check_same_frame, is_rectified
from dasc_ros.io.camera_file import read_camera_file
from dasc_ros.io.camera_topics import CAMERA_INFO, IMAGE_TYPES, base_topic
from dasc_ros.io.encodings import decode_depth
from dasc_ros.io.frames import Frame, Frames
from dasc_ros.io.messages import NANOSECONDS, stamp_of

if TYPE_CHECKING:
    from dasc_ros.io.bags import Bag

_Note = Callable[[str], None]

_SAME_MOMENT = NANOSECONDS // 20  # as the node's default `depth_tolerance`
_CLOCK_JUMP = NANOSECONDS


class _Camera(NamedTuple):
    """What a calibration or a depth image must fit."""

    topic: str
    frame_id: str
    size: Size


def with_depth(
    frames: Frames,
    depth_topic: str | None = None,
    info_topic: str | None = None,
    camera_file: Path | None = None,
) -> Frames:
    """The same frames, with `Frame.camera` and `Frames.depth_of` where a bag has them.

    Topics that are not named are looked for, and `Frames.notes` tells why none of them would do.
    A `camera_file` takes the place of `camera_info`, and also serves images and videos.
    """
    if camera_file:
        frames = _calibrated_by(frames, camera_file)
    bag = frames.bag
    if bag is None:
        if depth_topic or info_topic:
            raise DataError(f"{frames.path} is not a bag, so it has no topic {depth_topic or info_topic}")
        return frames
    if not (camera := _camera_of(frames)):
        return frames
    info_topic = None if camera_file else _choose_info(bag, camera, info_topic, frames.note)
    depth_topic = _choose_depth(bag, camera, depth_topic, frames.note)

    def read() -> Iterator[Frame]:
        infos, depths = _Follower(bag, info_topic), _Follower(bag, depth_topic)
        for frame in frames:
            if info := infos.nearest(frame):
                try:
                    frame = replace(frame, camera=_calibration(info.message, camera))
                except DataError as error:
                    frames.note(f"some frames have no calibration: {info_topic}: {error}")
            if (depth := depths.nearest(frame)) and depth.is_of_the_moment(frame):
                frame = replace(frame, load_depth=partial(decode_depth, depth.message))
            elif depth_topic:
                frames.note(f"some frames have no depth: none on {depth_topic} is of the same moment")
            yield frame

    return replace(frames, read=read)


def _calibrated_by(frames: Frames, path: Path) -> Frames:
    first = next(iter(frames), None)
    rectified = bool(first and first.record and is_rectified(first.record.topic))
    camera = read_camera_file(path, rectified=rectified)
    return replace(frames, read=lambda: (replace(frame, camera=camera) for frame in frames))


def _camera_of(frames: Frames) -> _Camera | None:
    for frame in frames:
        if frame.record and (image := frames.image_of(frame)) is not None:
            return _Camera(frame.record.topic, frame.frame_id, (image.shape[1], image.shape[0]))
    return None


def _calibration(info: Any, camera: _Camera) -> Intrinsics:
    check_same_frame("the calibration", info.header.frame_id, camera.frame_id)
    return Intrinsics.for_image(Intrinsics.from_camera_info(info, is_rectified(camera.topic)), camera.size)


def _choose_info(bag: Bag, camera: _Camera, named: str | None, note: _Note) -> str | None:
    """The one beside the camera's topic, as ROS has it, or else the only one in the camera's frame."""
    if named:
        topic = bag.topic(named, [CAMERA_INFO])
        if info := bag.first(topic):
            _calibration(info, camera)
        return topic
    topics = [topic.name for topic in bag.topics.values() if topic.type == CAMERA_INFO]
    if (beside := re.sub("[^/]*$", "camera_info", base_topic(camera.topic), count=1)) in topics:
        return beside
    firsts = {topic: info for topic in topics if (info := bag.first(topic))}
    fitting = [topic for topic, info in firsts.items() if info.header.frame_id == camera.frame_id]
    if len(fitting) == 1:
        return fitting[0]
    if topics:
        note(f"no calibration: choose {camera.topic}'s with --camera-info: {', '.join(topics)}")
    return None


def _choose_depth(bag: Bag, camera: _Camera, named: str | None, note: _Note) -> str | None:
    """The one that is registered to the camera."""
    fitting, misfits = [], []
    for topic in [bag.topic(named, IMAGE_TYPES, depth=True)] if named else bag.depth_topics():
        try:
            if message := bag.first(topic):
                check_same_frame("the depth", message.header.frame_id, camera.frame_id)
                check_depth(decode_depth(message), camera.size)
                fitting.append(topic)
        except DataError as error:
            misfits.append(f"{topic}: {error}")
    if named and misfits:
        raise DataError(misfits[0])
    fitting = [topic for topic in fitting if "depth" in topic.lower()] or fitting  # not a confidence map
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        note(f"no depth: choose one with --depth: {', '.join(fitting)}")
    elif misfits:
        note(f"no depth: {'; '.join(misfits)}")
    return None


class _Timed(NamedTuple):
    message: Any
    stamp: int
    recorded: int

    def distance(self, frame: Frame) -> tuple[int, int]:
        """By the stamps. Where a camera leaves them at zero, the times of recording decide."""
        assert frame.record and frame.stamp is not None
        return abs(self.stamp - frame.stamp), abs(self.recorded - frame.record.time)

    def is_of_the_moment(self, frame: Frame) -> bool:
        by_stamp, by_recording = self.distance(frame)
        return (by_stamp if frame.stamp else by_recording) <= _SAME_MOMENT

    def is_before_a_restart(self, frame: Frame) -> bool:
        """Recorded before the frame, yet stamped long after it: a simulation or a replay began again."""
        assert frame.record and frame.stamp is not None
        return self.recorded < frame.record.time and self.stamp > frame.stamp + _CLOCK_JUMP


class _Follower:
    """Reads a topic alongside the frames, and holds two of its messages."""

    def __init__(self, bag: Bag, topic: str | None) -> None:
        messages = bag.messages([topic]) if topic else ()
        self._stream = (_Timed(message, stamp_of(message), record.time) for record, message in messages)
        self._current, self._next = next(self._stream, None), next(self._stream, None)

    def nearest(self, frame: Frame) -> _Timed | None:
        while self._current and self._next:
            is_nearest = self._current.distance(frame) < self._next.distance(frame)
            if is_nearest and not self._current.is_before_a_restart(frame):
                break
            self._current, self._next = self._next, next(self._stream, None)
        return self._current
