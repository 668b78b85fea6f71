import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numba.extending import is_jitted

from dasc_ros import DascError, Recognizer
from dasc_ros.editing import remove_class
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.records import NO_CLUSTER, NO_LABEL
from tools import rendering
from tools.rendering import Placement, backdrop, render


def assert_found(result, objects, least_overlap=0.7, scale=1):
    assert sorted(each.label for each in result.detections) == sorted(each.label for each in objects)
    for truth in objects:
        boxes = [each.box for each in result.detections if each.label == truth.label]
        assert overlaps(np.multiply(truth.box, scale), boxes).max() >= least_overlap


def test_every_object_is_found_once_with_its_features(recognizer, scenes):
    for scene in scenes:
        result = recognizer.recognize(scene.image)
        assert_found(result, scene.objects)
        features, masks = result.features, {each.label: each.mask for each in scene.objects}
        x, y = features.xy.T.astype(int)
        for cluster, detection in enumerate(result.detections):
            members, on_object = features.clusters == cluster, masks[detection.label][y, x]
            assert set(np.array(features.labels)[members]) == {detection.label}
            assert on_object[members].mean() > 0.85 and members[on_object].mean() > 0.7
        names = dict(zip(recognizer.model.label_numbers, recognizer.model.classes, strict=True)) | {
            NO_LABEL: None
        }
        assert [names[number] for number in features.label_numbers] == features.labels


@pytest.mark.parametrize(
    "pose",
    [
        {"distance": 0.275},
        {"distance": 1.1},
        {"turn": 45},
        {"turn": 180},
        {"turn": -100},
        {"yaw": 45},
    ],
    ids=str,
)
def test_another_distance_turn_or_side(recognizer, products, pose):
    for seed, product in enumerate(products):
        scene = render([Placement(product, **pose)], seed=seed)
        result = recognizer.recognize(scene.image)
        assert_found(result, scene.objects)
        assert result.label == product.name


def test_two_faces_of_a_carton_are_one_object(recognizer, products):
    for seed, product in enumerate(products):
        scene = render([Placement(product, yaw=-50, turn=90)], seed=seed)
        assert_found(recognizer.recognize(scene.image), scene.objects, 0.5)


def test_a_gripper_hides_30_percent(recognizer, products):
    for seed, product in enumerate(products):
        scene = render([Placement(product, yaw=15, hidden=0.3)], seed=seed)
        assert_found(recognizer.recognize(scene.image), scene.objects, 0.5)


def test_copies_side_by_side(recognizer, products):
    for product in products:
        gap = 1.05 * np.ptp(render([Placement(product, distance=0.9)]).objects[0].box[::2]) / 640
        scene = render([Placement(product, (0.5 + step * gap, 0.5), 0.9) for step in (-1, 0, 1)])
        result = recognizer.recognize(scene.image)
        assert_found(result, scene.objects)
        assert set(result.features.clusters) == {NO_CLUSTER, 0, 1, 2}


def noisy_wall(level):
    return np.random.default_rng(0).normal(level, 3, (480, 640, 3)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((480, 640, 3), np.uint8),
        noisy_wall(4),
        noisy_wall(180),
        noisy_wall(180)[..., 0],
        *(np.resize(np.uint8([0, 255, 90]), shape) for shape in [(4, 4, 3), (1, 5000, 3), (3000, 2)]),
        np.zeros((1, 1), np.uint8),
        np.uint8([[[0, 255, 90]]]),
    ],
    ids=lambda image: f"{image.shape} of {image.mean():.0f}",
)
def test_a_frame_with_nothing_in_it_gives_empty_outputs(recognizer, image):
    result = recognizer.recognize(image, min_score=0)
    assert (result.label, result.ranking, result.detections, len(result.features)) == (None, [], [], 0)


