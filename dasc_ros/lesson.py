"""Teaching by showing: watch the empty scene, then keep views of the object that is turned in it."""

import re
from collections import deque
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dasc_ros.errors import DataError
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.geometry.cameras import Intrinsics, check_depth
from dasc_ros.geometry.planes import depth_noise
from dasc_ros.io.class_folders import BACKGROUND, read_class_folders
from dasc_ros.io.files import class_folder, entries
from dasc_ros.io.images import as_bgr, write_image
from dasc_ros.io.photo_depth import write_depth
from dasc_ros.io.view_picker import ViewPicker
from dasc_ros.learning.segmentation.in_depth import small_depth
from dasc_ros.learning.segmentation.in_hand import held_object
from dasc_ros.learning.segmentation.pictures import enlarged, rim, shrunk
from dasc_ros.learning.segmentation.scene_change import ComparablePhoto
from dasc_ros.records import Array, Dataset

_SIDE = 256  # frames are compared at this size
_LARGEST_SIDE = 1920  # of a view. Forty at 4K, with their depth, would hold over 2 GB
_STILL_SECONDS, _STILL_FRAMES = 1.0, 3
_RESTLESS = 0.03  # the share of an empty scene that may keep moving, such as a screen or a fan
_SCENE_LOST = 0.6  # the share of the frame's rim past which a change is no object
_STILL_PATIENCE, _OBJECT_PATIENCE = 20.0, 60.0  # seconds
_LONGEST_STEP = 1.0  # seconds that one frame may count for, so that a stalled camera ends no lesson
_FEWEST_VIEWS, _MOST_VIEWS = 3, 40
_BLACK = 10  # grey level; cameras start with such frames


class Stage(Enum):
    """Each value tells the user what to do."""

    EMPTY_SCENE = "Keep the scene empty and the camera still."
    WAITING = "Now hold the object in front of the camera."
    TURNING = "Turn it slowly, to show every side."
    DONE = "That is enough; you can put it down."


@dataclass(frozen=True, eq=False)
class _Shot:
    """One frame."""

    image: Array
    small: ComparablePhoto
    camera: Intrinsics | None = None
    depth: Array | None = None


