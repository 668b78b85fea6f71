"""Floors for accuracy on real photos, with the defaults."""

import json

import cv2
import numpy as np
import pytest
import trimesh

from dasc_ros import Intrinsics, Recognizer, train
from dasc_ros.detection.depth import locate
from dasc_ros.evaluation.contenders import ModelContender
from dasc_ros.evaluation.evaluate import evaluate
from dasc_ros.evaluation.truth import NO_OBJECTS, open_truth
from dasc_ros.geometry.boxes import overlaps
from dasc_ros.geometry.rigid import moved


def figures(model, folder, labels=None):
    with open_truth(folder, labels) as truth:
        return evaluate([ModelContender(model, None)], truth).scores[0].figures()


@pytest.mark.parametrize(
    ("name", "split", "floors"),
    [
        (
            "groceries",
            "train",
            {"ap50": 63, "precision": 0.87, "recall": 0.5, "feature_precision": 0.9, "feature_recall": 0.62},
        ),
        ("ycb", "views", {"ap50": 76.5, "precision": 0.945, "recall": 0.635}),
    ],
    ids=["groceries", "ycb"],
)
def test_objects_are_found_and_little_else(shared_data, tmp_path, name, split, floors):
    train(shared_data / name / split).save(tmp_path / "model")
    found = figures(tmp_path / "model", shared_data / name / "test")
    assert {key: found[key] for key in floors if found[key] < floors[key]} == {}
    assert figures(tmp_path / "model", shared_data / "no_objects", NO_OBJECTS)["false_per_frame"] <= 0.02


def test_real_depth_gives_boxes_that_fit_and_positions_on_the_objects(shared_data):
    recognizer, folder = Recognizer(train(shared_data / "ycb/views")), shared_data / "poses"
    frames = json.loads((folder / "test/poses.json").read_text())

    meshes = {
        name: trimesh.load(folder / f"meshes/{name}/textured.obj", force="mesh", skip_materials=True)
        for name in ("sugar_box", "power_drill")
    }

    def position(frame, name):
        """The object's true points, and the position of the detection that lies on it."""
        image = cv2.imread(str(folder / f"test/{frame}.jpg"))
        depth = cv2.imread(str(folder / f"test/{frame}_depth.png"), cv2.IMREAD_UNCHANGED) / 1000
        result = recognizer.recognize(image, min_score=0)
        points = moved(meshes[name].vertices, np.array(frames[frame]["poses"][name]))
        pixels = Intrinsics(frames[frame]["K"]).project(points)
        fits = overlaps([*pixels.min(axis=0), *pixels.max(axis=0)], [each.box for each in result.detections])[
            0
        ]
        best = (fits * [each.label == name for each in result.detections]).argmax()
        return points, locate(result, depth, frames[frame]["K"], (640, 480))[best]

    _, sugar = position("rgbd_0049", "sugar_box")
    assert sorted(sugar.size) == pytest.approx([0.038, 0.089, 0.175], abs=0.015)
    surface, drill = position("rgbd_0050", "power_drill")
    assert np.linalg.norm(surface - drill.centre, axis=1).min() < 0.01
