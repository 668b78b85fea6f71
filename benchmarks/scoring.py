"""What the accuracy benchmarks share: models that are trained once, and scoring on a split."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasc_ros import Model, Recognizer, Settings, train
from dasc_ros.evaluation.pairing import Match, match
from dasc_ros.evaluation.scores import Scores
from dasc_ros.evaluation.truth import Case, open_truth
from dasc_ros.records import Array, Dataset, Detection, Features, Result
from dasc_ros.threads import map_in_order

Answer = Callable[[Array], Result]  # with every detection, whatever its score

MODELS = Path("out/models")  # delete it after a change to training
THRESHOLD = Settings().min_score


def trained(name: str, data: Path | Dataset, **changes: object) -> Model:
    path = MODELS / f"{name}.dasc"
    if not path.exists():
        train(data, Settings().changed(changes)).save(path)
    return Model.load(path)


def answers_of(model: Model | Recognizer, **changes: object) -> Answer:
    if isinstance(model, Model):
        model = Recognizer(replace(model, settings=model.settings.changed(changes)))
    return lambda image: model.recognize(image, min_score=0)


def boxes_alone(detect: Callable[[Array], list[Detection]]) -> Answer:
    nothing = Features(np.empty((0, 2)), [], np.empty(0), np.empty(0), np.empty(0))
    return lambda image: Result(None, [], nothing, detect(image))


def matches(answer: Answer, split: Path, labels: str | None = None) -> Iterator[tuple[Match, Result]]:
    def judged(case: Case) -> tuple[Match, Result]:
        result = answer(case.image)
        return match(result.detections, case.shapes), result

    with open_truth(split, labels) as truth:
        yield from map_in_order(judged, truth.cases)


def figures(judged: Iterator[tuple[Match, Result]] | list[tuple[Match, Result]]) -> dict[str, float]:
    scores = Scores("", THRESHOLD)
    for pair in judged:
        scores.add(*pair)
    return scores.figures()
