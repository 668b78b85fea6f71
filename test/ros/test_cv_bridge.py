"""cv_bridge is the oracle for the frames that it reads correctly: unpadded, in its encodings."""

import cv2
import numpy as np
import pytest
from std_msgs.msg import Header

from dasc_ros.io.encodings import decode_compressed, decode_depth, decode_image
from dasc_ros.io.images import as_bgr
from dasc_ros.ros.spatial_messages import MESSAGES
from tools.harness import encoded

cv_bridge = pytest.importorskip("cv_bridge", reason="cv_bridge is not installed; `make test-robot` has it")

bridge = cv_bridge.CvBridge()
BAYER = [f"bayer_{pattern}8" for pattern in ("rggb", "bggr", "gbrg", "grbg")]


@pytest.mark.parametrize("encoding", ["mono8", "bgr8", "rgb8", "bgra8", "rgba8", "yuv422", *BAYER])
def test_8_bit_frames_decode_as_cv_bridge_decodes_them(image, encoding):
    message = encoded(Header(), image, encoding)
    assert np.array_equal(as_bgr(decode_image(message)), bridge.imgmsg_to_cv2(message, "bgr8"))


@pytest.mark.parametrize("encoding", ["mono16", "bgr16", "rgb16", "bgra16", "rgba16"])
def test_16_bit_frames_decode_as_cv_bridge_decodes_them(image, encoding):
    message = encoded(Header(), image, encoding)
    theirs = bridge.imgmsg_to_cv2(message, "mono8" if encoding == "mono16" else "bgr8")
    assert cv2.absdiff(decode_image(message), theirs).max() <= 1


def test_we_read_what_cv_bridge_writes(image):
    assert np.array_equal(decode_compressed(bridge.cv2_to_compressed_imgmsg(image, "png")), image)
    metres = np.linspace(0.5, 3, 48, dtype=np.float32).reshape(6, 8)
    assert np.array_equal(decode_depth(bridge.cv2_to_imgmsg(metres)), metres)
    millimetres = (metres * 1000).astype(np.uint16)
    assert decode_depth(bridge.cv2_to_imgmsg(millimetres)) == pytest.approx(millimetres / 1000)


def test_cv_bridge_reads_our_images(image):
    assert np.array_equal(bridge.imgmsg_to_cv2(MESSAGES.image(Header(), image), "bgr8"), image)


def test_cv_bridge_reads_the_annotated_topic(client, image):
    client.listen("annotated")
    (message,) = client.ask(client.camera(), image, ["annotated"])
    assert np.array_equal(bridge.imgmsg_to_cv2(message, "bgr8"), decode_image(message))
