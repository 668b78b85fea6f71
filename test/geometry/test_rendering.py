import cv2
import numpy as np
import pytest
import trimesh
from scipy import ndimage
from scipy.spatial.transform import Rotation

from dasc_ros import Intrinsics
from dasc_ros.geometry.rendering import Light, render
from dasc_ros.geometry.rigid import inverse, moved, pose_of
from tools import rendering
from tools.rendering import solids
from tools.rendering.posed import draw, pose_at

CAMERA = Intrinsics(rendering.camera_matrix(), (640, 480))


@pytest.mark.parametrize("seed", range(12))
def test_depth_is_where_each_ray_enters_a_box_whatever_its_size_place_and_winding(seed, tmp_path):
    random = np.random.default_rng(seed)
    size = random.uniform(0.02, 0.3, 3)
    box = trimesh.creation.box(size).subdivide()
    box.faces = np.where(random.random((len(box.faces), 1)) < 0.5, box.faces, box.faces[:, ::-1])
    mesh = solids.write_mesh(tmp_path, "box", box, (".stl", ".ply", ".obj", ".glb")[seed % 4])
    middle = random.uniform((-0.35, -0.25, 0.5), (0.35, 0.25, 1.0))  # often partly out of the frame
    pose = pose_of(Rotation.from_quat(random.normal(size=4)).as_matrix(), middle)
    photo = draw({"box": mesh}, {"box": pose})

    rays = CAMERA.points(np.argwhere(np.ones((480, 640)))[:, ::-1] + 0.5, np.ones(480 * 640)) @ pose[:3, :3]
    crossings = (np.array([-size, size])[:, None] / 2 - moved(np.zeros(3), inverse(pose))) / rays
    enters, leaves = crossings.min(axis=0).max(axis=1), crossings.max(axis=0).min(axis=1)
    is_hit, is_drawn = enters < leaves, photo.depth.ravel() < 1.5
    assert (is_hit != is_drawn).sum() < 0.03 * is_hit.sum()
    assert np.median(np.abs(photo.depth.ravel() - enters)[is_hit & is_drawn]) < 1e-5
    points = (rays * photo.depth.reshape(-1, 1) + moved(np.zeros(3), inverse(pose)))[is_drawn]
    assert np.abs((np.abs(points) - size / 2).max(axis=1)).max() < 0.001  # half a pixel, at edges too


def test_a_carton_looks_as_the_cartons_own_renderer_draws_it(products, tmp_path):
    mesh = solids.write_mesh(tmp_path, "cocoa", solids.carton(products[0]))
    scene = rendering.render([rendering.Placement(products[0], yaw=35, pitch=0)], noise=0)
    pose = pose_of(Rotation.from_euler("y", 35, degrees=True).as_matrix(), scene.centres[0])
    mask = scene.objects[0].mask
    image = draw({"cocoa": mesh}, {"cocoa": pose}).image
    assert np.corrcoef(image[mask].ravel(), scene.image[mask].ravel())[0, 1] > 0.97


def test_a_plain_ball_is_lit_from_the_lamps_side_without_facets(tmp_path):
    ball = solids.write_mesh(tmp_path, "ball", trimesh.creation.icosphere(2, 0.1), ".stl")
    drawn = render(ball, pose_of(np.eye(3), (0, 0, 0.6)), CAMERA, Light((0.8, 0.0, -0.6)))
    row = drawn.colours[len(drawn.colours) // 2, 10:-10, 0].astype(int)
    assert row[-20] > row[20] + 50
    assert np.abs(np.diff(row)).max() <= 2


@pytest.mark.parametrize("middle", [(0, 0, -1), (0, 0, 0), (5, 0, 1)])
def test_a_mesh_behind_or_beside_the_camera_leaves_the_frame_alone(middle, tmp_path):
    sheet = solids.write_mesh(tmp_path, "sheet", trimesh.creation.box((0.01, 0.2, 0.2)))
    pose = pose_of(np.eye(3), np.add(middle, (0.3, 0, 0)))
    assert not render(sheet, pose, CAMERA, Light()).coverage.any()


def test_slivers_leave_no_cracks_and_cover_no_more(tmp_path):
    """CAD programs cut a disc into long, thin faces."""
    disc = trimesh.creation.revolve([(0, 0), (0.1, 0)], sections=2000)
    mesh = solids.write_mesh(tmp_path, "disc", disc, ".stl")
    coverage = render(mesh, pose_of(np.eye(3), (0.01, 0.02, 0.6)), CAMERA, Light()).coverage
    assert (coverage[ndimage.binary_erosion(coverage > 0, iterations=2)] == 1).all()
    assert coverage.sum() == pytest.approx(np.pi * (CAMERA.matrix[0, 0] * 0.1 / 0.6) ** 2, rel=0.002)


def test_a_mesh_of_very_thin_faces_looks_like_a_coarse_one_and_has_no_cracks(tmp_path, products):
    photos = []
    for sections in (1000, 20_000):
        mesh = solids.write_mesh(tmp_path, str(sections), solids.can(products[0], sections=sections))
        pose = pose_at(mesh, Rotation.from_rotvec([1, 0.4, 0.2]).as_matrix(), np.array([0, 0, 0.4]))
        photos.append(draw({"can": mesh}, {"can": pose}))
    coarse, dense = photos
    inside = cv2.erode(coarse.objects[0].mask.view(np.uint8), np.ones((3, 3))) > 0
    assert np.abs(dense.depth - coarse.depth)[inside].max() < 1e-3
    assert cv2.absdiff(dense.image, coarse.image)[inside].mean() < 1
