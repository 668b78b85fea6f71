import cv2
import numpy as np
import pytest

from dasc_ros.io.images import encode_image


@pytest.fixture
def picture():
    """64 x 48, smooth enough to survive JPEG and chroma subsampling, and unlike itself when turned."""
    coarse = np.random.default_rng(0).integers(20, 236, (3, 4, 3), np.uint8)
    return cv2.resize(coarse, (64, 48), interpolation=cv2.INTER_LINEAR)


@pytest.fixture
def write(tmp_path, picture):
    """Writes text files by name; None stands for the picture."""

    def write(files):
        for name, text in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode_image(picture, path.suffix) if text is None else text.encode())
        return tmp_path

    return write
