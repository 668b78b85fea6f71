"""Poses through the public calls, against the truth of rendered frames."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dasc_ros import Intrinsics, Model, Recognizer
from dasc_ros.cli.models import print_classes
from dasc_ros.errors import DataError, ModelError
from dasc_ros.geometry.rigid import angle_between, moved
from dasc_ros.pose.closeup import closeup_of
from dasc_ros.pose.estimator import PoseEstimator, matched_poses
from dasc_ros.pose.landmarks import PointMatches, landmarks_in
from dasc_ros.records import Detection
from tools.rendering import backdrop, photograph
from tools.rendering.posed import draw, measured, pose_at


@pytest.fixture(scope="module")
def recognizer(mesh_model_path):
    return Recognizer.load(mesh_model_path)


def frame(meshes, name, seed, distance=0.7):
    random = np.random.default_rng(seed)
    middle = np.multiply(distance, (*random.uniform(-0.22, 0.22, 2), 1))
    pose = pose_at(meshes[name], Rotation.from_quat(random.normal(size=4)).as_matrix(), middle)
    photo = draw(meshes, {name: pose}, backdrop(seed))
    return replace(photo, image=photograph(photo.image, random), depth=measured(photo.depth, random))


def is_close(pose, truth, millimetres, degrees):
    is_near = pose is not None and np.linalg.norm(pose[:3, 3] - truth[:3, 3]) < millimetres / 1000
    return is_near and np.degrees(angle_between(pose, truth)) < degrees


def in_box(recognizer, photo, label, box, depth=None):
    """As a detector without matches would ask."""
    result = replace(recognizer.recognize(photo.image), detections=[Detection(label, 0.9, box)])
    return recognizer.with_poses(result, photo.image, photo.camera, depth).detections[0]


@pytest.mark.parametrize("seed", range(6))
def test_a_printed_carton_is_posed_from_colour_and_better_with_depth(recognizer, meshes, seed):
    photo = frame(meshes, "cocoa", seed)
    truth = photo.objects[0].pose
    by_colour = recognizer.recognize(photo.image, camera=photo.camera.matrix).detections[0]
    by_depth = recognizer.recognize(photo.image, camera=photo.camera, depth=photo.depth).detections[0]
    assert is_close(by_colour.pose, truth, 12, 3) and is_close(by_depth.pose, truth, 3, 2)
    assert np.allclose(by_depth.pose[:3, :3] @ by_depth.pose[:3, :3].T, np.eye(3))
    assert by_depth.covariance[2, 2] < by_colour.covariance[2, 2]


def test_a_plain_part_is_posed_from_its_box_alone(recognizer, meshes):
    photos = [frame(meshes, "bracket", seed, 0.5) for seed in range(10)]
    for has_depth, millimetres, least in ((False, 25, 7), (True, 5, 9)):
        found = [
            in_box(recognizer, each, "bracket", each.objects[0].box, each.depth if has_depth else None)
            for each in photos
        ]
        pairs = zip(found, photos, strict=True)
        assert sum(is_close(one.pose, photo.objects[0].pose, millimetres, 8) for one, photo in pairs) >= least


def test_the_box_is_the_meshs_although_its_origin_is_a_corner(recognizer, meshes):
    photo = frame(meshes, "bracket", 0, 0.5)
    box = in_box(recognizer, photo, "bracket", photo.objects[0].box, photo.depth).box3d
    assert np.allclose(box.size, (0.12, 0.05, 0.075), atol=0.001)
    assert np.allclose(box.pose[:3, 3], moved(box.size / 2, photo.objects[0].pose), atol=0.004)


def test_the_covariance_is_as_large_as_the_errors(recognizer, meshes):
    surprises = []
    for photo in (frame(meshes, "cocoa", seed) for seed in range(10, 18)):
        found, truth = (
            recognizer.recognize(photo.image, camera=photo.camera).detections[0],
            photo.objects[0].pose,
        )
        turn = Rotation.from_matrix(truth[:3, :3] @ found.pose[:3, :3].T).as_rotvec()
        error = np.append(truth[:3, 3] - found.pose[:3, 3], turn)
        assert np.linalg.eigvalsh(found.covariance).min() > 0
        surprises.append(error @ np.linalg.solve(found.covariance, error))
    assert 0.1 < np.median(surprises) < 12.6  # which 95% of right ones would stay under


def test_a_pose_that_the_image_or_the_depth_does_not_bear_out_is_left_out(recognizer, meshes):
    photo = frame(meshes, "cocoa", 1)
    empty = replace(photo, image=backdrop(0))
    assert in_box(recognizer, empty, "cocoa", photo.objects[0].box).pose is None
    for poster in (0.35, 1.4):  # metres away
        found = recognizer.recognize(photo.image, camera=photo.camera, depth=np.full((480, 640), poster))
        assert found.detections[0].label == "cocoa" and found.detections[0].pose is None


def test_among_doubtful_detections_one_whose_pose_is_borne_out_comes_first(recognizer, meshes):
    photo = frame(meshes, "bracket", 0, 0.5)
    box, plain = photo.objects[0].box, recognizer.recognize(photo.image)
    sure = Detection("bracket", 0.6, (0, 0, 70, 60))
    detections = [sure, Detection("bracket", 0.2, (570, 0, 640, 60)), Detection("bracket", 0.05, box)]
    clusters = np.arange(len(plain.features), dtype=np.int32) % 4 - 1
    result = replace(plain, features=replace(plain.features, clusters=clusters), detections=detections)

    placed = recognizer.placed(result, photo.image, photo.camera, photo.depth)
    assert placed.detections[0] == sure and placed.detections[1].box == box
    assert 0.3 < placed.detections[1].score < recognizer.model.settings.min_score
    assert placed.features.clusters[:4].tolist() == [-1, 0, 2, 1]
    assert recognizer.with_poses(result, photo.image, photo.camera, photo.depth).detections == detections


def test_a_model_that_is_fatter_than_its_object_gives_the_same_distance(recognizer, meshes):
    """As scans are. Its rim alone would put the carton 3% further off."""
    shape = recognizer.model.shapes["cocoa"]
    points = shape.sides.edge_points.copy()
    points[:, ::2] += np.float16(0.01) * shape.sides.edge_normals[:, ::2]
    fat = replace(shape, sides=replace(shape.sides, edge_points=points))
    ratios = []
    for photo in (frame(meshes, "cocoa", seed) for seed in range(6)):
        true, fattened = (
            PoseEstimator(each).locate(photo.image, None, photo.camera, photo.objects[0].box, least_chance=0)
            for each in (shape, fat)
        )
        ratios.append(fattened.pose[2, 3] / true.pose[2, 3])
    assert np.median(ratios) == pytest.approx(1, abs=0.006)


def test_matches_on_one_face_give_its_true_lean_although_their_view_leans_the_other_way(recognizer, meshes):
    shape, camera = recognizer.model.shapes["cocoa"], frame(meshes, "cocoa", 0).camera
    taught, true = Rotation.from_euler("y", [[-22], [22]], degrees=True).as_matrix()
    truth = pose_at(meshes["cocoa"], true, np.array([0, 0, 0.9]))
    photo, face = draw(meshes, {"cocoa": truth}), shape.surface[shape.surface.normals[:, 2] < -0.99].some(40)
    matches = PointMatches(
        pixels=camera.project(moved(face.points, truth)).astype(np.float32),
        points=face.points.astype(float),
        weights=np.ones(40, np.float32),
        rotations=np.tile(taught, (40, 1, 1)),
        turns=np.full(40, camera.matrix[0, 0] / 0.9, complex),
    )
    closeup = closeup_of(photo.image, None, camera, photo.objects[0].box, shape.diameter)
    starts = matched_poses(landmarks_in(closeup, camera, shape, matches), closeup)
    angles = [angle_between(closeup.rotation.T @ start, truth) for start in starts]
    assert angles[0] > 0.5 and min(angles) < 0.1


@pytest.mark.parametrize("hole", [0.0, np.nan, np.inf])
def test_without_any_measured_depth_the_colour_decides(recognizer, meshes, hole):
    photo = frame(meshes, "cocoa", 2)
    depths = (None, np.full((240, 320), hole))
    poses = [
        recognizer.recognize(photo.image, camera=photo.camera, depth=each).detections[0].pose
        for each in depths
    ]
    assert np.array_equal(*poses) and poses[0] is not None


def test_two_copies_get_a_pose_each(recognizer, meshes):
    turns = Rotation.from_euler("yx", [(25, 15), (200, -20)], degrees=True).as_matrix()
    truths = [
        pose_at(meshes["cocoa"], turn, np.array([x, 0, 0.7]))
        for turn, x in zip(turns, (-0.12, 0.12), strict=True)
    ]
    photo = draw(dict.fromkeys("ab", meshes["cocoa"]), dict(zip("ab", truths, strict=True)))
    found = sorted(
        recognizer.recognize(photo.image, camera=photo.camera).detections, key=lambda each: each.box
    )
    assert all(is_close(each.pose, truth, 10, 3) for each, truth in zip(found, truths, strict=True))


def test_a_distorting_lens_another_resolution_and_grey_give_the_same_pose(recognizer, meshes):
    photo = frame(meshes, "cocoa", 4, 0.55)
    lens = Intrinsics(photo.camera.matrix, (640, 480), (-0.35, 0.1, 0, 0, 0))
    large = Intrinsics.for_image(lens, (1280, 960))
    rays = large.points(np.argwhere(np.ones((960, 1280)))[:, ::-1] + 0.5, np.ones(960 * 1280))
    sources = (photo.camera.project(rays) - 0.5).reshape(960, 1280, 2).astype(np.float32)
    bent = cv2.remap(photo.image, sources, None, cv2.INTER_LINEAR)
    for image in (bent, cv2.cvtColor(bent, cv2.COLOR_BGR2GRAY)):
        assert is_close(
            recognizer.recognize(image, camera=lens).detections[0].pose, photo.objects[0].pose, 8, 3
        )


@pytest.mark.parametrize("box", [(0, 0, 640, 480), (636, 476, 640, 480), (0, 200, 640, 204), (9, 9, 9, 9)])
def test_odd_boxes_give_no_pose_and_no_error(recognizer, meshes, box):
    photo = replace(frame(meshes, "cocoa", 0), image=backdrop(1))
    assert in_box(recognizer, photo, "bracket", box, photo.depth).pose is None


def test_poses_need_a_camera_and_depth_in_metres(recognizer, meshes):
    photo = frame(meshes, "cocoa", 0)
    assert recognizer.recognize(photo.image).detections[0].pose is None
    with pytest.raises(DataError, match="calibration"):
        recognizer.recognize(photo.image, depth=photo.depth)
    with pytest.raises(DataError, match="metres"):
        recognizer.recognize(photo.image, camera=photo.camera, depth=np.ones((480, 640), np.uint16))


def test_sizes_are_printed(recognizer, capsys):
    print_classes(recognizer.model, ["bracket"])
    assert "120 x 50 x 75" in capsys.readouterr().out


def test_a_file_whose_3d_model_has_another_form_is_refused(recognizer, tmp_path):
    taught = recognizer.model.taught[0]
    sides = replace(taught.shape.sides, edge_points=taught.shape.sides.edge_points[:, :5])
    recognizer.model.with_classes([replace(taught, shape=replace(taught.shape, sides=sides))]).save(
        tmp_path / "a"
    )
    with pytest.raises(ModelError, match="3D models"):
        Model.load(tmp_path / "a")
