import numpy as np
import pytest

from dasc_ros.errors import DataError
from dasc_ros.io.camera_file import read_camera_file

SAVED = """\
image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [500.5 ,   0.  , 320.1,
           0.  , 501.  , 240.2,
           0.  ,   0.  ,   1.  ]
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 0.05, 1e-05, 0, 0]}
projection_matrix: {rows: 3, cols: 4, data: [450, 0, 321, 0, 0, 470, 241, 0, 0, 0, 1, 0]}
"""


def test_raw_and_rectified_images_get_their_own_matrix(tmp_path):
    (path := tmp_path / "ost.yaml").write_text(SAVED)
    raw, rectified = read_camera_file(path), read_camera_file(path, rectified=True)
    assert raw.size == rectified.size == (640, 480)
    assert np.array_equal(raw.matrix[0], [500.5, 0, 320.1])
    assert np.array_equal(raw.distortion, [-0.2, 0.05, 1e-5, 0, 0])
    assert (rectified.matrix[0].tolist(), rectified.distortion.size) == ([450, 0, 321], 0)


@pytest.mark.parametrize("text", ["", "names: [a]", SAVED.replace("500.5", "0"), SAVED.replace("501.", "f")])
def test_another_file_is_refused_by_name(tmp_path, text):
    (path := tmp_path / "ost.yaml").write_text(text)
    with pytest.raises(DataError, match=r"ost\.yaml is not"):
        read_camera_file(path)
