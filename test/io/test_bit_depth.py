import cv2
import numpy as np
import pytest

from dasc_ros.io.bit_depth import eight_bits


@pytest.fixture
def grey(picture):
    return cv2.resize(picture[..., 0], (640, 480))


@pytest.mark.parametrize(
    "hot", [np.s_[100, 100], np.s_[100:104, 100:104], np.s_[0], np.s_[:, 5], np.s_[::35, ::35]]
)
def test_hot_pixels_change_no_other_pixel(grey, hot):
    deep = grey.astype(np.uint16) * 16
    deep[hot], grey[hot] = 65_535, 255
    assert np.array_equal(eight_bits(deep), grey)


def test_a_brightest_pixel_that_passes_a_sensors_range_changes_nothing(grey):
    deep = grey.astype(np.uint16) * 4
    for brightest in (1023, 1024):
        deep[100, 100], grey[100, 100] = brightest, 255
        assert np.array_equal(eight_bits(deep), grey)


def test_brightness_follows_the_light_without_a_jump(picture):
    shares = picture / picture.max()
    means = [eight_bits((shares * peak).astype(np.uint16)).mean() for peak in np.geomspace(200, 65_535, 600)]
    assert np.abs(np.diff(np.log(means))).max() < 0.02  # the light's steps are 0.01
    assert min(means) > 0.45 * max(means)


def test_a_small_lit_object_in_the_dark_is_not_burnt_out(grey):
    scene = np.full_like(grey, 3)
    scene[200:240, 300:340] = cv2.resize(grey, (40, 40))
    assert np.abs(eight_bits(scene.astype(np.uint16) * 16).astype(int) - scene).max() == 0
