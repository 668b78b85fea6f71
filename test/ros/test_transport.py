"""Large frames from a best-effort camera."""

import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from dasc_ros.ros.session import every
from dasc_ros.ros.spatial_messages import MESSAGES
from dasc_ros.ros.transport import room_for_frames, socket_buffer_limit
from tools.harness import expect, values

PROFILE = Path(__file__).parents[2] / "config" / "fastdds.xml"
VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")

needs_room = pytest.mark.skipif(socket_buffer_limit() < 2**20, reason="net.core.rmem_max is under 1 MB")


@needs_room
def test_a_best_effort_vga_camera_is_answered_with_nothing_set(client, image):
    client.listen("detections")
    camera = client.camera(reliable=False)
    answers = client.heard["detections"]
    timer = every(0.5, client.node, lambda: camera.publish(MESSAGES.image(client.header(), image)))
    expect(lambda: answers, "the node to discover the camera too")
    before = values(client.status())
    expect(lambda: len(answers) > 10, "answers")
    after = values(client.status())
    timer.cancel()
    lost, received = (int(after[key]) - int(before[key]) for key in ("frames_lost", "frames_received"))
    assert lost < received / 4  # shared memory loses nine in ten


def test_frames_that_dds_loses_are_counted_and_warned_of(start):
    """The user's own profile is left alone, and the camera's shared memory cannot hold a 4K frame."""
    node, client = start(dict.fromkeys(VARIABLES, str(PROFILE)))
    node.ready()
    camera = client.camera(reliable=False)
    frames = [MESSAGES.image(client.header(), np.zeros(shape, np.uint8)) for shape in [(2160, 3840), (8, 8)]]
    timer = every(0.2, client.node, lambda: [camera.publish(frame) for frame in frames])
    status = client.status(lambda status: "DDS loses frames" in status.message)
    timer.cancel()
    assert int(values(status)["frames_lost"]) > 0
    node.wait_for("DDS loses frames")


def test_the_shipped_profile_adds_no_network_transport():
    assert [each.text for each in ElementTree.parse(PROFILE).findall(".//{*}type")] == ["SHM"]


@needs_room
@pytest.mark.parametrize(("localhost_only", "addresses"), [("1", ["127.0.0.1"]), ("0", [])])
def test_the_nodes_own_profile_honours_localhost_only(monkeypatch, localhost_only, addresses):
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", localhost_only)
    for name in VARIABLES:
        monkeypatch.setenv(name, "")
    with room_for_frames():
        allowed = ElementTree.parse(os.environ[VARIABLES[0]]).findall(".//{*}interfaceWhiteList/{*}address")
    assert [each.text for each in allowed] == addresses
