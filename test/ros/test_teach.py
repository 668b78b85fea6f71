import re
import shutil
import time
from itertools import cycle, islice

import numpy as np
from sensor_msgs.msg import CompressedImage

from dasc_ros import Model
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.io.messages import read_detections
from dasc_ros.lesson import Stage
from dasc_ros.ros.lesson_camera import Topics, shots
from dasc_ros.ros.session import every
from dasc_ros.ros.spatial_messages import MESSAGES
from tools import rendering
from tools.depth_camera import DepthCamera
from tools.harness import Process, client_of, expect, jpeg, program
from tools.rendering import solids
from tools.rendering.posed import Showing


def test_an_object_that_is_shown_is_then_found_and_the_node_never_stops(
    start, model_path, products, unknown_product, tmp_path
):
    model = shutil.copy(model_path, tmp_path / "kitchen.dasc")
    node, client = start(model=model)
    room = rendering.backdrop(3)
    empty = [rendering.render([], room, seed=seed).image for seed in range(3)]
    yaws = [0, 30, -30, 15, -15, 45, -45, 90, 180, 270]  # a loaded machine may see only the first few
    turning = [rendering.render([rendering.Placement(unknown_product, yaw=yaw)], room).image for yaw in yaws]
    new_scenes = [rendering.random_scene([unknown_product, products[0]], seed) for seed in (21, 22, 23)]
    client.listen("detections")
    camera = client.camera()

    def found(scene):
        return {each.label: each.box for each in read_detections(*client.ask(camera, scene.image))}

    assert all(found(scene).keys() == {"cocoa"} for scene in new_scenes)
    command = ("teach", "müsli 2", "--model", model, "--seconds", 2, "--node", f"{node.namespace}/dasc")
    with Process(program("dasc"), *command) as teacher:
        before, after = cycle(empty), cycle(turning)
        while teacher.popen.poll() is None:
            frame = next(after if Stage.WAITING.value in teacher.output else before)
            client.ask(camera, frame)  # every frame is answered, throughout
            time.sleep(0.1)
        assert teacher.finish() == 0, teacher.output
        assert "The node is now serving" in teacher.output

    for scene in new_scenes:
        boxes = found(scene)
        assert boxes.keys() == {"cocoa", "müsli 2"}
        truth = [each.box for each in scene.objects if each.label == unknown_product.name]
        assert overlaps([boxes["müsli 2"]], truth) > 0.5
    expect(lambda: len(client.heard["label_info"][-1].class_map) == 4, "the new label")
    views = tmp_path / "kitchen_views/müsli 2"
    assert len(list(views.glob("*.jpg"))) == len(list(views.glob("*_mask.png"))) >= 3


def test_with_the_nodes_depth_camera_a_lesson_gives_a_3d_model(start, model_path, unknown_product, tmp_path):
    model = shutil.copy(model_path, tmp_path / "kitchen.dasc")
    node, client = start(model=model)
    mesh = solids.write_mesh(tmp_path, "mesh", solids.carton(unknown_product))
    photos = list(islice(Showing(mesh, rendering.backdrop(3), frames=24), 11))
    camera = DepthCamera(client, photos[0].image, outputs=["detections"])
    command = ("teach", "shown", "--model", model, "--seconds", 3, "--node", f"{node.namespace}/dasc")
    with Process(program("dasc"), *command) as teacher:
        before, after = cycle(photos[:5]), cycle(photos[5:])
        while teacher.popen.poll() is None:
            photo = next(after if Stage.WAITING.value in teacher.output else before)
            if Stage.DONE.value not in teacher.output:
                camera.image = photo.image
                camera.send(client.header(), photo.depth)
            time.sleep(0.3)
        assert teacher.finish() == 0, teacher.output
    assert np.allclose(Model.load(model).shapes["shown"].size[:2], unknown_product.size[1::-1], atol=0.015)


def test_depth_that_is_asked_for_but_not_there_says_why(image):
    with client_of("/desk") as client:
        camera = client.camera(wait=False)
        every(0.1, client.node, lambda: camera.publish(MESSAGES.image(client.header(), image)))
        shot = next(shots(client.node, Topics("image", "aligned_depth")))
        assert shot.depth is None and "/desk/camera_info" in shot.problem


def test_a_wrong_topic_is_named_beside_those_that_exist_and_leaves_no_files(tmp_path):
    with client_of("/desk") as client:
        client.camera(wait=False)
        command = ("teach", "mug", "--model", tmp_path / "new" / "kitchen.dasc", "--topic", "/webcam")
        with Process(program("dasc"), *command) as teacher:
            assert teacher.finish() == 1, teacher.output
            assert re.search(r"/webcam: it has no publisher.*--topic.*/desk/image", teacher.output)
    assert list(tmp_path.iterdir()) == []


def test_a_camera_that_sends_only_compressed_frames_is_used_all_the_same(image):
    with client_of("/desk") as client:
        camera = client.camera("image/compressed", CompressedImage, wait=False)
        every(0.1, client.node, lambda: camera.publish(jpeg(client.header(), image)))
        assert next(shots(client.node, Topics("image"))).image.shape == image.shape
