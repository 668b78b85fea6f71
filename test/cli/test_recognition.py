import json

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from dasc_ros import Recognizer
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.io.bags import Bag
from dasc_ros.io.frames import open_frames
from dasc_ros.io.images import read_image, write_image
from dasc_ros.io.messages import read_detections, stamp_of
from dasc_ros.io.videos import Video
from tools.recordings import PERIOD, START, camera, camera_info, depth_image, write_bag, write_video
from tools.rendering import posed


@pytest.fixture(scope="module")
def results(recognizer, scenes):
    return [recognizer.recognize(scene.image) for scene in scenes]


def answers(lines):
    return [
        (line["label"], [(each["label"], each["score"], *each["box"]) for each in line["detections"]])
        for line in lines
    ]


def test_a_folder_and_lossless_bags_give_the_librarys_results(
    dasc, model_path, labelled_split, bag, scenes, results, tmp_path
):
    expected = [
        (result.label, [(each.label, each.score, *each.box) for each in result.detections])
        for result in results
    ]
    assert all(detections for _, detections in expected)
    assert dasc("recognize", model_path, labelled_split / "images", "-o", "out.jsonl").status == 0
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(line["source"], line["stamp"]) for line in lines] == [
        (f"scene_{n:03}.png", None) for n in range(6)
    ]
    assert answers(lines) == expected
    for entry, detection in zip(lines[0]["detections"], results[0].detections, strict=True):
        np.testing.assert_allclose(entry["outline"], detection.outline, atol=0.051)
    other = write_bag(tmp_path / "png", camera((scene.image for scene in scenes), form="png"), "sqlite3")
    for path in (bag, other):
        lines = dasc("recognize", model_path, path).lines
        assert answers(lines) == expected
        assert [line["stamp"] for line in lines] == [(START + n * PERIOD) / 10**9 for n in range(6)]


def test_a_turned_12_megapixel_photo_gets_boxes_in_its_upright_pixels(
    dasc, model_path, scenes, results, tmp_path
):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = cv2.resize(np.rot90(scenes[0].image[..., ::-1]), (3000, 4000), interpolation=cv2.INTER_CUBIC)
    Image.fromarray(stored).save(tmp_path / "IMG_1.JPG", exif=exif.tobytes())
    (line,) = dasc("recognize", model_path, "IMG_1.JPG", "--draw", "drawn.jpg").lines
    assert Image.open(tmp_path / "drawn.jpg").size == (4000, 3000)
    best = results[0].detections[0]
    boxes = [each["box"] for each in line["detections"] if each["label"] == best.label]
    assert overlaps(np.multiply(best.box, 4000 / 640), boxes).max() > 0.7


def test_a_video_gets_tracks_and_an_annotated_video(dasc, model_path, scenes, tmp_path):
    write_video(tmp_path / "in.avi", [np.roll(scenes[0].image, 3 * step, axis=1) for step in range(5)])
    lines = dasc("recognize", model_path, "in.avi", "--tracks", "--draw", "out.mp4").lines
    before, after = ({each["id"]: each["label"] for each in line["tracks"]} for line in lines[-2:])
    assert before and before.items() <= after.items()
    video = Video(tmp_path / "out.mp4")
    assert (video.rate, len(list(video))) == (10, 5)


def test_pictures_and_the_nodes_topics(dasc, model_path, bag, results, tmp_path):
    assert dasc("recognize", model_path, bag, "--draw", "drawn", "--bag", "new", "--tracks").status == 0
    assert [read_image(path).shape for path in (tmp_path / "drawn").iterdir()] == [(480, 640, 3)] * 6
    with Bag(tmp_path / "new") as written:
        outputs = [
            f"/dasc/{name}" for name in ("features", "detections", "classification", "annotated", "tracks")
        ]
        counts = {topic.name: topic.messages for topic in written.topics.values()}
        assert counts == dict.fromkeys(["/camera/image_raw", *outputs], 6) | {"/dasc/label_info": 1}
        _, message = next(written.messages(["/dasc/detections"]))
    assert (stamp_of(message), message.header.frame_id) == (START, "lens")
    np.testing.assert_allclose(
        [each.box for each in read_detections(message)],
        [each.box for each in results[0].detections],
        atol=1e-3,
    )


def test_a_reused_folder_shows_the_last_run_and_keeps_the_users_files(
    dasc, model_path, bag, labelled_split, tmp_path
):
    photo = labelled_split / "images/scene_000.png"
    assert dasc("recognize", model_path, bag, "--draw", "drawn", "-o", "drawn/run.jsonl").status == 0
    assert dasc("recognize", model_path, photo, "--draw", "drawn").status == 0
    assert sorted(path.name for path in tmp_path.glob("drawn/*")) == ["000000_scene_000.jpg", "run.jsonl"]
    assert dasc("recognize", model_path, "drawn/000000_scene_000.jpg", "--draw", "drawn").refused("the input")
    write_image("drawn/202501_holiday.jpg", read_image(photo))
    assert dasc("recognize", model_path, bag, "--draw", "drawn").refused("202501_holiday.jpg is not from")
    assert len(list(tmp_path.glob("drawn/*"))) == 3


