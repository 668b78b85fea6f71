from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest

from dasc_ros.evaluation.causes import Cause
from dasc_ros.evaluation.contenders import Answer
from dasc_ros.evaluation.evaluate import evaluate
from dasc_ros.evaluation.report import report_page
from dasc_ros.evaluation.truth import Case, Truth
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.io.messages import NO_RESULT
from dasc_ros.records import Detection

NAME = '"></title><script>alert(1)</script>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


MUG = Shape("mug", (0, 0, 80, 80))
BRIGHT = np.full((200, 300), 150, np.uint8)


def scored(frames, *, classes=(), scale=1.0, detects=True, contenders=1):
    """The evaluation of given answers, from (image, shapes, detections) for each frame."""
    cases = [Case(f"{NAME}{index}", image, shapes) for index, (image, shapes, _) in enumerate(frames)]

    def answer(case):
        detections = frames[int(case.source.removeprefix(NAME))][2]
        return Answer(
            replace(NO_RESULT, label="茶", ranking=[("茶", 0.5)], detections=detections), 5.0, scale
        )

    given = SimpleNamespace(
        name=NAME,
        threshold=0.5,
        floor=0,
        detects=detects,
        labels_images=True,
        classes=set(classes),
        answer=answer,
    )
    return evaluate([given] * contenders, Truth(iter(cases), len(cases), notes=[NAME]))


def evaluation(count, detects=True):
    frames = [
        (
            BRIGHT,
            [Shape(NAME, (0, 0, 10 + index, 10))],
            [Detection(NAME, 0.6 + index / 100, (50, 30, 90, 70))],
        )
        for index in range(count)
    ]
    return scored(frames, detects=detects, contenders=2)


@pytest.mark.parametrize(("detects", "pictures"), [(True, 4), (False, 2)])
def test_names_stay_text_and_the_page_needs_no_other_file(detects, pictures):
    page = Page(report_page(evaluation(2, detects), NAME))
    assert "script" not in page.tags
    assert {NAME, "茶"} <= set(page.texts)
    assert ("svg" in page.tags) == detects
    assert [link.partition(",")[0] for link in page.links] == ["data:image/jpeg;base64"] * pictures


@pytest.mark.parametrize(
    ("detection", "cause", "explanations"),
    [
        (Detection("mug", 0.3, MUG.box), "under_threshold", ["mug: scored only 0.30"]),
        (Detection("mug", 0.01, MUG.box), "no_candidate", ["mug: nothing was detected"]),
        (Detection("tea", 0.3, MUG.box), "no_candidate", ["mug: nothing was detected"]),
        (
            Detection("tea", 0.9, MUG.box),
            "another_class",
            ["mug: taken for tea", "tea, scored 0.90: the label says mug"],
        ),
        (
            Detection("tea", 0.9, (0, 0, 20, 80)),
            "no_candidate",
            ["mug: nothing was detected", "tea, scored 0.90: nothing is labelled there"],
        ),
        (
            Detection("mug", 0.9, (0, 0, 20, 80)),
            "bad_box",
            [
                "mug: the best box overlaps it by only 0.25",
                "mug, scored 0.90: it overlaps the true box by only 0.25",
            ],
        ),
    ],
)
def test_mistakes_are_explained_by_what_was_detected(detection, cause, explanations):
    result = scored([(BRIGHT, [MUG], [detection])])
    pictures = result.mistakes.misses[Cause[cause.upper()]] + result.mistakes.false_detections
    assert [each.explanation for each in pictures] == explanations
    assert {key: count for key, count in result.as_json()["misses"].items() if count} == {cause: 1}


def dim_with_a_glint():
    image = BRIGHT.copy()
    image[:81, :81] = 40
    image[:8, :8] = 255
    return image


@pytest.mark.parametrize(
    ("image", "shape", "options", "cause"),
    [
        (BRIGHT, Shape("mug", (0, 0, 30, 100)), {}, Cause.TOO_SMALL),
        (BRIGHT, MUG, {"scale": 0.5}, Cause.TOO_SMALL),
        (dim_with_a_glint(), MUG, {}, Cause.DARK),
        (dim_with_a_glint(), Shape("mug"), {}, Cause.NO_CANDIDATE),
        (BRIGHT, MUG, {"classes": ["tea"]}, Cause.NOT_TAUGHT),
    ],
)
def test_a_miss_with_no_detection_is_explained_by_its_looks(image, shape, options, cause):
    assert scored([(image, [shape], [])], **options).mistakes.totals == {cause: 1}


@pytest.mark.parametrize(("left", "cause"), [(10, Cause.BAD_BOX), (60, Cause.NO_CANDIDATE)])
def test_a_neighbours_detection_is_a_bad_box_only_if_it_covers_both(left, cause):
    shapes = [MUG, Shape("mug", (left, 0, left + 80, 80))]
    assert scored([(BRIGHT, shapes, [Detection("mug", 0.9, MUG.box)])]).mistakes.totals == {cause: 1}


def test_the_worst_classes_get_a_next_step_for_their_commonest_mistake():
    tiny, far = Shape("pin", (100, 0, 110, 10)), (200, 100, 280, 180)
    frames = [(BRIGHT, [MUG, tiny], [Detection("cup", 0.9, MUG.box)])] * 2
    frames += [(BRIGHT, [MUG, Shape("tea", far)], [Detection("tea", 0.9, far)])]
    result = scored(frames)
    assert [(step.label, step.finding) for step in result.next_steps] == [
        ("mug", "3 of 3 missed; taken for another class: 2, mostly cup"),
        ("cup", "2 false detection(s)"),
        ("pin", "2 of 2 missed; too small: 2"),
    ]
    content = result.as_json()
    assert "closer" in content["next_steps"][2]["remedy"]
    assert content["classes"]["mug"]["misses"]["another_class"] == 2
    assert {"Too small", "Worst misses: no candidate (1)"} <= set(Page(report_page(result, "set")).texts)


def test_only_the_worst_mistakes_are_kept():
    mistakes = evaluation(20).mistakes
    for kind in (mistakes.misses[Cause.TOO_SMALL], mistakes.false_detections):
        assert [mistake.source.removeprefix(NAME) for mistake in kind] == list(map(str, range(19, 11, -1)))
