"""A `deep` model runs in the node like any other."""

from std_srvs.srv import Trigger

from dasc_ros import Recognizer
from dasc_ros.io.messages import read_detections


def test_the_node_publishes_patches_and_reloads(start, deep_model_path, image):
    expected = Recognizer.load(deep_model_path).recognize(image)
    assert expected.detections
    node, client = start(model=deep_model_path)
    node.ready()
    client.listen("detections", "features")
    camera = client.camera()
    assert client.call("reload", Trigger).success
    detections, features = client.ask(camera, image, ("detections", "features"))
    assert [each.label for each in read_detections(detections)] == [
        each.label for each in expected.detections
    ]
    assert features.width == len(expected.features)
