import numpy as np
import pytest

from dasc_ros.detection.tracking import Track
from dasc_ros.io.bags import MESSAGES
from dasc_ros.io.bags.types import typestore
from dasc_ros.io.messages import NO_RESULT, read_detections, read_features, stamp_of
from dasc_ros.records import NO_LABEL, Detection, Features, Result

HEADER = MESSAGES.header(1_700_000_000_999_999_999, "lens")
FEATURES = Features(
    np.array([[30.5, 40], [3, 4]], np.float32),
    ["чай", None],
    np.array([5, NO_LABEL], np.uint16),
    np.array([0.75, 0], np.float32),
    np.array([0, -1], np.int32),
)
RESULT = Result("чай", [("чай", 0.5)], FEATURES, [Detection("чай", 0.75, (10.0, 20.0, 50.0, 45.0))])


def sent(message):
    return typestore().deserialize_cdr(
        typestore().serialize_cdr(message, message.__msgtype__), message.__msgtype__
    )


@pytest.mark.parametrize("result", [RESULT, NO_RESULT])
def test_a_result_survives_the_wire(result):
    detections, cloud = (
        sent(MESSAGES.detections(HEADER, result.detections)),
        sent(MESSAGES.features(HEADER, result.features)),
    )
    features = read_features(cloud, {5: "чай"})
    assert stamp_of(detections) == 1_700_000_000_999_999_999
    assert read_detections(detections) == result.detections
    for name in ("xy", "labels", "label_numbers", "scores", "clusters"):
        assert np.array_equal(getattr(features, name), getattr(result.features, name))


def test_only_tracks_have_an_id():
    message = MESSAGES.detections(HEADER, [*RESULT.detections, Track("mug", 0.5, (0, 0, 1, 1), 12)])
    assert [detection.id for detection in message.detections] == ["", "12"]
