import json
import shutil
from pathlib import Path
from statistics import median

import pytest

from dasc_ros.io.bags import MESSAGES, Bag, writing_bag
from dasc_ros.records import Detection
from tools import rendering
from tools.labelling import write_coco, write_voc
from tools.recordings import PERIOD, START, camera, write_bag

SCORES = ("ap50", "ap50_95", "precision", "recall", "false_per_frame", "feature_precision", "accuracy")


@pytest.fixture
def evaluate(dasc):
    """The JSON of an evaluation that succeeds."""

    def evaluate(*words):
        outcome = dasc("evaluate", *words, "--json", "scores.json")
        assert outcome.status == 0, outcome.err
        return json.loads(Path("scores.json").read_text()) | {"printed": outcome.out}

    return evaluate


def scores(figures):
    return [figures[key] for key in SCORES]


def test_every_form_of_the_same_labels_gives_the_same_scores(
    evaluate, model_path, labelled_split, scenes, tmp_path
):
    expected = evaluate(model_path, labelled_split)
    assert expected["ap50"] > 50 and expected["ms"] > 0
    for labels in (
        write_coco(labelled_split, tmp_path / "coco.json"),
        write_voc(labelled_split, tmp_path / "voc"),
    ):
        assert scores(evaluate(model_path, labelled_split / "images", "--labels", labels)) == pytest.approx(
            scores(expected)
        )
    entries = list(camera(scene.image for scene in scenes))
    for (_, time, image), scene in zip(entries.copy(), scenes, strict=True):
        objects = [Detection(each.label, 1, each.box) for each in scene.objects]
        entries.append(("/truth", time, MESSAGES.detections(image.header, objects)))
    from_bag = evaluate(model_path, write_bag(tmp_path / "bag", entries), "--labels", "/truth")
    assert scores(from_bag) == pytest.approx(scores(expected), abs=0.01)


