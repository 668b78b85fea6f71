"""When nothing comes out, the node says why, on /diagnostics and in its log."""

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image

from dasc_ros.ros.inputs import Input
from dasc_ros.ros.session import every
from dasc_ros.ros.silence import explain_silence
from tools.harness import client_of, expect


def assert_explains(node, client, cause, topic):
    status = client.status(lambda status: cause in status.message and topic in status.message)
    assert topic in status.message.partition("Image topics: ")[2]
    assert status.level != DiagnosticStatus.OK
    node.wait_for(cause)


def test_a_wrong_topic(node, client):
    client.camera("/usb_cam/image_raw", wait=False)
    assert_explains(node, client, "/shared/image: it has no publisher", "/usb_cam/image_raw")


def test_a_camera_that_sends_only_compressed_frames(node, client):
    client.camera("image/compressed", CompressedImage, wait=False)
    assert_explains(node, client, "set image_transport:=compressed", "/shared/image/compressed")


def test_a_qos_mismatch(node, client, change):
    change(input_reliability="reliable")
    client.camera(reliable=False, wait=False)
    assert_explains(node, client, "QoS mismatch", "/shared/image")


def test_an_unknown_encoding(node, client):
    camera = client.camera()
    frame = Image(width=2, height=2, step=2, encoding="raw10p", data=bytes(4))
    timer = every(0.2, client.node, lambda: camera.publish(frame))
    assert_explains(node, client, "unknown encoding 'raw10p'", "/shared/image")
    timer.cancel()


@pytest.mark.parametrize(
    ("published", "kind", "listened", "transport", "cause"),
    [
        ("a", Image, "a", "raw", "connected but sends nothing"),
        ("b", Image, "b", "compressed", "set image_transport:=raw"),
        ("c/compressed", CompressedImage, "c/compressed", "raw", "image:=/quiet/c with image_transport:="),
    ],
)
def test_other_causes(published, kind, listened, transport, cause):
    with client_of("/quiet") as client:
        client.camera(published, kind, wait=False)
        expect(lambda: client.node.count_publishers(published), "the camera")
        source = Input(client.node, "image", print, listened)
        if kind is Image:  # one process cannot use two types on a topic
            source.follow(transport)
        assert cause in explain_silence(client.node, source)
