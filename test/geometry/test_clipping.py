import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dasc_ros.geometry.clipping import clip_polygon

POINT = st.tuples(st.integers(-30, 50), st.integers(-30, 50))


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(POINT, min_size=3, max_size=7))
def test_a_clipped_polygon_covers_what_the_whole_one_does_within_the_box(points):
    whole = np.array(points, np.float32)
    clipped = clip_polygon(whole, (0, 0, 20, 10)).astype(np.float32)
    assert ((clipped > -1e-3) & (clipped < (20.001, 10.001))).all()
    for probe in map(tuple, np.random.default_rng(0).uniform(0.1, (19.9, 9.9), (40, 2))):
        is_covered = len(clipped) > 0 and cv2.pointPolygonTest(clipped, probe, False) > 0
        assert is_covered == (cv2.pointPolygonTest(whole, probe, False) > 0)
