"""Cuts polygons to a box."""

import numpy as np

from dasc_ros.records import Array, Box


def clip_polygon(points: Array, box: Box) -> Array:
    """The part of an (N, 2) polygon within the box, by Sutherland and Hodgman. It may have no points."""
    x1, y1, x2, y2 = box
    points = _where_positive(points, points[:, 0] - x1)
    points = _where_positive(points, points[:, 1] - y1)
    points = _where_positive(points, x2 - points[:, 0])
    return _where_positive(points, y2 - points[:, 1])


def _where_positive(points: Array, depths: Array) -> Array:
    """Each vertex that is inside, followed by the point at which its edge crosses the border."""
    is_inside = depths >= 0
    crosses = is_inside != np.roll(is_inside, -1)
    shares = depths / np.where(crosses, depths - np.roll(depths, -1), 1)
    crossings = points + shares[:, None] * (np.roll(points, -1, axis=0) - points)
    return np.stack([points, crossings], axis=1)[np.column_stack([is_inside, crosses])]
