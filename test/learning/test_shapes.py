"""3D models from a showing, against the mesh that was shown."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from dasc_ros import Recognizer, train
from dasc_ros.editing import add_classes
from dasc_ros.geometry.rigid import angle_between, inverse, moved, pose_of, rotation_about
from dasc_ros.io.datasets import read_dataset
from dasc_ros.learning.shapes import learn_shapes
from dasc_ros.learning.shapes.symmetry import symmetry_of
from dasc_ros.lesson import Lesson
from dasc_ros.pose.shape import Surface
from dasc_ros.records import Dataset, Sample, silent
from tools import recordings
from tools.rendering import backdrop, solids
from tools.rendering.posed import Showing, draw, pose_at

EMPTY = 5  # frames at the start of a showing


@pytest.fixture(scope="module")
def showing(meshes):
    """The carton turns once about the vertical, and then once head over heels, in 14 frames each."""
    return list(Showing(meshes["cocoa"], backdrop(0), frames=28))


def lesson_of(photos, folder):
    lesson = Lesson(100)
    for number, photo in enumerate(photos):
        lesson.watch(photo.image, 0.3 * number, photo.camera, photo.depth)
    return lesson.save(folder, "cocoa")


def dataset_of(photos):
    """With the true masks, but not the poses."""
    photos = [replace(each, objects=(replace(each.objects[0], label="a", pose=None),)) for each in photos]
    return Dataset(("a",), [Sample("", ("a",), partial(replace, each), has_depth=True) for each in photos])


@pytest.fixture(scope="module")
def first_turn(showing, tmp_path_factory):
    return train(lesson_of(showing[: EMPTY + 14], tmp_path_factory.mktemp("views")))


def frames_in(model, mesh):
    """Where the mesh lies in the model's frame, by the poses in three new pictures."""
    found = []
    for turn in Rotation.from_euler(
        "yxz", [(20, 10, 0), (160, -15, 40), (-50, 5, 200)], degrees=True
    ).as_matrix():
        truth = pose_at(mesh, turn, np.array([0.05, 0, 0.6]))
        photo = draw({"cocoa": mesh}, {"cocoa": truth}, backdrop(3))
        found.append(
            inverse(Recognizer(model).recognize(photo.image, camera=photo.camera).detections[0].pose) @ truth
        )
    return found


def test_a_shown_objects_frame_is_the_middle_and_the_axes_of_its_box(first_turn, meshes, products):
    assert np.allclose(first_turn.shapes["cocoa"].size, sorted(products[0].size, reverse=True), atol=0.008)
    assert not first_turn.reports[0].warnings
    for frame in frames_in(first_turn, meshes["cocoa"]):
        assert np.linalg.norm(frame[:3, 3]) < 0.012
        assert np.allclose(np.abs(frame[:3, :3]), [[0, 1, 0], [1, 0, 0], [0, 0, 1]], atol=0.06)


def test_the_frame_stays_put_when_views_are_added(first_turn, showing, meshes, products, tmp_path):
    both = add_classes(first_turn, lesson_of(showing[:EMPTY] + showing[EMPTY + 15 :], tmp_path))
    before, after = (each.shapes["cocoa"].surface.points for each in (first_turn, both))
    assert len(after) > 1.05 * len(before)  # the lid and the bottom
    assert np.allclose(np.ptp(after, axis=0), sorted(products[0].size, reverse=True), atol=0.008)
    for old, new in zip(*(frames_in(each, meshes["cocoa"]) for each in (first_turn, both)), strict=True):
        assert np.linalg.norm(old[:3, 3] - new[:3, 3]) < 0.006 and angle_between(old, new) < 0.035


def test_views_of_another_object_leave_the_model_as_it_was(first_turn, products, tmp_path):
    other = solids.write_mesh(tmp_path, "tea", solids.carton(products[1]))
    photos = list(Showing(other, backdrop(0), frames=16))[EMPTY : EMPTY + 5]
    learned = learn_shapes(dataset_of(photos), {"a": first_turn.shapes["cocoa"]}, silent)
    assert not learned.shapes and "do not fit its 3D model" in learned.warnings["a"]


