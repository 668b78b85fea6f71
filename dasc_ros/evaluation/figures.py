"""The names and meanings of the figures: one list for the terminal, the report and the gates."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from dasc_ros.evaluation.causes import Cause
    from dasc_ros.evaluation.scores import Confusion, Scores


class Figure(NamedTuple):
    title: str
    decimals: int
    best: float | None = None  # the best value there can be; None for plain counts


FIGURES = {
    "frames": Figure("Frames scored", 0),
    "objects": Figure("Objects", 0),
    "ap50": Figure("AP50", 1, 100),
    "ap50_95": Figure("AP50-95", 1, 100),
    "precision": Figure("Precision", 3, 1),
    "recall": Figure("Recall", 3, 1),
    "false_per_frame": Figure("False detections a frame", 3, 0),
    "count_error": Figure("Count error a frame", 2, 0),
    "f1": Figure("F1", 3, 1),
    "best_f1": Figure("F1 at the best threshold", 3, 1),
    "best_threshold": Figure("Best threshold", 2),
    "feature_precision": Figure("Feature precision", 3, 1),
    "feature_recall": Figure("Feature recall", 3, 1),
    "accuracy": Figure("Image accuracy", 1, 100),
    "class_accuracy": Figure("Image accuracy, mean of classes", 1, 100),
    "ms": Figure("Latency, median (ms)", 1, 0),
    "p95_ms": Figure("Latency, p95 (ms)", 1, 0),
    "played": Figure("Frames played", 0),
    "dropped": Figure("Frames dropped", 0, 0),
}
_CLASS_FIGURES = {
    **{key: FIGURES[key] for key in ("objects", "ap50", "ap50_95", "precision", "recall")},
    "false": Figure("False", 0, 0),
    "accuracy": FIGURES["accuracy"],
}

NOTHING = "(nothing)"

Table = list[list[str]]  # the first row holds the headings


def summary_table(scores: Sequence["Scores"]) -> Table:
    """A column for each contender, and with two, how the first differs from the second."""
    columns = [each.figures() for each in scores]
    table = [["", *(each.name for each in scores), *["Change"] * (len(scores) - 1)]]
    for key, figure in FIGURES.items():
        values = [column.get(key) for column in columns]
        if values.count(None) < len(values):
            changes = [_change(values[0], other, figure) for other in values[1:]]
            table.append([figure.title, *(_shown(value, figure) for value in values), *changes])
    if any(each.detects and each.threshold for each in scores):
        table.append(["Threshold", *(f"{each.threshold:g}" for each in scores), *[""] * (len(scores) - 1)])
    return table


def class_table(scores: Sequence["Scores"]) -> Table:
    """The first contender's classes, and with two, how its main figure differs from the second's."""
    first, *others = (each.class_figures() for each in scores)
    keys = [key for key in _CLASS_FIGURES if any(key in figures for figures in first.values())]
    main = _CLASS_FIGURES[main_key := "ap50" if "ap50" in keys else "accuracy"]
    table = [["Class", *(_CLASS_FIGURES[key].title for key in keys), *[f"{main.title} change"] * len(others)]]
    for name, figures in first.items():
        changes = [
            _change(figures.get(main_key), other.get(name, {}).get(main_key), main) for other in others
        ]
        table.append([name, *(_shown(figures.get(key), _CLASS_FIGURES[key]) for key in keys), *changes])
    return table


def cause_table(totals: "Counter[Cause]") -> Table:
    rows = [
        [cause.value, str(count), f"{count / totals.total():.0%}"] for cause, count in totals.most_common()
    ]
    return [["Cause of the miss", "Objects", "Share"], *rows]


def size_table(scores: "Scores") -> Table:
    table = [["Pixels across", "Objects", "Recall"]]
    for least, under, objects, recall in scores.recall_by_size():
        name = f"{least} or more" if under is None else f"{least} to {under}" if least else f"Under {under}"
        table.append([name, str(objects), f"{recall:.3f}"])
    return table


def mix_up_table(confusion: "Confusion", most: int) -> Table:
    """For more classes than a matrix can show."""
    mix_ups = [(true, given, count) for (true, given), count in confusion.most_common() if true != given]
    rows = [[true or NOTHING, given or NOTHING, str(count)] for true, given, count in mix_ups[:most]]
    return [["True", "Given", "Times"], *rows]


def _shown(value: float | None, figure: Figure) -> str:
    return "-" if value is None else f"{value:.{figure.decimals}f}"


def _change(new: float | None, old: float | None, figure: Figure) -> str:
    if new is None or old is None or figure.best is None:
        return ""
    if not round(new - old, figure.decimals):
        return "same"
    return f"{new - old:+.{figure.decimals}f} {'better' if (new > old) == (figure.best > 0) else 'worse'}"
