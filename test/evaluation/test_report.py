from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from dasc_ros.evaluation.evaluate import Evaluation
from dasc_ros.evaluation.mistakes import Mistakes
from dasc_ros.evaluation.pairing import match
from dasc_ros.evaluation.report import report_page
from dasc_ros.evaluation.scores import Scores
from dasc_ros.evaluation.truth import Case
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


def evaluation(frames, detects=True):
    scores, mistakes = Scores(NAME, 0.5, detects), Mistakes()
    for index in range(frames):
        case = Case(f"{NAME}{index}", np.zeros((60, 80), np.uint8), [Shape(NAME, (0, 0, 10 + index, 10))])
        detections = [Detection(NAME, 0.6 + index / 100, (50, 30, 90, 70))]
        result = replace(NO_RESULT, label="茶", ranking=[("茶", 0.5)], detections=detections)
        scores.add(pairs := match(result.detections, case.shapes), result, 5.0)
        mistakes.add(case, pairs, result, scores)
    return Evaluation([scores, scores], mistakes, [NAME])


@pytest.mark.parametrize(("detects", "pictures"), [(True, 4), (False, 2)])
def test_names_stay_text_and_the_page_needs_no_other_file(detects, pictures):
    page = Page(report_page(evaluation(2, detects), NAME))
    assert "script" not in page.tags
    assert {NAME, "茶"} <= set(page.texts)
    assert ("svg" in page.tags) == detects
    assert [link.partition(",")[0] for link in page.links] == ["data:image/jpeg;base64"] * pictures


@pytest.mark.parametrize(
    ("detection", "explanations"),
    [
        (Detection("mug", 0.3, (0, 0, 20, 20)), ["mug: scored only 0.30"]),
        (
            Detection("tea", 0.9, (0, 0, 20, 20)),
            ["mug: taken for tea", "tea, scored 0.90: the label says mug"],
        ),
        (
            Detection("tea", 0.9, (0, 0, 5, 20)),
            ["mug: nothing was detected", "tea, scored 0.90: nothing is labelled there"],
        ),
        (Detection("mug", 0.3, (0, 0, 5, 20)), ["mug: the best box overlaps it by only 0.25"]),
    ],
)
def test_mistakes_are_explained(detection, explanations):
    case, mistakes = Case("a", np.zeros((60, 80), np.uint8), [Shape("mug", (0, 0, 20, 20))]), Mistakes()
    mistakes.add(case, match([detection], case.shapes), NO_RESULT, Scores("model", 0.5))
    assert [each.explanation for each in mistakes.misses + mistakes.false_detections] == explanations


def test_only_the_worst_mistakes_are_kept():
    mistakes = evaluation(20).mistakes
    for kind in (mistakes.misses, mistakes.false_detections):
        assert [mistake.source.removeprefix(NAME) for mistake in kind] == list(map(str, range(19, 7, -1)))
