from dataclasses import replace

import numpy as np
import pytest

from dasc_ros.evaluation.evaluate import confusion_matrix
from dasc_ros.evaluation.pairing import match
from dasc_ros.evaluation.scores import Scores
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.io.messages import NO_RESULT
from dasc_ros.records import Detection, Features

LEFT, RIGHT, FAR = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def score(frames, **options):
    """From (shapes, fields of the result) for each frame."""
    scores = Scores("model", 0.5, **options)
    for shapes, fields in frames:
        result = replace(NO_RESULT, **fields)
        scores.add(match(result.detections, shapes), result)
    return scores


def found(*detections):
    return {"detections": [Detection(*each) for each in detections]}


def test_figures_at_the_threshold():
    scores = score(
        [
            (
                [Shape("mug", LEFT), Shape("tea", RIGHT)],
                found(("mug", 0.9, LEFT), ("mug", 0.8, LEFT), ("mug", 0.7, RIGHT)),
            ),
            ([Shape("tea", LEFT)], found(("tea", 0.4, LEFT))),
            ([], found(("tea", 0.5, FAR))),
        ]
    )
    figures = scores.figures()
    assert (figures["precision"], figures["recall"], figures["false_per_frame"]) == (1 / 4, 1 / 3, 1)
    assert scores.class_figures()["mug"]["ap50"] == 100
    assert scores.class_figures()["tea"]["ap50"] == pytest.approx(100 * 51 / 101 / 2)
    assert confusion_matrix(scores.object_confusion) == (
        ["mug", "tea", None],
        [[1, 0, 0], [1, 0, 1], [1, 1, 0]],
    )


def test_counts_sizes_and_the_best_threshold():
    large = (100, 100, 200, 200)
    scores = score(
        [
            (
                [Shape("mug", LEFT), Shape("mug", large)],
                found(("mug", 0.9, large), ("tea", 0.6, FAR), ("mug", 0.31, LEFT)),
            ),
            ([Shape("tea", LEFT)], found(("tea", 0.7, LEFT), ("tea", 0.2, FAR))),
        ]
    )
    figures = scores.figures()
    assert figures["count_error"] == 1  # a mug too few and a tea too many do not cancel
    assert (figures["f1"], figures["best_threshold"], figures["best_f1"]) == (2 / 3, 0.3, 6 / 7)
    assert scores.recall_by_size() == [(0, 32, 2, 0.5), (64, 128, 1, 1)]


def random_frame(rng):
    shapes, detections = [], []
    for _ in range(rng.integers(0, 6)):
        corner, size, label = rng.uniform(0, 200, 2), rng.uniform(20, 90, 2), str(rng.integers(3))
        box = np.r_[corner, corner + size]
        is_crowd = rng.random() < 0.1
        shapes.append(Shape(label, tuple(box), ignored=is_crowd, is_crowd=is_crowd))
        for _ in range(rng.integers(0, 4)):
            given = label if rng.random() < 0.8 else str(rng.integers(4))
            detections.append(Detection(given, round(rng.random(), 2), tuple(box + rng.uniform(-9, 9, 4))))
    return shapes, {"detections": sorted(detections, key=lambda each: -each.score)}


@pytest.mark.parametrize("seed", range(3))
def test_ap_equals_pycocotools_with_crowds_and_tied_scores(seed):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    rng = np.random.default_rng(seed)
    frames = [random_frame(rng) for _ in range(40)]

    def entry(image, item):
        x1, y1, x2, y2 = item.box
        return {
            "image_id": image,
            "category_id": int(item.label),
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": 1,
        }

    objects = [
        entry(n, each) | {"iscrowd": each.ignored} for n, (shapes, _) in enumerate(frames) for each in shapes
    ]
    truth = coco.COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(frames))],
        "categories": [{"id": number} for number in range(4)],
        "annotations": [each | {"id": number} for number, each in enumerate(objects, 1)],
    }
    truth.createIndex()
    given = [
        entry(n, each) | {"score": each.score}
        for n, (_, got) in enumerate(frames)
        for each in got["detections"]
    ]
    reference = cocoeval.COCOeval(truth, truth.loadRes(given), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()
    figures = score(frames).figures()
    assert [figures["ap50_95"], figures["ap50"]] == pytest.approx(100 * reference.stats[:2], abs=1e-6)


def test_a_difficult_object_excuses_only_a_detection_that_would_have_found_it():
    difficult = Shape("mug", (0, 0, 40, 40), ignored=True)
    for box, false in (((2, 2, 40, 40), 0), (LEFT, 1)):
        assert score([([difficult], found(("mug", 0.9, box)))]).figures()["false_per_frame"] == false


def test_objects_without_boxes_give_no_ap_and_allow_copies():
    figures = score(
        [([Shape("mug")], found(("mug", 0.9, LEFT), ("mug", 0.8, FAR), ("tea", 0.7, FAR)))]
    ).figures()
    assert (figures["precision"], figures["recall"]) == (0.5, 1)
    assert "ap50" not in figures


def test_a_classifier_gets_accuracy_per_class_and_a_confusion_matrix():
    answers = [("hall", "hall"), ("hall", "hall"), ("hall", "shop"), ("shop", None), (None, None)]
    scores = score(
        [([Shape(true)] if true else [], {"label": given}) for true, given in answers], detects=False
    )
    assert scores.figures() == pytest.approx(
        {"frames": 5, "objects": 4, "accuracy": 60, "class_accuracy": 100 / 3}
    )
    assert {name: round(own["accuracy"]) for name, own in scores.class_figures().items()} == {
        "hall": 67,
        "shop": 0,
    }
    assert confusion_matrix(scores.image_confusion)[1] == [[2, 1, 0], [0, 0, 1], [0, 0, 1]]


def test_features_are_judged_by_the_outline_and_not_the_box():
    triangle = Shape.outlined("mug", [np.array([[0, 0], [10, 0], [0, 10.0]])])
    xy = np.array([[1, 1], [2, 1], [1, 2], [2, 2], [9, 9], [8, 9]], np.float32)
    features = Features(xy, ["mug", "tea", None, None, "mug", None], *[np.zeros(6)] * 3)
    figures = score([([triangle], {"features": features})]).figures()
    assert (figures["feature_precision"], figures["feature_recall"]) == (1 / 3, 1 / 4)
