from dataclasses import replace

import numpy as np

from dasc_ros import Model
from dasc_ros.geometry.rigid import pose_of, rotation_about
from dasc_ros.pose.shape import Symmetry
from dasc_ros.pose.steadiness import SteadyPoses
from dasc_ros.records import Detection

HALF_TURN = rotation_about((0, 0, np.pi))


def test_a_track_keeps_its_choice_among_poses_that_look_alike(mesh_model_path):
    symmetry = Symmetry(np.array([0.05, 0, 0]), np.array([np.eye(3), HALF_TURN]), np.zeros((0, 3)))
    shape = replace(Model.load(mesh_model_path).shapes["cocoa"], symmetry=symmetry)
    first = pose_of(np.eye(3), (0, 0, 0.6))
    flipped = pose_of(HALF_TURN, (0.1, 0, 0.6))
    unsure_of_roll = np.diag([0, 0, 0, 0, 0, 1.0])
    steady = SteadyPoses()

    def follow(pose, track):
        found = Detection("cocoa", 1.0, (0, 0, 1, 1), pose=pose, covariance=unsure_of_roll)
        return steady.follow(found, track, shape)

    follow(first, 1)
    same = follow(flipped, 1)
    np.testing.assert_allclose(same.pose, first, atol=1e-9)
    np.testing.assert_allclose(same.box3d.pose, first @ shape.box.pose, atol=1e-9)
    np.testing.assert_allclose(same.covariance[1, [1, 5]], (0.01, -0.1), atol=1e-9)
    np.testing.assert_allclose(follow(flipped, 2).pose, flipped, atol=1e-9)
