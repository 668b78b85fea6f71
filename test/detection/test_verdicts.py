"""How the patches' boxes and the corners' are joined."""

import numpy as np
import pytest

from dasc_ros.detection.patches.evidence import CornerFinds
from dasc_ros.detection.patches.verdicts import drawn_to_corners

FIND = (0, 0, 100, 100)
TOO_WIDE = np.array([[0.0, 0, 160, 100]])


@pytest.mark.parametrize(
    ("owner", "box", "chance", "right_edge"),
    [
        pytest.param(0, (100, 0, 200, 100), 1.0, 100, id="a touching copy"),
        pytest.param(0, (100, 0, 200, 100), 0.5, 115, id="a doubtful copy"),
        pytest.param(0, (158, 0, 258, 100), 1.0, 130, id="a copy that the box only grazes"),
        pytest.param(0, (2, 0, 102, 100), 0.9, 130, id="the same object again"),
        pytest.param(1, (100, 0, 200, 100), 1.0, 130, id="another class"),
    ],
)
def test_the_corners_decide_a_box_as_far_as_it_runs_into_a_copy(owner, box, chance, right_edge):
    corners = CornerFinds(np.array([0, owner]), np.array([1.0, chance]), np.array([FIND, box], float))
    assert drawn_to_corners(TOO_WIDE, corners)[0] == pytest.approx([0, 0, right_edge, 100])


def test_a_box_that_no_find_agrees_with_stays():
    corners = CornerFinds(np.array([0]), np.array([1.0]), np.array([[140.0, 0, 240, 100]]))
    assert np.array_equal(drawn_to_corners(TOO_WIDE, corners), TOO_WIDE)
