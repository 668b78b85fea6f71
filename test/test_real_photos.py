"""Floors for accuracy on real photos, with the defaults."""

import pytest

from dasc_ros import train
from dasc_ros.evaluation.contenders import ModelContender
from dasc_ros.evaluation.evaluate import evaluate
from dasc_ros.evaluation.truth import NO_OBJECTS, open_truth


def figures(model, folder, labels=None):
    with open_truth(folder, labels) as truth:
        return evaluate([ModelContender(model, None)], truth).scores[0].figures()


@pytest.mark.parametrize(
    ("name", "split", "floors"),
    [
        (
            "groceries",
            "train",
            {"ap50": 62, "precision": 0.85, "recall": 0.45, "feature_precision": 0.7, "feature_recall": 0.5},
        ),
        ("ycb", "views", {"ap50": 72}),
    ],
    ids=["groceries", "ycb"],
)
def test_objects_are_found_and_little_else(shared_data, tmp_path, name, split, floors):
    train(shared_data / name / split).save(tmp_path / "model")
    found = figures(tmp_path / "model", shared_data / name / "test")
    assert {key: found[key] for key in floors if found[key] < floors[key]} == {}
    assert figures(tmp_path / "model", shared_data / "no_objects", NO_OBJECTS)["false_per_frame"] <= 0.03
