import cv2
import numpy as np
import pytest

from dasc_ros.features.sift.pyramid import GREY, build_pyramid


@pytest.mark.parametrize("shape", [(480, 640), (97, 33), (1, 1), (1, 50), (50, 1), (2, 17), (16, 16)])
def test_each_level_is_the_last_one_shrunk_and_blurred_as_by_opencv(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    pyramid, expected = build_pyramid(image, colour=False), image.astype(np.float32)
    blur = cv2.getGaussianKernel(3, 0.6, cv2.CV_32F)
    for top, height, width in pyramid.levels.tolist():
        expected = cv2.sepFilter2D(cv2.resize(expected, (width, height)), cv2.CV_32F, blur, blur)
        rows = pyramid.planes[GREY, top : top + height]
        np.testing.assert_allclose(rows[:, :width], expected, atol=0.02)
        assert not rows[:, width : width + 32].any()
