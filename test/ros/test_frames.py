"""Whatever a camera sends: any encoding, broken frames, too many frames."""

import time
from array import array

import cv2
import numpy as np
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import CompressedImage, Image

from dasc_ros.geometry.boxes import overlaps
from dasc_ros.io.encodings import ENCODINGS, decode_compressed
from dasc_ros.io.messages import read_detections, stamp_of
from dasc_ros.ros.spatial_messages import MESSAGES
from tools import rendering
from tools.harness import encoded, expect, jpeg, values


def test_every_encoding_finds_the_objects_and_padding_changes_nothing(client, products):
    scene = rendering.render([rendering.Placement(products[0])], rendering.backdrop(1))
    client.listen("detections")
    camera = client.camera()
    for encoding in ENCODINGS:
        plain, padded = (
            read_detections(*client.ask(camera, encoded(client.header(), scene.image, encoding, padding)))
            for padding in (0, 14)
        )
        assert plain == padded, encoding
        assert [each.label for each in plain] == [products[0].name], encoding
        assert overlaps([plain[0].box], [scene.objects[0].box]) > 0.7, encoding


def test_broken_frames_are_counted_and_logged_once_and_the_next_is_answered(
    node, client, image, recognizer, assert_same
):
    client.listen("detections")
    camera = client.camera()
    before, logged = values(client.status()), len(node.output)
    good = {"width": 64, "height": 48, "step": 192, "encoding": "bgr8", "data": array("B", bytes(9216))}
    faults = [{"step": 100}, {"data": array("B", bytes(50))}, {"width": 0, "height": 0}, {"encoding": "hsv8"}]
    for fault in faults * 5:
        camera.publish(Image(**good | fault))
        time.sleep(0.02)
    assert_same(*client.ask(camera, image), recognizer.recognize(image).detections)

    after = values(client.status())
    grown = {key: int(after[key]) - int(before[key]) for key in after if key.startswith("frames_")}
    assert grown["frames_answered"] == 1
    assert grown["frames_broken"] == grown["frames_received"] - grown["frames_dropped"] - 1 > 0
    expect(lambda: "dropping broken frames" in node.output[logged:], "a warning")
    assert node.output[logged:].count("dropping broken frames") <= 3


def test_an_idle_node_checks_only_some_frames(start):
    node, client = start()
    node.ready()
    camera = client.camera()
    for _ in range(30):
        camera.publish(Image(width=64, height=48, step=192, encoding="hsv8"))
        time.sleep(0.02)
    report = values(client.status())
    received, dropped, broken = (int(report[f"frames_{key}"]) for key in ("received", "dropped", "broken"))
    assert 0 < broken < (received - dropped) / 2
    assert "idle" in client.status(lambda status: "broken" not in status.message).message


def test_compressed_frames_are_answered_after_a_corrupt_one(client, change, image, recognizer, assert_same):
    change(image_transport="compressed")
    client.listen("detections")
    camera = client.camera("image/compressed", CompressedImage)
    before = values(client.status())["frames_broken"]
    camera.publish(CompressedImage(format="jpeg", data=jpeg(client.header(), image).data[:300]))
    report = values(client.status(lambda status: values(status)["frames_broken"] != before))
    assert "jpeg" in report["last_error"]

    lossy = jpeg(client.header(), image)
    assert_same(*client.ask(camera, lossy), recognizer.recognize(decode_compressed(lossy)).detections)
    png = cv2.imencode(".png", image)[1].tobytes()
    lossless = CompressedImage(header=client.header(), format="rgb8; png compressed bgr8", data=png)
    assert_same(*client.ask(camera, lossless), recognizer.recognize(image).detections)


def test_under_a_flood_the_newest_frame_wins_and_services_answer(client, change, image):
    change(max_rate=4)
    client.listen("detections")
    camera = client.camera()
    dropped = int(values(client.status())["frames_dropped"])
    frames = [MESSAGES.image(client.header(stamp), image) for stamp in range(1, 61)]
    for index, frame in enumerate(frames):
        camera.publish(frame)
        time.sleep(0.01)
        if index == 30:
            assert client.call("get_parameters", GetParameters, names=["max_rate"]).values
    client.answer("detections", frames[-1].header)

    stamps = [stamp_of(message) for message in client.heard["detections"]]
    assert len(stamps) < 40
    assert np.all(np.diff(stamps) > 0)
    report = values(client.status())
    assert int(report["frames_dropped"]) > dropped
    assert float(report["input_rate_hz"]) > float(report["output_rate_hz"]) > 0
    assert float(report["latency_p95_ms"]) >= float(report["latency_p50_ms"]) > 0
