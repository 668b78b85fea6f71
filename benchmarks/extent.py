"""How well objects are found in photos with no masks, and what a model learns from such photos.

python -m benchmarks.extent DATA_FOLDER
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from dasc_ros import Recognizer, Settings, train
from dasc_ros.evaluation.pairing import match
from dasc_ros.evaluation.scores import Scores
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.learning.segmentation import find_extents
from dasc_ros.learning.segmentation.in_box import mask_in_box
from dasc_ros.records import Array, Dataset, Instance, Photo, Sample
from tools.rendering import backdrop, photograph, with_shadow

_SIZE = (640, 480)
_CLUTTERED = 60  # a photo in groceries/train of a heap of packets


def _pasted(views: Sequence[Photo], scene: Callable[[], Array], wander: float = 0) -> list[Photo]:
    """Each view cut out and put before a scene, with a shadow, a changing exposure and noise."""
    rng, photos = np.random.default_rng(0), []
    for view in views:
        (item,) = view.objects
        shift = rng.uniform(-wander, wander, 2) * view.image.shape[:2]
        image, mask = (np.roll(layer, shift.astype(int), (0, 1)) for layer in (view.image, item.mask))
        image = photograph(with_shadow(np.where(mask[..., None], image, scene()), mask), rng)
        photos.append(Photo(image, (Instance(item.label, mask_box(mask), mask),)))
    return photos


def _from_any_side(scene: Array, rng: np.random.Generator) -> Array:
    """A flat scene, as a hand-held camera sees it while it circles."""
    corners = np.float32([(0, 0), (1, 0), (0, 1), (1, 1)]) * np.float32(_SIZE)
    tilt = cv2.getPerspectiveTransform(corners, corners + np.float32(rng.uniform(-50, 50, (4, 2))))
    turn = np.vstack([cv2.getRotationMatrix2D((320, 240), rng.uniform(0, 360), 1.25), (0, 0, 1)])
    return cv2.warpPerspective(scene, tilt @ turn, _SIZE, borderMode=cv2.BORDER_REFLECT)


def _cropped(photo: Photo, margin: float) -> Photo:
    (item,) = photo.objects
    start, end = np.reshape(item.box, (2, 2))
    left, top = np.maximum(start - margin * (end - start), 0).astype(int)
    right, bottom = (end + margin * (end - start)).astype(int)
    mask = item.mask[top:bottom, left:right]
    return Photo(photo.image[top:bottom, left:right], (Instance(item.label, mask_box(mask), mask),))


def _pasted_cases(views: list[Photo], rooms: Sequence[Sample]) -> Iterator[tuple[str, list[Photo]]]:
    rng = np.random.default_rng(0)
    heap = cv2.resize(rooms[_CLUTTERED].load().image, _SIZE)
    yield "white backdrop", views
    yield "fixed camera, packets", _pasted(views, lambda: heap)
    yield "fixed camera, pagoda", _pasted(views, backdrop)
    yield "fixed camera, object moved", _pasted(views, lambda: heap, wander=0.2)
    yield "circling camera", _pasted(views, lambda: _from_any_side(heap, rng), wander=0.05)
    yield "a new scene each time", _pasted(views, lambda: cv2.resize(rng.choice(rooms).load().image, _SIZE))


def dataset_of(photos: Sequence[Photo]) -> Dataset:
    """Each sample's source is its number."""
    samples = [
        Sample(str(at), tuple(each.label for each in photo.objects), lambda photo=photo: photo)
        for at, photo in enumerate(photos)
    ]
    return Dataset(tuple(sorted({label for sample in samples for label in sample.labels})), samples)


def _without_masks(photos: Sequence[Photo]) -> Dataset:
    return dataset_of([replace(photo, objects=(Instance(photo.objects[0].label),)) for photo in photos])


def _iou(first: Array, second: Array) -> float:
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def _fits(photos: Sequence[Photo]) -> list[float]:
    """Photos that are left out count too, with the outline that was not believed."""
    extents = find_extents(_without_masks(photos))
    return [
        _iou(found.load().objects[0].mask, photos[int(found.source)].objects[0].mask)
        for found in (*extents.dataset.samples, *extents.left_out)
    ]


def _describe_fit(photos: list[Photo]) -> str:
    start = time.perf_counter()
    together = _fits(photos)
    milliseconds = 1e3 * (time.perf_counter() - start) / len(photos)
    classes = ([p for p in photos if p.objects[0].label == name] for name in dataset_of(photos).classes)
    one_class = [fit for group in classes for fit in _fits(group)]
    one_photo = [_fits([photo])[0] for photo in photos]
    return (
        "".join(f"{np.mean(fits):12.2f}" for fits in (together, one_class, one_photo))
        + f"{milliseconds:12.0f}"
    )


def ap50(dataset: Dataset, test: Dataset, settings: Settings | None = None) -> float:
    recognizer, scores = Recognizer(train(dataset, settings)), Scores("", 0)
    for sample in test.samples:
        photo = sample.load()
        result = recognizer.recognize(photo.image, min_score=0)
        scores.add(match(result.detections, [Shape(item.label, item.box) for item in photo.objects]), result)
    return scores.figures()["ap50"]


def _describe_boxes(samples: Sequence[Sample]) -> str:
    fits = []
    for photo in (sample.load() for sample in samples):
        for item in photo.objects:
            left, top, right, bottom = np.round(item.box).astype(int)
            box = np.zeros_like(item.mask)
            box[top:bottom, left:right] = True
            fits.append((_iou(mask_in_box(photo.image, item.box), item.mask), _iou(box, item.mask)))
    return "IoU with groceries' polygons: mask_in_box {:.2f}, the box {:.2f}".format(*np.mean(fits, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    views = [sample.load() for sample in read_dataset(data / "ycb/views").samples]
    groceries, test = read_dataset(data / "groceries/train").samples, read_dataset(data / "ycb/test")
    print(f"AP50 on ycb/test with the true masks: {ap50(dataset_of(views), test):.1f}")
    print(f"{'mask IoU':28} all classes   one class   one photo  ms a photo        AP50")
    for name, photos in _pasted_cases(views, groceries):
        print(f"{name:28}{_describe_fit(photos)}{ap50(_without_masks(photos), test):12.1f}", flush=True)
    lone = [sample for sample in groceries if len(sample.labels) == 1]
    for name, margin in (("groceries, tight crops", 0), ("groceries, loose crops", 0.4)):
        print(f"{name:28}{_describe_fit([_cropped(sample.load(), margin) for sample in lone])}", flush=True)
    print(_describe_boxes(groceries))


if __name__ == "__main__":
    main()
