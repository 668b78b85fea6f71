import numpy as np
import pytest

from dasc_ros.detection.templates import COVERAGE, SIDE, as_columns, find_covered


def test_points_are_covered_where_the_placed_object_lies():
    template = np.zeros((4, SIDE, SIDE), np.int8)
    template[COVERAGE, :, SIDE // 2 :] = 127  # the right half, which the placement turns downwards
    placement = np.array([[0.0, -2, 100], [2, 0, 50]])
    points = np.random.default_rng(0).uniform(0, 150, (1001, 4)).astype(np.float32)
    found, covers = np.empty(1001, np.int64), np.empty(1001)
    count = find_covered(template, placement, as_columns(points), found, covers)
    x, y = points[:, :2].T
    inside = (abs(x - 100) < SIDE) & (y > 50) & (y < 50 + SIDE)
    assert found[:count].tolist() == np.flatnonzero(inside).tolist()
    assert count > 50 and covers[:count] == pytest.approx(1)
