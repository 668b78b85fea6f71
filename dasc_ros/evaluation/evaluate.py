"""Runs the contenders over the labelled frames, side by side, in one pass."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

from dasc_ros.errors import DataError
from dasc_ros.evaluation.advice import NextStep, next_steps
from dasc_ros.evaluation.causes import Cause, explain_misses
from dasc_ros.evaluation.contenders import Contender, Recording
from dasc_ros.evaluation.mistakes import Mistakes
from dasc_ros.evaluation.pairing import match
from dasc_ros.evaluation.scores import Confusion, Scores
from dasc_ros.evaluation.truth import Truth
from dasc_ros.records import Progress, silent


@dataclass(frozen=True)
class Evaluation:
    scores: list[Scores]  # the contender in question, then the one that it is compared with
    mistakes: Mistakes  # of the first
    notes: list[str]

    @property
    def next_steps(self) -> list[NextStep]:
        return next_steps(self.scores[0], self.mistakes)

    def as_json(self) -> dict[str, Any]:
        first, *others = map(_as_json, self.scores)
        if self.scores[0].detects and self.scores[0].frames:
            first["misses"] = _by_key(self.mistakes.totals)
            for name, figures in first["classes"].items():
                figures["misses"] = _by_key(self.mistakes.causes[name])
            first["next_steps"] = [step._asdict() for step in self.next_steps]
        return first | {"notes": self.notes} | ({"against": others[0]} if others else {})


def evaluate(contenders: Sequence[Contender], truth: Truth, progress: Progress = silent) -> Evaluation:
    floor = max(contender.floor for contender in contenders)  # AP compares only if all are cut alike
    all_scores = [_begin(contender, truth, floor) for contender in contenders]
    mistakes, spell = Mistakes(), _speller(set().union(*(each.classes for each in contenders)))
    for case in progress(truth.cases, "Evaluating", truth.count):
        answers = [contender.answer(case) for contender in contenders]
        if not all(answers):  # all are scored on the same frames
            continue
        shapes = [replace(shape, label=spell(shape.label)) for shape in case.shapes]
        for scores, (result, milliseconds, scale) in zip(all_scores, filter(None, answers), strict=True):
            pairs = match([each for each in result.detections if each.score >= floor], shapes)
            scores.add(pairs, result, milliseconds)
            if scores is all_scores[0] and scores.detects:
                misses = explain_misses(case.image, pairs, scores.threshold, contenders[0].classes, scale)
                mistakes.add_objects(case, pairs, misses, scores.threshold)
            elif scores is all_scores[0]:
                mistakes.add_label(case, pairs, result)
    if not all_scores[0].figures():
        if truth.frames:
            truth.frames.damage.check()
        raise DataError("there is no labelled frame to score")
    notes = [note for pair in zip(contenders, all_scores, strict=True) for note in _notes(*pair)]
    faults = list(truth.frames.damage.faults) if truth.frames else []
    return Evaluation(all_scores, mistakes, [*truth.notes, *notes, *faults[:3]])


def confusion_matrix(confusion: Confusion) -> tuple[list[str | None], list[list[int]]]:
    """The classes, with None last, and a row of counts for each true class."""
    present = {name for pair in confusion for name in pair}
    names: list[str | None] = [*sorted(filter(None, present)), *(present & {None})]
    return names, [[confusion[true, given] for given in names] for true in names]


def _speller(classes: set[str]) -> Callable[[str], str]:
    """Labels that were typed elsewhere may differ from the models' names in case, spaces or accents' form."""

    def folded(name: str) -> str:
        return " ".join(normalize("NFKC", name).casefold().split())

    spellings = {folded(name): name for name in sorted(classes)}
    return lambda name: name if name in classes else spellings.get(folded(name), name)


def _begin(contender: Contender, truth: Truth, floor: float) -> Scores:
    threshold = max(contender.threshold, floor)
    scores = Scores(contender.name, threshold, contender.detects, contender.labels_images, floor)
    if isinstance(contender, Recording):
        if not (truth.frames and truth.frames.rate):
            raise DataError(f"{contender.name} is matched by stamp, so its input must be a bag, not images")
        dropped, played = contender.count_dropped(truth.frames)
        scores.drops = {"played": played, "dropped": dropped}
    return scores


def _notes(contender: Contender, scores: Scores) -> list[str]:
    notes = []
    if contender.classes and (unknown := sorted(set(scores.true_classes) - contender.classes)):
        notes.append(f"{contender.name} was not taught {', '.join(unknown)}, which count as missed.")
    if isinstance(contender, Recording) and scores.frames:
        notes.append(f"{contender.name} is scored on the frames that it answered.")
    if scores.floor and contender.floor == scores.floor and scores.frames:
        notes.append(
            f"{contender.name} holds no detection under {scores.floor:g}, "
            "so every AP here leaves those out, and none explains a miss."
        )
    return notes


def _as_json(scores: Scores) -> dict[str, Any]:
    content = {"name": scores.name, "threshold": scores.threshold, **scores.figures()}
    content["classes"] = scores.class_figures()
    if sizes := scores.recall_by_size():
        content["recall_by_size"] = [each._asdict() for each in sizes]
    for key, confusion in confusions(scores).items():
        content[key] = dict(zip(("labels", "matrix"), confusion_matrix(confusion), strict=True))
    return content


def _by_key(causes: Counter[Cause]) -> dict[str, int]:
    return {cause.key: causes[cause] for cause in Cause}


def confusions(scores: Scores) -> dict[str, Confusion]:
    """Those that the contender's answers can fill."""
    objects = {"object_confusion": scores.object_confusion} if scores.detects else {}
    images = {"image_confusion": scores.image_confusion} if scores.labels_images else {}
    return {key: confusion for key, confusion in (objects | images).items() if confusion}