@pytest.mark.parametrize("drawing", ["drawn", "drawn.jpg", "drawn.mp4"])
def test_an_image_too_long_for_the_drawings_format_is_drawn_smaller(dasc, model_path, scenes, drawing):
    write_image("long.bmp", np.tile(scenes[0].image[200:300], (1, 110, 1))[:, :70_000])
    assert dasc("recognize", model_path, "long.bmp", "--draw", drawing).status == 0
    with open_frames(drawing) as frames:
        ((height, width, _),) = (frame.load().shape for frame in frames)
    assert width / height == pytest.approx(700, rel=0.05)


@pytest.fixture(scope="module")
def posed_photo(meshes):
    turned = Rotation.from_euler("xy", (20, 30), degrees=True).as_matrix()
    pose = posed.pose_at(meshes["cocoa"], turned, np.array([0.03, 0.01, 0.5]))
    return posed.draw({"cocoa": meshes["cocoa"]}, {"cocoa": pose}), pose


def only_cocoa(outcome):
    (line,) = outcome.lines
    (found,) = (each for each in line["detections"] if each["label"] == "cocoa")
    return found


def test_a_bags_depth_and_calibration_give_the_librarys_pose(dasc, mesh_model_path, posed_photo, tmp_path):
    photo, true_pose = posed_photo
    info = camera_info("/camera/camera_info", START, (640, 480), photo.camera.matrix[0, 0])
    entries = [*camera([photo.image]), info]
    with_depth = write_bag(tmp_path / "rgbd", [*entries, depth_image("/camera/depth", START, photo.depth)])
    found = only_cocoa(dasc("recognize", mesh_model_path, with_depth, "--draw", "drawn.png"))
    np.testing.assert_allclose(found["pose"], true_pose, atol=0.02)
    matrix, metres = info[2].k.reshape(3, 3), np.rint(photo.depth * 1000) / 1000
    expected, *_ = (
        Recognizer.load(mesh_model_path).recognize(photo.image, camera=matrix, depth=metres).detections
    )
    np.testing.assert_allclose(found["pose"], expected.pose, atol=1e-5)
    np.testing.assert_allclose(found["box3d"]["size"], expected.box3d.size, atol=1e-6)
    x, y = photo.camera.project((true_pose @ (0.04, 0, 0, 1))[:3])[0].astype(int)
    assert (read_image("drawn.png")[y - 2 : y + 3, x] == (0, 0, 255)).all(axis=1).any()

    unregistered = depth_image("/camera/depth", START, photo.depth * 2, "other")
    outcome = dasc("recognize", mesh_model_path, write_bag(tmp_path / "rgb", [*entries, unregistered]))
    np.testing.assert_allclose(only_cocoa(outcome)["pose"], true_pose, atol=0.05)
    assert outcome.status == 0
    assert "no depth: /camera/depth: the depth is in the frame 'other'" in outcome.err


def test_depth_gives_a_box_to_a_class_without_a_3d_model(dasc, model_path, posed_photo, tmp_path):
    photo, true_pose = posed_photo
    info = camera_info("/camera/camera_info", START, (640, 480), photo.camera.matrix[0, 0])
    entries = [*camera([photo.image]), info, depth_image("/camera/depth", START, photo.depth)]
    found = only_cocoa(dasc("recognize", model_path, write_bag(tmp_path / "rgbd", entries)))
    assert found["pose"] is None
    np.testing.assert_allclose(np.array(found["box3d"]["pose"])[:3, 3], true_pose[:3, 3], atol=0.03)


def test_a_photo_gets_its_pose_from_a_camera_file(dasc, mesh_model_path, posed_photo, tmp_path):
    photo, true_pose = posed_photo
    write_image("a.png", photo.image)
    outcome = dasc("recognize", mesh_model_path, "a.png")
    assert only_cocoa(outcome)["pose"] is None
    assert "poses need a calibration" in outcome.err
    (tmp_path / "ost.yaml").write_text(
        "image_width: 640\nimage_height: 480\n"
        f"camera_matrix: {{data: {photo.camera.matrix.ravel().tolist()}}}\n"
        "distortion_coefficients: {data: [0, 0, 0, 0, 0]}"
    )
    found = only_cocoa(dasc("recognize", mesh_model_path, "a.png", "--camera-file", "ost.yaml"))
    np.testing.assert_allclose(found["pose"], true_pose, atol=0.05)


def test_a_damaged_bag_is_answered_as_far_as_it_goes_and_fails(dasc, model_path, scenes, tmp_path):
    entries = list(camera(scene.image for scene in scenes[:4]))
    entries[1][2].encoding = "h264"
    file = write_bag(tmp_path / "bag", entries) / "bag.mcap"
    file.write_bytes(file.read_bytes()[:-500_000])
    assert dasc("recognize", model_path, "bag", "-o", "out.jsonl").refused("bag.mcap is cut off")
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(bool(line["detections"]), line.get("broken")) for line in lines] == [
        (True, None),
        (False, True),
        (True, None),
    ]