def _shot_of(image: Array, camera: Intrinsics | ArrayLike | None, depth: Array | None) -> _Shot:
    if max(image.shape) > _LARGEST_SIDE:
        camera = camera if camera is None else Intrinsics.for_image(camera, (image.shape[1], image.shape[0]))
        image = shrunk(image, _LARGEST_SIDE)
    small, size = ComparablePhoto(shrunk(image, _SIDE)), (image.shape[1], image.shape[0])
    if depth is None:
        return _Shot(image, small)
    if camera is None:
        raise DataError("depth is of no use without the camera's calibration: pass `camera` too")
    check_depth(depth, size)
    if depth.shape[1] > size[0]:
        depth = cv2.resize(depth.astype(np.float32, copy=False), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return _Shot(image, small, Intrinsics.for_image(camera, size), depth)


@dataclass(frozen=True, eq=False)
class _View:
    image: Array
    small_mask: Array
    camera: Intrinsics | None
    depth: Array | None


class Lesson:
    """Takes the frames of a fixed camera, one by one, until the object has been in view for `seconds`."""

    def __init__(self, seconds: float = 10) -> None:
        self.stage = Stage.EMPTY_SCENE
        self._seconds = seconds
        self._shown = 0.0
        self._waited = 0.0
        self._last_time: float | None = None
        self._scene: _EmptyScene | None = None
        self._picker: ViewPicker[_View] = ViewPicker(_MOST_VIEWS)
        self._window: Array = np.zeros(4, int)
        self._has_seen_depth = False

    @property
    def progress(self) -> float:
        """From 0 to 1. It advances only while the object is in view."""
        return 1.0 if self.stage is Stage.DONE else self._shown / max(self._seconds, 1e-9)

    @property
    def view_count(self) -> int:
        return len(self._good_views())

    def watch(
        self,
        image: Array,
        now: float,
        camera: Intrinsics | ArrayLike | None = None,
        depth: Array | None = None,
    ) -> None:
        """Take one BGR or grey frame. `now` is in seconds, on a clock that never goes back.

        With the `camera` and the frame's `depth` in metres, the views also give a 3D model.
        """
        step = 0.0 if self._last_time is None else min(now - self._last_time, _LONGEST_STEP)
        self._last_time = now
        self._waited += step
        shot = _shot_of(as_bgr(image), camera, depth)
        if self._scene is None or self.stage is Stage.EMPTY_SCENE:
            self._watch_empty_scene(shot, step)
        elif self.stage is not Stage.DONE:
            self._watch_object(self._scene, shot, step)

    def _watch_empty_scene(self, shot: _Shot, step: float) -> None:
        is_black = shot.small.image.max() < _BLACK
        if is_black or self._scene is None or not self._scene.add_if_still(shot, step):
            self._scene = _EmptyScene(shot)
        if self._scene.is_known():
            self.stage, self._waited = Stage.WAITING, 0.0
        elif self._waited > _STILL_PATIENCE and is_black:
            raise DataError("the camera shows only black: uncover it, or give it more light")
        elif self._waited > _STILL_PATIENCE:
            raise DataError("the scene never kept still for a second: fix the camera, and step out of view")

    def _watch_object(self, scene: "_EmptyScene", shot: _Shot, step: float) -> None:
        if shot.image.shape != scene.image.shape:
            raise DataError("the camera changed its resolution during the lesson; start again")
        frame, change = shot.small, scene.change_in(shot)
        scene_lost = (change[rim(frame.shape, 0.15)] > 1).mean() > _SCENE_LOST
        mask = None if scene_lost else held_object(frame, change)
        if mask is not None:
            self._keep(shot, mask)
            self._shown, self._waited = self._shown + step, 0.0
            self.stage = Stage.DONE if self._shown >= self._seconds else Stage.TURNING
        elif self._waited > _OBJECT_PATIENCE and scene_lost:
            raise DataError("the whole picture changed: the camera moved, or the object is too close to it")
        elif self._waited > _OBJECT_PATIENCE:
            raise DataError("no object came into view for a minute: hold it closer, in the picture's middle")

    def _keep(self, shot: _Shot, small_mask: Array) -> None:
        """Views are compared by their middles: those hold none of the scene."""
        self._has_seen_depth |= shot.depth is not None
        if self._has_seen_depth and shot.depth is None:  # it would displace a view with depth
            return
        image = shot.image
        pixels = (np.argwhere(small_mask) + 0.5) * np.divide(image.shape[:2], small_mask.shape)
        middle, reach = pixels.mean(axis=0), 1.4 * pixels.std(axis=0)
        window = np.maximum([*(middle - reach), *(middle + reach)], 0).astype(int)
        if overlaps(window, self._window) < 0.9:  # or a flickering outline would pass for a new view
            self._window = window
        top, left, bottom, right = self._window
        depth = None if shot.depth is None else shot.depth.astype(np.float32)
        view = _View(image.copy(), small_mask, shot.camera, depth)
        self._picker.offer(view, image[top : bottom + 1, left : right + 1])

    def _good_views(self) -> list[_View]:
        """Without the scraps that were seen as the object came in or left."""
        views = self._picker.views
        least = 0.2 * np.quantile([view.small_mask.sum() for view in views] or [0], 0.75)
        return [view for view in views if view.small_mask.sum() >= least]

    def save(self, root: str | Path, name: str) -> Dataset:
        """Add the views to `root/name` and the scene to `root/background`, and return just these."""
        folder = views_folder(root, name)
        views = self._good_views()
        if self._scene is None or len(views) < _FEWEST_VIEWS:
            raise DataError(
                f"only {len(views)} sharp and different views of {name!r} were seen, and {_FEWEST_VIEWS} "
                "are needed: turn it slowly, in good light"
            )
        scenes = Path(root) / BACKGROUND
        written = [scenes / f"scene_{_next_number(scenes, 'scene'):03}.jpg"]
        for number, view in enumerate(views, _next_number(folder, "view")):
            # The mask comes first: a view that lacked it would be read as a plain photo.
            write_image(folder / f"view_{number:03}_mask.png", enlarged(view.small_mask, view.image.shape))
            written.append(folder / f"view_{number:03}.jpg")
            if view.camera and view.depth is not None:
                write_depth(written[-1], view.depth, view.camera)
            write_image(written[-1], view.image)
        write_image(written[0], self._scene.image)
        # Earlier lessons are in the model already, and this object may have stood in their scenes.
        samples = read_class_folders(Path(root), only={name, BACKGROUND}).samples
        return Dataset((name,), [sample for sample in samples if Path(sample.source) in written])


def views_folder(root: str | Path, name: str) -> Path:
    """Where the views of `name` are kept. Call it before a lesson, to refuse an unusable name early."""
    if name.lower() == BACKGROUND:
        raise DataError(f"{name!r} cannot name an object: that folder holds the empty scenes")
    return class_folder(root, name)


def _next_number(folder: Path, prefix: str) -> int:
    names = (path.name for path in entries(folder)) if folder.is_dir() else ()
    numbers = [int(found[1]) for name in names if (found := re.match(rf"{prefix}_(\d+)", name))]
    return max(numbers, default=-1) + 1


class _EmptyScene:
    """A run of frames in which nothing much moved."""

    def __init__(self, shot: _Shot) -> None:
        self.image, frame = shot.image.copy(), shot.small
        self._depth = np.full(frame.shape, np.nan, np.float32)  # the nearest that each pixel ever was
        self._first = self._typical = frame
        self._frames = deque([frame.image], maxlen=9)
        self._restless = np.zeros(frame.shape, bool)
        self._seconds = 0.0

    def add_if_still(self, shot: _Shot, step: float) -> bool:
        image, frame = shot.image, shot.small
        if image.shape != self.image.shape:
            return False
        self._restless |= frame.change_from(self._first, np.ones(frame.shape, bool)) > 1
        self._frames.append(frame.image)
        if shot.depth is not None:
            self._depth = np.fmin(self._depth, small_depth(shot.depth, frame.shape))
        self._seconds += step
        self.image = image.copy()
        if self.is_known():
            self._typical = ComparablePhoto(np.median(np.array(self._frames), axis=0).astype(np.uint8))
        return bool(self._restless.mean() <= _RESTLESS)

    def is_known(self) -> bool:
        return self._seconds >= _STILL_SECONDS and len(self._frames) >= _STILL_FRAMES

    def change_in(self, shot: _Shot) -> Array:
        change = shot.small.change_from(self._typical, rim(shot.small.shape, 0.2))
        if shot.depth is not None:  # it also shows the parts that have the colour of the scene behind them
            nearer = self._depth - small_depth(shot.depth, shot.small.shape)
            change = np.where(nearer > 0.01 + 3 * depth_noise(self._depth), np.maximum(change, 1.5), change)
        return np.where(self._restless, np.minimum(change, 0.7), change)
