import numpy as np

from dasc_ros.geometry.boxes import mask_box, overlaps


def test_overlaps_compares_every_pair():
    first = [(0, 0, 10, 10), (20, 20, 30, 30)]
    second = [(0, 0, 10, 10), (5, 0, 15, 10), (10, 10, 20, 20)]
    np.testing.assert_allclose(overlaps(first, second), [[1, 1 / 3, 0], [0, 0, 0]])


def test_empty_lists_and_empty_boxes_overlap_nothing():
    assert overlaps([], [(0, 0, 1, 1)]).shape == (0, 1)
    assert overlaps([(3, 3, 3, 3), (9, 9, 0, 0)], (3, 3, 3, 3)).tolist() == [[0], [0]]


def test_a_masks_box_ends_past_its_last_pixel():
    mask = np.zeros((8, 9), bool)
    assert mask_box(mask) is None
    mask[2:5, 3:9] = True
    assert mask_box(mask) == (3, 2, 9, 5)
