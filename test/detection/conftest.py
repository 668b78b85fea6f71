"""Small inputs with known answers, for the detector's stages."""

import numpy as np
import pytest

from dasc_ros.detection.matches import MATCHES, Matches
from dasc_ros.detection.views import NO_VIEW
from dasc_ros.detection.voting import cast_votes


@pytest.fixture
def votes_for():
    """Votes as if features at `points` of a view were seen under q -> turn * q + shear * conj(q) + centre.

    Each sighting is (view, points, turn, centre) or, with a shear, one more. View v is of class owners[v].
    """

    def votes_for(sightings, owners=(0,), weight=0.5, features=None):
        stored, seen, views = [], [], []
        for view, points, turn, centre, *shear in sightings:
            for point in points:
                place = turn * point + sum(shear) * np.conj(point) + centre
                stored.append([point.real, point.imag, 0.25, 0])
                seen.append([place.real, place.imag, 0.25 * abs(turn), np.angle(turn)])
                views.append(view)
        rows = np.arange(len(views)) if features is None else np.array(features)
        columns = [np.count_nonzero(rows[:at] == row) for at, row in enumerate(rows)]
        shape = (rows.max() + 1, MATCHES)
        matches = Matches(
            np.full(shape, -1, np.int32), np.full(shape, NO_VIEW, np.int32), *np.zeros((4, *shape), "f4")
        )
        matches.stored[rows, columns] = np.arange(len(views))
        matches.views[rows, columns] = views
        matches.weights[rows, columns] = weight
        keypoints = np.zeros((shape[0], 4), np.float32)
        keypoints[rows] = seen
        return cast_votes(keypoints, matches, np.float32(stored), np.int32(owners))

    return votes_for


@pytest.fixture
def points():
    """Nine places on a view, as complex numbers that float16 holds exactly."""
    return [complex(x, y) for x in (-0.375, 0, 0.375) for y in (-0.375, 0, 0.375)]
