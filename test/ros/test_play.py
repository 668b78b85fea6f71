import signal

import numpy as np
from sensor_msgs.msg import CompressedImage

from dasc_ros import Recognizer
from dasc_ros.io.bags import Bag
from dasc_ros.io.messages import NANOSECONDS, stamp_of
from tools.harness import Process, client_of, expect, program


def dasc(*arguments):
    return Process(program("dasc"), *arguments)


def recorded(path, topic):
    with Bag(path) as bag:
        return [message for _, message in bag.messages([topic])]


def test_playback_that_starts_with_the_node_gets_its_first_frame_scored(
    start, write_bag, scenes, recognizer, assert_same, tmp_path
):
    images, node = [scene.image for scene in scenes[:3]], start()[0].namespace
    bag, recording = write_bag(f"{node}/image", images), tmp_path / "recording"
    with dasc("play", bag, "--record", recording, "--node", f"{node}/dasc") as player:
        assert player.finish() == 0, player.output
    first = recorded(recording, f"{node}/dasc/detections")[0]
    assert stamp_of(first) == NANOSECONDS
    assert_same(first, recognizer.recognize(images[0]).detections)


def test_real_photos_get_the_same_detections_through_the_live_node(
    start, groceries, write_bag, tmp_path, assert_same
):
    model, photos = groceries
    node = start(model=model)[0].namespace
    bag, recording = write_bag(f"{node}/image", photos), tmp_path / "recording"
    with dasc("play", bag, "--rate", "0", "--record", recording, "--node", f"{node}/dasc") as player:
        assert player.finish() == 0, player.output

    expected = [result.detections for result in map(Recognizer.load(model).recognize, photos)]
    assert any(expected)
    for message, detections in zip(recorded(recording, f"{node}/dasc/detections"), expected, strict=True):
        assert_same(message, detections)
    for topic in ("image", "dasc/features", "dasc/classification", "dasc/tracks"):
        assert len(recorded(recording, f"{node}/{topic}")) == len(photos), topic


def test_an_interrupted_loop_keeps_its_recording(client, write_bag, image, tmp_path):
    client.listen("detections")
    bag, recording = write_bag("/shared/image", [image] * 2), tmp_path / "recording"
    with dasc("play", bag, "--loop", "--record", recording, "--node", "/shared/dasc") as player:
        expect(lambda: len(client.heard["detections"]) > 5, "several passes")
        player.popen.send_signal(signal.SIGTERM)
        assert player.finish() == 0, player.output
    assert len(recorded(recording, "/shared/dasc/detections")) > 2


def test_a_ros_1_bag_is_played_as_ros_2(shared_data):
    path = shared_data / "bags/raspicam_jpg.bag"
    with Bag(path) as bag:
        topic = bag.camera()
    received = []
    with client_of("/") as client, dasc("play", path) as player:
        client.node.create_subscription(CompressedImage, topic, received.append, 5)
        assert player.finish() == 0, player.output
        expect(lambda: received, "the frame")
    assert np.array_equal(received[0].data, recorded(path, topic)[0].data)
