"""Whole-image classifiers run in the node like any other model."""

import pytest
from std_srvs.srv import Trigger

from dasc_ros import Recognizer, Settings, train
from dasc_ros.io.datasets import read_dataset
from dasc_ros.records import Dataset

SMALL = {"atoms": 32, "class_features": 200, "codewords": 32, "class_codewords": 8, "resolution": 160}
METHODS = [
    ("categories", {}),
    ("paper", {}),
    ("paper", {"classifier": "reconstruction"}),
    ("paper", {"classifier": "svm", "encoder": "category_saliency", "joined_encoder": "dasc"}),
]


def test_each_kind_of_classifier_answers_on_the_classification_topic(start, class_folders, image, tmp_path):
    views, path = read_dataset(class_folders), tmp_path / "whole.dasc"
    few = Dataset(views.classes, views.samples[::4])
    models = [train(few, Settings.preset(preset).changed(SMALL | changes)) for preset, changes in METHODS]
    models[0].save(path)
    node, client = start(model=path)
    node.ready()
    client.listen("classification", "detections")
    camera = client.camera()
    for model in models:
        model.save(path)
        assert client.call("reload", Trigger).success
        classification, detections = client.ask(camera, image, ("classification", "detections"))
        expected = Recognizer(model).recognize(image).ranking
        assert expected
        assert [each.class_id for each in classification.results] == [name for name, _ in expected]
        assert [each.score for each in classification.results] == pytest.approx(
            [score for _, score in expected], abs=1e-4
        )
        assert not detections.detections
