import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dasc_ros.geometry.rigid import angle_between, fit_motions, inverse, looking_along, moved, pose_of


@pytest.mark.parametrize("seed", range(10))
def test_a_motion_is_recovered_even_from_points_in_a_plane(seed):
    random = np.random.default_rng(seed)
    turn = Rotation.from_quat(random.normal(size=4))
    pose, points = (
        pose_of(turn.as_matrix(), random.normal(size=3)),
        random.normal(size=(6, 3)) * (1, 1, seed % 2),
    )
    assert np.allclose(fit_motions(points, moved(points, pose)), pose)
    assert np.allclose(inverse(pose) @ pose, np.eye(4))
    assert angle_between(pose, np.eye(3)) == pytest.approx(turn.magnitude())


@pytest.mark.parametrize("direction", [(0, 0, 1), (0, 0, -2), (1e-7, 0, -1), (1, 2, -3), (5, 0, 0)])
def test_looking_along_a_direction_makes_it_the_z_axis(direction):
    rotation = looking_along(direction)
    assert np.allclose(rotation @ direction, (0, 0, np.linalg.norm(direction)), atol=1e-6)
    assert np.allclose(rotation @ rotation.T, np.eye(3)) and np.linalg.det(rotation) > 0
