import cv2
import numpy as np
import pytest


@pytest.fixture
def picture():
    """64 x 48, smooth enough to survive JPEG and chroma subsampling, and unlike itself when turned."""
    coarse = np.random.default_rng(0).integers(20, 236, (3, 4, 3), np.uint8)
    return cv2.resize(coarse, (64, 48), interpolation=cv2.INTER_LINEAR)
