"""Short films with known truth, made from labelled photos."""

from collections.abc import Iterator

import cv2
import numpy as np

from dasc_ros.geometry.boxes import mask_box, overlaps
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Array, Instance, Photo
from tools.rendering import backdrop, photograph

RATE = 15  # frames a second
FRAMES = 45

Film = Iterator[tuple[Array, list[Shape]]]


def moving_camera(photo: Photo, seed: int) -> Film:
    """The camera pans, rolls and zooms. It shakes twice, and a band of another photograph passes in front.

    Objects count as present while they are covered, and are ignored once they are half out of the frame.
    """
    rng = np.random.default_rng(seed)
    height, width = photo.image.shape[:2]
    phases, speeds = rng.uniform(0, 2 * np.pi, 4), rng.uniform(1.5, 3, 4)
    shakes = rng.integers((5, 36), (10, 41))
    band = backdrop(2 * seed, (width, height))[:, : int(0.35 * width)]
    for frame in range(FRAMES):
        x, y, roll, zoom = np.sin(phases + speeds * frame / RATE)
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), 5 * roll, 1.1 + 0.08 * zoom)
        motion[:, 2] += 0.06 * np.array([x * width, y * height])
        image = cv2.warpAffine(photo.image, motion, (width, height), borderMode=cv2.BORDER_REPLICATE)
        _pass_in_front(image, band, (frame - 13) / 20, leftwards=seed % 2 == 1)
        if ((shakes <= frame) & (frame < shakes + 3)).any():
            image = _shaken(image, int(rng.uniform(0.02, 0.04) * width), rng.uniform(0, 180))
        yield photograph(image, rng, drift=0.03), [_moved(item, motion) for item in photo.objects]


def crossing_copies(photo: Photo, item: Instance, seed: int) -> Film:
    """Two cut-outs of one object pass each other, the first in front of the second."""
    rng, scene = np.random.default_rng(seed), backdrop(seed)
    start, end = np.reshape(item.box, (2, 2))
    scale = min(1.0, *((200, 400) / (end - start)))
    layers = np.dstack([photo.image, np.uint8(255) * item.mask])
    layers = cv2.resize(layers, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for x in np.linspace(110, 530, FRAMES):
        image, shapes = scene.copy(), []
        for middle in ((640 - x, 235), (x, 245)):
            motion = np.column_stack([np.eye(2), middle - scale * (start + end) / 2])
            placed = cv2.warpAffine(layers, motion, (640, 480))
            mask = placed[..., 3] > 127
            image[mask] = placed[mask, :3]
            shapes.insert(0, Shape(item.label, mask_box(mask)))
        yield photograph(image, rng, drift=0.03), shapes


def _pass_in_front(image: Array, band: Array, share_passed: float, leftwards: bool) -> None:
    view = image[:, ::-1] if leftwards else image
    right = int(share_passed * (view.shape[1] + band.shape[1]))
    columns = np.arange(right - band.shape[1], right)
    inside = (columns >= 0) & (columns < view.shape[1])
    view[:, columns[inside]] = band[:, inside]


def _shaken(image: Array, length: int, angle: float) -> Array:
    streak = np.zeros((length | 1, length | 1), np.float32)
    streak[length // 2] = 1
    streak = cv2.warpAffine(streak, cv2.getRotationMatrix2D((length // 2,) * 2, angle, 1), streak.shape)
    return cv2.filter2D(image, -1, streak / streak.sum())


def _moved(item: Instance, motion: Array) -> Shape:
    outlines, _ = cv2.findContours(np.uint8(item.mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = cv2.transform(np.concatenate(outlines).astype(np.float32), motion)[:, 0]
    whole = np.concatenate([points.min(axis=0), points.max(axis=0) + 1])
    visible = np.clip(whole, 0, item.mask.shape[::-1] * 2)
    return Shape(item.label, tuple(visible.tolist()), ignored=bool(overlaps(whole, visible) < 0.5))
