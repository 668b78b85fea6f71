"""What to do next for the classes that fare worst."""

from typing import NamedTuple

from dasc_ros.evaluation.causes import Cause
from dasc_ros.evaluation.mistakes import Mistakes
from dasc_ros.evaluation.scores import Figures, Scores

_WORST = 5  # classes
_REMEDIES = {
    Cause.NOT_TAUGHT: "Teach it with dasc add, or correct its name in the labels.",
    Cause.ANOTHER_CLASS: "Add views of both that show where they differ, or make them one class.",
    Cause.UNDER_THRESHOLD: "Add views like the missed ones, or lower the threshold.",
    Cause.BAD_BOX: "Check that its training outlines cover one whole object each, as these labels do.",
    Cause.TOO_SMALL: "Move the camera closer, or use a larger image with --resolution to match.",
    Cause.DARK: "Add light or exposure, or views in this light.",
    Cause.NO_CANDIDATE: "Add views of the missed sides. If it has little print, try the deep preset.",
}
_FOR_FALSE = (
    "Check that all of its objects are labelled; if so, train with background photos of those places."
)


class NextStep(NamedTuple):
    label: str
    finding: str
    remedy: str


def next_steps(scores: Scores, mistakes: Mistakes) -> list[NextStep]:
    """For the worst classes, each by its commonest kind of mistake."""
    if not scores.detects:
        return []
    classes = scores.class_figures()
    badness = {name: _badness(own, mistakes.causes[name].total()) for name, own in classes.items()}
    worst = sorted(filter(badness.get, classes), key=lambda name: -badness[name])
    return [_step(name, classes[name], mistakes) for name in worst[:_WORST]]


def _badness(figures: Figures, missed: int) -> float:
    """The share of mistakes. Two right answers are added, so that one slip makes no class the worst."""
    return (missed + figures["false"]) / (figures["objects"] + figures["false"] + 2)


def _step(name: str, figures: Figures, mistakes: Mistakes) -> NextStep:
    causes = mistakes.causes[name]
    if figures["false"] > causes.total():
        return NextStep(name, f"{figures['false']} false detection(s)", _FOR_FALSE)
    cause = max(Cause, key=lambda each: causes[each])
    finding = f"{causes.total()} of {figures['objects']} missed; {cause.value.lower()}: {causes[cause]}"
    if cause is Cause.ANOTHER_CLASS:
        finding += f", mostly {mistakes.rivals[name].most_common(1)[0][0]}"
    return NextStep(name, finding, _REMEDIES[cause])
