from dataclasses import replace

import cv2
import numpy as np
import pytest

from dasc_ros import Recognizer, train
from dasc_ros.geometry.boxes import mask_box, overlaps
from dasc_ros.learning.segmentation import find_extents
from dasc_ros.learning.segmentation.in_box import mask_in_box
from dasc_ros.records import Dataset, Instance, Photo, Sample
from tools.rendering import Placement, backdrop, photograph, random_scene, render, training_views, with_shadow

SIZE = (320, 240)
CLUTTER = backdrop(0, SIZE)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def shots(products, scene_at=lambda step: CLUTTER, wander=0.0, views=6):
    """Photos with true masks, of each product turning around."""
    rng, photos = np.random.default_rng(0), []
    for product in products:
        for step in range(views):
            placement = Placement(product, tuple(0.5 + rng.uniform(-wander, wander, 2)), yaw=55 * step)
            scene = render([placement], scene_at(len(photos)), noise=0)
            photos.append(
                Photo(photograph(with_shadow(scene.image, scene.objects[0].mask), rng), scene.objects)
            )
    return photos


def dataset_of(photos):
    samples = [Sample("", tuple(item.label for item in p.objects), lambda p=p: p) for p in photos]
    return Dataset(tuple(dict.fromkeys(label for sample in samples for label in sample.labels)), samples)


def found_in(photos):
    plain = [
        replace(photo, objects=tuple(Instance(item.label) for item in photo.objects)) for photo in photos
    ]
    extents = find_extents(dataset_of(plain))
    assert not extents.left_out
    return [sample.load().objects[0] for sample in extents.dataset.samples if sample.labels]


def mean_iou(photos):
    truth = [photo.objects[0] for photo in photos if photo.objects]
    return np.mean([iou(found.mask, true.mask) for found, true in zip(found_in(photos), truth, strict=True)])


def elsewhere(step):
    """The two photographs, shifted and with their colours exchanged."""
    return np.roll(backdrop(step, SIZE), (90 * step, step // 2), axis=(1, 2))


def circling(step):
    return cv2.warpAffine(CLUTTER, cv2.getRotationMatrix2D((160, 120), 47 * step, 1.7), SIZE)


@pytest.mark.parametrize(
    ("classes", "scene", "least"),
    [
        pytest.param(2, {}, 0.9, id="fixed camera, one place"),
        pytest.param(2, {"wander": 0.25}, 0.9, id="fixed camera, many places"),
        pytest.param(1, {}, 0.75, id="one class, one place"),
        pytest.param(1, {"wander": 0.25}, 0.85, id="one class, many places"),
        pytest.param(2, {"scene_at": circling}, 0.85, id="circling camera"),
        pytest.param(1, {"scene_at": lambda step: np.full_like(CLUTTER, 200)}, 0.85, id="bare backdrop"),
        pytest.param(2, {"scene_at": elsewhere}, 0.75, id="many scenes"),
    ],
)
def test_the_object_is_found_without_its_surroundings(products, classes, scene, least):
    assert mean_iou(shots(products[:classes], **scene)) > least


def test_a_single_photo_on_a_calm_table(products):
    table = cv2.GaussianBlur(backdrop(0, SIZE), (0, 0), 25)
    assert mean_iou(shots(products[:1], lambda step: table, views=1)) > 0.85


def test_an_empty_scene_helps_a_single_photo_in_clutter(products):
    assert mean_iou([*shots(products[:1], views=1), Photo(CLUTTER)]) > 0.9


@pytest.mark.parametrize("views", [1, 6])
def test_a_tight_crop_is_all_object(products, views):
    crops = []
    for photo in shots(products[:1], views=views):
        (item,) = photo.objects
        left, top, right, bottom = map(int, item.box)
        window = np.s_[top:bottom, left:right]
        crops.append(Photo(photo.image[window], (replace(item, mask=item.mask[window]),)))
    assert mean_iou(crops) > 0.8


@pytest.mark.parametrize("shape", [(1, 2), (4, 4), (2, 900), (240, 320)])
def test_blank_and_tiny_photos_get_some_extent(shape):
    for found in found_in([Photo(np.zeros((*shape, 3), np.uint8), (Instance("a"),))] * 2):
        assert found.mask.shape == shape
        assert found.mask.any() and found.box == mask_box(found.mask)


def test_labelled_photos_are_left_alone_and_the_result_repeats(products):
    labelled = dataset_of([*shots(products[:1], views=2), Photo(CLUTTER)])
    assert find_extents(labelled).dataset == labelled
    photos = shots(products[:2], circling, views=2)
    for first, second in zip(found_in(photos), found_in(photos), strict=True):
        assert np.array_equal(first.mask, second.mask)


def test_a_box_loses_the_corners_that_a_turned_object_leaves_empty(products):
    scene = render([Placement(products[1], turn=40)], CLUTTER)
    (item,) = scene.objects
    assert iou(mask_in_box(scene.image, item.box), item.mask) > 0.85


@pytest.mark.parametrize("box", [(-20, -20, 60, 50), (5, 5, 7, 200), (0, 0, 320, 240), (10, 100, 310, 109)])
def test_a_mask_stays_within_its_box_and_fills_much_of_it(box):
    left, top, right, bottom = np.maximum(box, 0)
    mask = mask_in_box(CLUTTER, box)
    assert mask.sum() == mask[top:bottom, left:right].sum()
    assert mask[top:bottom, left:right].mean() > 0.3


def test_a_model_from_plain_photos_finds_the_objects_and_not_their_table(products):
    views = [view for product in products[:2] for view in training_views(product, 8, backdrop(0))]
    plain = [Photo(view.image, (Instance(view.objects[0].label),)) for view in views]
    recognizer = Recognizer(train(dataset_of(plain)))
    assert not recognizer.recognize(backdrop(0)).detections
    scene = random_scene(products[:2], seed=1)
    found = {detection.label: detection.box for detection in recognizer.recognize(scene.image).detections}
    for item in scene.objects:
        assert overlaps(found[item.label], item.box) > 0.7
