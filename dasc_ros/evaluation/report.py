"""An evaluation as one HTML page that needs no other file. Every text in it passes through `escape`."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

import numpy as np

from dasc_ros.evaluation.advice import NextStep
from dasc_ros.evaluation.causes import DARK, SMALL, WEAKEST, Cause
from dasc_ros.evaluation.charts import Line, chart
from dasc_ros.evaluation.evaluate import Evaluation, confusion_matrix, confusions
from dasc_ros.evaluation.figures import (
    NOTHING,
    Table,
    cause_table,
    class_table,
    mix_up_table,
    size_table,
    summary_table,
)
from dasc_ros.evaluation.mistakes import Mistake
from dasc_ros.evaluation.scores import RECALLS, THRESHOLDS, Confusion, Scores

_LARGEST_MATRIX = 120  # classes
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_BOXES = "Blue boxes are the labels, and orange ones the detections."
_MEANINGS = {
    Cause.NOT_TAUGHT: "The model has no class of this name.",
    Cause.ANOTHER_CLASS: "A detection of another class lies on the object.",
    Cause.UNDER_THRESHOLD: "The class and the box were right, but the score was too low.",
    Cause.BAD_BOX: "The class was right, but the box overlaps the label too little, or covers two objects.",
    Cause.TOO_SMALL: f"Nothing was found, and the object is under {SMALL} pixels across for the detector.",
    Cause.DARK: f"Nothing was found, and nearly all of the object is darker than {DARK} of 255.",
    Cause.NO_CANDIDATE: f"The object is neither small nor dark, but no right box scored {WEAKEST} or more.",
}
_CONFUSION_TITLES = {
    "object_confusion": "Confusion of objects",
    "image_confusion": "Confusion of whole images",
}


def report_page(evaluation: Evaluation, input_name: str) -> str:
    title = escape(f"{evaluation.scores[0].name} on {input_name}")
    style = (files("dasc_ros.evaluation") / "report.css").read_text()
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n"
        + "\n".join(_sections(evaluation))
        + "\n</html>\n"
    )


def _sections(evaluation: Evaluation) -> Iterator[str]:
    scores, mistakes = evaluation.scores, evaluation.mistakes
    yield from (f'<p class="note">{escape(note)}</p>' for note in evaluation.notes)
    yield _section("Summary", _table(summary_table(scores)), "AP and accuracy are in percent.")
    if steps := evaluation.next_steps:
        yield _section("Next steps", _steps(steps), "For the classes that fare worst.")
    if mistakes.totals:
        tables = [table for table in (cause_table(mistakes.totals), size_table(scores[0])) if len(table) > 1]
        yield _section("Why objects were missed", f'<div class="charts">{"".join(map(_table, tables))}</div>')
    if detecting := [each for each in scores if each.detects and each.true_classes]:
        yield _section("Curves", f'<div class="charts">{_curves(detecting)}</div>')
    if len(classes := class_table(scores)) > 1:
        yield _section("Classes", _table(classes))
    for cause, count in mistakes.totals.most_common():
        hint = f"{_MEANINGS[cause]} The largest come first. {_BOXES}"
        yield _gallery(f"Worst misses: {cause.value.lower()} ({count})", mistakes.misses[cause], hint)
    yield _gallery("Worst false detections", mistakes.false_detections, f"The highest scores first. {_BOXES}")
    yield _gallery("Worst wrong labels", mistakes.wrong_labels, "The highest scores first.")
    for key, confusion in confusions(scores[0]).items():
        yield _section(_CONFUSION_TITLES[key], _confusion(confusion))


def _section(title: str, content: str, hint: str = "") -> str:
    return f'<section><h2>{title}</h2><p class="hint">{hint}</p>{content}</section>'


def _steps(steps: Sequence[NextStep]) -> str:
    items = (
        f"<dt><b>{escape(label)}</b>: {escape(finding)}</dt><dd>{escape(remedy)}</dd>\n"
        for label, finding, remedy in steps
    )
    return f"<dl>{''.join(items)}</dl>"


def _table(table: Table) -> str:
    headings, *rows = table
    head = "".join(f"<th>{escape(cell)}</th>" for cell in headings)
    body = "".join(f"<tr><th>{escape(name)}</th>{''.join(map(_cell, cells))}</tr>\n" for name, *cells in rows)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _cell(text: str) -> str:
    verdict = next((f' class="{word}"' for word in ("better", "worse") if text.endswith(f" {word}")), "")
    return f"<td{verdict}>{escape(text)}</td>"


def _curves(all_scores: Sequence[Scores]) -> str:
    classes = [Line(name, RECALLS, y, "faint") for name, y in all_scores[0].precision_curves().items()]
    means, by_threshold = [], []
    for scores, style in zip(all_scores, ("first", "second"), strict=False):
        means.append(Line(scores.name, RECALLS, np.mean([*scores.precision_curves().values()], 0), style))
        precision, recall = scores.threshold_curves()
        by_threshold.append(Line(f"precision, {scores.name}", THRESHOLDS, precision, style))
        by_threshold.append(Line(f"recall, {scores.name}", THRESHOLDS, recall, f"{style} dashed"))
    in_use = Line("threshold in use", np.full(2, all_scores[0].threshold), np.arange(2), "marker")
    left = chart([*classes, *means], "Recall", "Precision") + _legend(
        [*means, classes[0]._replace(name="each class")]
    )
    right = chart([in_use, *by_threshold], "Threshold", "Precision and recall") + _legend(
        [*by_threshold, in_use]
    )
    return f"<figure>{left}</figure><figure>{right}</figure>"


def _legend(lines: Sequence[Line]) -> str:
    keys = "".join(f'<span><i class="{line.style}"></i>{escape(line.name)}</span>' for line in lines)
    return f"<figcaption>{keys}</figcaption>"


def _confusion(confusion: Confusion) -> str:
    names, matrix = confusion_matrix(confusion)
    if len(names) > _LARGEST_MATRIX:
        return _table(mix_up_table(confusion, 50))
    shown = [escape(name or NOTHING) for name in names]
    head = "".join(f"<th><span>{name}</span></th>" for name in shown)
    rows = []
    for row, counts in enumerate(matrix):
        cells = "".join(_count(count, sum(counts), column == row) for column, count in enumerate(counts))
        rows.append(f"<tr><th>{shown[row]}</th>{cells}</tr>\n")
    table = f"<thead><tr><td>true ↓ given →</td>{head}</tr></thead><tbody>{''.join(rows)}</tbody>"
    return f'<div class="scroll"><table class="matrix">{table}</table></div>'


def _count(count: int, total: int, is_right: bool) -> str:
    if not count:
        return "<td></td>"
    return f'<td class="{"right" if is_right else "wrong"}" style="--share:{count / total:.2f}">{count}</td>'


def _gallery(title: str, mistakes: Sequence[Mistake], hint: str) -> str:
    figures = "".join(
        f'<figure><img alt="" src="data:image/jpeg;base64,{b64encode(each.jpeg).decode()}">'
        f"<figcaption>{escape(each.explanation)}<small>{escape(each.source)}</small></figcaption></figure>\n"
        for each in mistakes
    )
    return _section(title, f'<div class="gallery">{figures}</div>', hint) if mistakes else ""