def test_unknown_things_are_rejected_also_by_a_single_class(recognizer, scenes, unknown_product):
    single = Recognizer(remove_class(remove_class(recognizer.model, "tea"), "pasta"))
    for scene in scenes:
        assert_found(single.recognize(scene.image), [each for each in scene.objects if each.label == "cocoa"])
    for seed in range(4):
        image = render([Placement(unknown_product, yaw=20 * seed)], backdrop(50 + seed)).image
        for result in (recognizer.recognize(image), single.recognize(image)):
            assert (result.detections, result.label) == ([], None)


def test_untaught_siblings_with_the_same_layout_are_rejected(recognizer):
    siblings = rendering.products(16)[3:]  # among them, each taught carton's colour twice or more
    scenes = [render([Placement(each, yaw=yaw)], seed=yaw) for each in siblings for yaw in (0, 20)]
    assert sum(bool(recognizer.recognize(scene.image).detections) for scene in scenes) < len(scenes) / 10


def test_a_large_frame_is_searched_in_full_unless_a_lower_resolution_is_asked_for(recognizer, products):
    tiles = [render([Placement(products[at % 3], distance=1.1)], seed=at) for at in range(9)]
    shelf = np.vstack([np.hstack([tile.image for tile in tiles[row : row + 3]]) for row in (0, 3, 6)])
    in_full, quick = recognizer.recognize(shelf), recognizer.recognize(shelf, resolution=640)
    assert sorted(each.label for each in in_full.detections) == sorted(each.name for each in products * 3)
    assert len(quick.features) == recognizer.model.settings.max_features < len(in_full.features) / 4
    with pytest.raises(DascError, match="resolution must be from 64 to 4096, not 8"):
        recognizer.recognize(shelf, resolution=8)


@pytest.mark.parametrize("scale", [0.5, 1.5, 4])
def test_another_resolution(recognizer, scenes, scale):
    image = cv2.resize(scenes[0].image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    result = recognizer.recognize(image)
    assert_found(result, scenes[0].objects, scale=scale)
    assert result.features.xy.max(axis=0) == pytest.approx(image.shape[1::-1], rel=0.1)


def test_a_grey_camera(recognizer, scenes):
    for scene in scenes:
        assert_found(recognizer.recognize(cv2.cvtColor(scene.image, cv2.COLOR_BGR2GRAY)), scene.objects)


def test_the_threshold_only_cuts_the_list(recognizer, scenes):
    everything, default = (recognizer.recognize(scenes[1].image, cut) for cut in (0, None))
    scores = [each.score for each in everything.detections]
    assert scores == sorted(scores, reverse=True) and 0 < scores[-1] < 0.5 < scores[0] <= 1
    assert everything.detections[: len(default.detections)] == default.detections
    assert everything.features.labels == default.features.labels
    assert default.features.clusters.max() == len(default.detections) - 1


def test_frames_do_not_affect_each_other(recognizer, scenes):
    def detections(scene):
        return recognizer.recognize(scene.image, min_score=0).detections

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(detections, scenes[::-1]))[::-1] == list(map(detections, scenes))


@pytest.mark.parametrize("image", [None, "mug.jpg", np.zeros((9, 9)), np.zeros((9, 9, 2), np.uint8)])
def test_what_is_no_image_is_refused(recognizer, image):
    with pytest.raises(DascError, match="an image must"):
        recognizer.recognize(image)


def test_an_empty_image_is_refused(recognizer):
    with pytest.raises(DascError, match="the image is empty: 9 x 0 pixels"):
        recognizer.recognize(np.zeros((0, 9, 3), np.uint8))


def test_no_frame_compiles_anything_after_warming_up(recognizer, scenes):
    def compiled():
        modules = [module for name, module in sys.modules.items() if name.startswith("dasc_ros.")]
        return {
            (value, each)
            for module in modules
            for value in vars(module).values()
            if is_jitted(value)
            for each in value.signatures
        }

    recognizer.warm_up()
    before, image = compiled(), scenes[0].image
    for frame in (
        image,
        image[..., 0],
        image[::-1, ::2],
        image[:12, :12],
        image[:1],
        image * 0,
        np.broadcast_to(image, image.shape),
    ):
        recognizer.recognize(frame)
    assert compiled() == before != set()
