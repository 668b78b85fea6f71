"""Rendered photos as a `Dataset`, and what a model then finds in a scene."""

from collections.abc import Sequence

from dasc_ros import Model, Recognizer
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import Array, Dataset, Photo, Sample
from tools.rendering import Product, training_views
from tools.rendering.scenes import Scene


def dataset_of(photos: Sequence[Photo]) -> Dataset:
    samples = [Sample("", tuple(each.label for each in photo.objects), lambda p=photo: p) for photo in photos]
    return Dataset(tuple(dict.fromkeys(label for each in samples for label in each.labels)), samples)


def photos_of(product: Product, count: int = 8, background: Array | None = None) -> list[Photo]:
    return [Photo(view.image, view.objects) for view in training_views(product, count, background)]


def found(model: Model, scene: Scene) -> list[str]:
    """The names of the detections, with 'wrong' for one that fits no object of its class."""
    names = []
    for detection in Recognizer(model).recognize(scene.image).detections:
        true_boxes = [each.box for each in scene.objects if each.label == detection.label]
        names.append(detection.label if overlaps(detection.box, true_boxes).max(initial=0) > 0.6 else "wrong")
    return sorted(names)