def test_ap_agrees_with_pycocotools(dasc, evaluate, model_path, labelled_split, tmp_path):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    truth = coco.COCO(write_coco(labelled_split, tmp_path / "coco.json"))
    numbers = {each["name"]: each["id"] for each in truth.dataset["categories"]}
    given = [
        {
            "image_id": image,
            "category_id": numbers[each["label"]],
            "score": each["score"],
            "bbox": [x1, y1, x2 - x1, y2 - y1],
        }
        for image, line in enumerate(
            dasc("recognize", model_path, labelled_split, "--min-score", "0").lines, 1
        )
        for each in line["detections"]
        for x1, y1, x2, y2 in [each["box"]]
    ]
    reference = cocoeval.COCOeval(truth, truth.loadRes(given), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()
    figures = evaluate(model_path, labelled_split)
    assert [figures["ap50_95"], figures["ap50"]] == pytest.approx(100 * reference.stats[:2], abs=0.01)


def test_an_exported_draft_labels_the_bag_as_the_model_sees_it(dasc, evaluate, model_path, bag):
    assert dasc("export", bag, "-o", "frames", "--model", model_path, "--every", "3").status == 0
    figures = evaluate(model_path, bag, "--labels", "frames")
    assert (figures["frames"], figures["precision"], figures["recall"]) == (2, 1, 1)
    assert dasc("export", bag, "-o", "frames").refused("not empty")


def test_two_models_are_compared_and_a_gate_fails_the_worse(dasc, evaluate, model_path, labelled_split):
    assert dasc("remove", model_path, "tea", "-o", "less.dasc").status == 0
    figures = evaluate(
        "less.dasc", labelled_split, "--against", model_path, "--report", "report.html", "--fail-under", "10"
    )
    assert figures["classes"]["tea"]["ap50"] == 0 < figures["against"]["classes"]["tea"]["ap50"]
    assert "was not taught tea" in figures["notes"][0]
    assert " worse" in figures["printed"]
    assert sum(figures["misses"].values()) == round(figures["objects"] * (1 - figures["recall"]))
    assert "Next: tea: 6 of 6 missed; not taught: 6. Teach it" in figures["printed"]
    assert "Worst misses" in Path("report.html").read_text()
    gated = dasc(
        "evaluate", "less.dasc", labelled_split, "--fail-under", "70", "--fail-over", "false_per_frame=99"
    )
    assert gated.status == 3
    assert gated.refused("under 70") and "false_per_frame" not in gated.err


def test_class_folders_give_accuracy_per_class_and_a_confusion_matrix(
    evaluate, model_path, products, tmp_path
):
    rendering.write_class_folders(tmp_path / "data", products[:2], views=1, masks=False, backgrounds=0)
    shutil.copy(tmp_path / "data/cocoa/view_00.jpg", tmp_path / "data/tea/misfiled.jpg")
    figures = evaluate(model_path, "data", "--fail-under", "60")
    assert [figures["classes"][name]["accuracy"] for name in ("cocoa", "tea")] == [100, 50]
    assert figures["image_confusion"] == {"labels": ["cocoa", "tea"], "matrix": [[1, 0], [1, 1]]}
    assert "True class / label given" in figures["printed"]
    assert "ap50" not in figures


def test_frames_said_to_be_empty_count_false_detections(
    evaluate, model_path, recognizer, labelled_split, scenes
):
    figures = evaluate(model_path, labelled_split / "images/scene_000.png", "--labels", "none")
    assert figures["false_per_frame"] == len(recognizer.recognize(scenes[0].image).detections) > 0


def test_a_recording_without_stamps_cannot_say_which_frames_were_answered(dasc, evaluate, scenes, tmp_path):
    header = MESSAGES.header(0, "lens")
    frames = [("/image", time, MESSAGES.image(header, scenes[0].image[:8, :8])) for time in (1, 2)]
    write_bag(tmp_path / "recording", [*frames, ("/dasc/detections", 3, MESSAGES.detections(header, []))])
    assert evaluate("recording")["dropped"] == 1
    assert dasc("evaluate", "recording", "--labels", "none").refused("all have the same stamp")


def test_a_recording_is_scored_and_its_dropped_frames_are_counted(dasc, evaluate, model_path, bag):
    Path("spans.csv").write_text("start,end,class\n0,1,Tea\n0,1,cocoa\n")
    assert dasc("recognize", model_path, bag, "--bag", "full").status == 0
    with Bag("full") as full, writing_bag("lossy") as lossy:
        for record in full.records(full.topics):
            is_answer = record.topic.startswith("/dasc")
            if not is_answer or record.time not in (START + PERIOD, START + 4 * PERIOD):
                lossy.write_serialised(*record._replace(time=record.time + is_answer * 20_000_000))
    assert (evaluate("lossy")["dropped"], evaluate("full", bag)["dropped"]) == (2, 0)
    figures = evaluate("lossy", "--labels", "spans.csv", "--against", model_path)
    assert (figures["played"], figures["dropped"], figures["frames"], figures["ms"]) == (6, 2, 4, 20)
    assert figures["classes"]["tea"]["recall"] > 0
    for key in ("precision", "recall", "accuracy"):
        assert 0 < figures[key] == figures["against"][key]
    assert dasc("evaluate", "lossy", "--fail-over", "dropped=1").status == 3
    assert dasc("evaluate", bag).refused("neither a model nor a recording")


def test_a_recording_is_compared_at_the_threshold_that_its_node_had(dasc, evaluate, model_path, bag):
    assert dasc("export", bag, "-o", "frames", "--model", model_path).status == 0
    lines = dasc("recognize", model_path, bag).lines
    middle = round(median(each["score"] for line in lines for each in line["detections"]), 4)
    assert dasc("recognize", model_path, bag, "--bag", "recording", "--min-score", middle).status == 0
    figures = evaluate("recording", "--labels", "frames", "--against", model_path)
    assert figures["threshold"] == figures["against"]["threshold"] == middle
    assert 0 < figures["ap50"] == figures["against"]["ap50"] < evaluate(model_path, "frames")["ap50"]