def test_a_bag_with_depth_needs_no_masks(showing, products, tmp_path):
    entries = []
    for number, photo in enumerate(showing[EMPTY - 1 : EMPTY + 14], 1):
        time = number * 10**8
        entries.append(
            recordings.camera_info("/camera/camera_info", time, (640, 480), photo.camera.matrix[0, 0])
        )
        entries.append(recordings.depth_image("/camera/depth", time, photo.depth))
        image = recordings.MESSAGES.image(recordings.MESSAGES.header(time, "lens"), photo.image)
        entries.append(("/camera/image", time, image))
    (tmp_path / "cocoa").mkdir()
    recordings.write_bag(tmp_path / "cocoa/turning", entries)
    shape = learn_shapes(read_dataset(tmp_path), {}, silent).shapes["cocoa"]
    assert np.allclose(shape.size, sorted(products[0].size, reverse=True), atol=0.008)


def test_a_plain_part_is_registered_by_its_form(meshes):
    photos = list(Showing(meshes["bracket"], backdrop(1), frames=36))[EMPTY : EMPTY + 18]
    samples = learn_shapes(dataset_of(photos), {}, silent).dataset.samples
    frames = [
        inverse(one.load().objects[0].pose) @ photo.objects[0].pose
        for one, photo in zip(samples, photos, strict=True)
        if one.has_pose
    ]
    assert len(frames) >= 16
    assert max(angle_between(each, frames[0]) for each in frames) < 0.1


def test_too_little_depth_or_too_few_sides_are_told(showing):
    holes = [replace(photo, depth=photo.depth * np.nan) for photo in showing[EMPTY : EMPTY + 4]]
    learned = learn_shapes(dataset_of(holes), {}, silent)
    assert not learned.shapes and "no 3D model" in learned.warnings["a"]
    assert (
        "lacks whole sides" in learn_shapes(dataset_of(showing[EMPTY : EMPTY + 3]), {}, silent).warnings["a"]
    )


def surface_of(solid, pose, is_marked=False):
    points, faces = trimesh.sample.sample_surface(solid, 60_000, seed=0)
    colours = np.full(points.shape, 150, np.uint8)
    colours[is_marked & (points[:, 0] > 0.02) & (points[:, 2] > 0.02)] = (20, 20, 200)
    return Surface(points.astype(np.float32), solid.face_normals[faces].astype(np.float16), colours).moved(
        pose
    )


@pytest.mark.parametrize(
    ("solid", "is_marked", "turns", "axes"),
    [
        (trimesh.creation.box((0.05, 0.1, 0.15)), False, 4, 0),
        (trimesh.creation.box((0.1, 0.1, 0.1)), False, 24, 0),
        (trimesh.creation.cylinder(0.04, 0.12, 6), False, 12, 0),
        (trimesh.creation.cylinder(0.04, 0.12, 64), False, 2, 1),
        (trimesh.creation.cylinder(0.04, 0.12, 64), True, 1, 0),
        (trimesh.creation.cone(0.04, 0.12, 64), False, 1, 1),
        (trimesh.creation.icosphere(3, 0.05), False, 1, 3),
        (solids.bracket(), False, 1, 0),
    ],
)
def test_all_poses_that_look_alike_become_one(solid, is_marked, turns, axes):
    random = np.random.default_rng(0)
    frame, pose, wanted = (
        pose_of(rotation_about(random.normal(size=3)), random.normal(0, 0.1, 3)) for _ in range(3)
    )
    symmetry = symmetry_of(surface_of(solid, frame, is_marked), frame[:3, :3].T)
    assert (len(symmetry.turns), len(symmetry.axes)) == (turns, axes)
    steady = symmetry.nearest(pose, wanted)
    assert np.allclose(moved(symmetry.centre, steady), moved(symmetry.centre, pose))
    for turn in symmetry.turns:
        turn = turn @ rotation_about(random.normal(size=axes) @ symmetry.axes)
        alike = pose @ pose_of(turn, symmetry.centre - turn @ symmetry.centre)
        assert angle_between(symmetry.nearest(alike, wanted), steady) < 0.06
