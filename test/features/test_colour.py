import numpy as np
import pytest

from dasc_ros import Settings
from dasc_ros.features.sift.colour import in_better_light
from dasc_ros.features.sift.extraction import pyramid_of
from dasc_ros.features.sift.pyramid import build_pyramid
from tools.lighting import coloured_only_in, grey, lit, overlaid

ORANGE = (0.4, 0.7, 1.0)
NEARLY_GREY = {
    "exact": lambda image: image,
    "overlay": overlaid,
    "infrared": lambda image: lit(image, (0.97, 1, 1.03)),
    "noise": lambda image: lit(image, noise=2),
    "strong tint": lambda image: lit(image, ORANGE),
    "clipping tint": lambda image: lit(image, (0.7, 1, 1.3)),
    "added tint": lambda image: lit(image, haze=(0, 10, 30)),
    "all at once": lambda image: overlaid(lit(image, (0.97, 1, 1.03), noise=2)),
}


def has_colour(image):
    return pyramid_of(image, Settings()).has_colour


def labels(recognizer, image):
    return sorted(each.label for each in recognizer.recognize(image).detections)


@pytest.mark.parametrize("change", NEARLY_GREY)
def test_a_nearly_grey_frame_is_grey(scenes, change):
    assert not any(has_colour(NEARLY_GREY[change](grey(scene.image))) for scene in scenes)


@pytest.mark.parametrize("gains", [1, 0.2, ORANGE])
def test_a_colour_frame_has_colour_in_any_light(scenes, gains):
    assert all(has_colour(lit(scene.image, gains, noise=1)) for scene in scenes)


@pytest.mark.parametrize(("side", "expected"), [(30, False), (80, True)])
def test_a_patch_of_colour_counts_once_it_has_an_objects_size(scenes, side, expected):
    reddened = lit(grey(scenes[0].image), (0.3, 0.3, 1), haze=(0, 0, 60))
    image = grey(scenes[0].image)
    image[200 : 200 + side, 300 : 300 + side] = reddened[200 : 200 + side, 300 : 300 + side]
    assert has_colour(image) == expected


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (7, 9), (30, 2000)])
def test_any_shape_can_be_judged(shape):
    image = np.full((*shape, 3), 20, np.uint8)
    assert not has_colour(image)
    assert in_better_light(image, has_colour=False).shape == image.shape


@pytest.mark.parametrize("colour", [(240, 240, 240), (20, 20, 200)])
def test_a_cutout_keeps_its_colour_though_it_has_only_one(colour):
    assert build_pyramid(np.full((100, 100, 3), colour, np.uint8), colour=True).has_colour


def test_only_poor_light_calls_for_a_second_look(scenes):
    image = scenes[0].image
    assert in_better_light(image, has_colour=True) is None
    assert in_better_light(np.zeros_like(image), has_colour=False) is None
    assert in_better_light(lit(grey(image), ORANGE), has_colour=False) is None
    restored = in_better_light(lit(image, ORANGE), has_colour=True)
    assert np.abs(restored.astype(int) - image).mean() < 10


@pytest.mark.parametrize("change", ["overlay", "infrared", "noise"])
def test_nearly_grey_frames_give_the_objects_of_grey_ones(recognizer, scenes, change):
    plain = [grey(scene.image) for scene in scenes]
    expected = sum(len(labels(recognizer, image)) for image in plain)
    assert expected > len(scenes)
    assert sum(len(labels(recognizer, NEARLY_GREY[change](image))) for image in plain) >= expected - 1


@pytest.mark.parametrize("gains", [ORANGE, 0.06])
def test_objects_are_found_in_poor_light(recognizer, scenes, gains):
    expected = sum(len(labels(recognizer, scene.image)) for scene in scenes)
    assert sum(len(labels(recognizer, lit(scene.image, gains))) for scene in scenes) >= expected - 1


def test_one_colourful_object_in_a_grey_room_is_found(recognizer, scenes):
    best = recognizer.recognize(scenes[0].image).detections[0]
    image = coloured_only_in(scenes[0].image, [best.box])
    assert has_colour(image)
    assert best.label in labels(recognizer, image)
