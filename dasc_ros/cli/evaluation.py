"""`dasc evaluate`, and `dasc export`, which prepares its labels."""

import json
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import dasc_ros
from dasc_ros.cli.destinations import FIGURES, FOLDER, REPORT, check_outputs
from dasc_ros.cli.terminal import complain, counted, print_table, progress, say
from dasc_ros.errors import DataError
from dasc_ros.evaluation.contenders import Contender, Recording, open_contender
from dasc_ros.evaluation.evaluate import Evaluation, confusion_matrix
from dasc_ros.evaluation.evaluate import evaluate as score
from dasc_ros.evaluation.export import export_frames
from dasc_ros.evaluation.figures import (
    NOTHING,
    cause_table,
    class_table,
    mix_up_table,
    size_table,
    summary_table,
)
from dasc_ros.evaluation.gates import parse_gate
from dasc_ros.evaluation.report import report_page
from dasc_ros.evaluation.scores import Confusion
from dasc_ros.evaluation.truth import Truth, open_truth
from dasc_ros.io.files import replacing
from dasc_ros.io.frames import open_frames
from dasc_ros.io.text import as_utf8

_GATE_FAILED = 3
_WIDEST_MATRIX = 30  # classes
_NEXT_STEPS = 3


def evaluate(options: Namespace) -> int:
    gates = [parse_gate(text, is_floor=True) for text in options.fail_under]
    gates += [parse_gate(text, is_floor=False) for text in options.fail_over]
    paths = [path for path in (options.model, options.against) if path]
    inputs = [*paths, options.input, options.labels and Path(options.labels)]
    check_outputs(inputs, (options.json, FIGURES), (options.report, REPORT))
    with ExitStack() as stack:
        contenders = [
            stack.enter_context(open_contender(path, options.min_score, options.node, options.resolution))
            for path in paths
        ]
        truth = _open_truth(options, contenders, stack)
        evaluation = score(contenders, truth, progress)
    _write(evaluation, options)
    _print(evaluation)
    for recording in (truth.frames, *(each.bag for each in contenders if isinstance(each, Recording))):
        if recording:
            recording.damage.check()
    if failures := [failure for gate in gates if (failure := gate.failure(evaluation.scores[0].figures()))]:
        complain("; ".join(failures))
    return _GATE_FAILED if failures else 0


def export(options: Namespace) -> None:
    check_outputs([options.input, options.model], (options.output, FOLDER))
    recognizer = dasc_ros.Recognizer.load(options.model) if options.model else None
    with open_frames(options.input, options.topic) as frames:
        count = export_frames(frames, options.output, recognizer, options.every, progress)
        say(f"Wrote {options.output}: {counted(count, 'frame')}{' with draft labels' if recognizer else ''}")
        frames.damage.check()


def _open_truth(options: Namespace, contenders: list[Contender], stack: ExitStack) -> Truth:
    is_recording = isinstance(contenders[0], Recording)
    if not options.input and not is_recording:
        raise DataError(f"{options.model} needs an INPUT to be evaluated on")
    options.input = options.input or options.model
    if is_recording and not options.labels:  # there are still the dropped frames to count
        frames = stack.enter_context(open_frames(options.input, options.topic))
        return Truth(iter(()), 0, frames, ["Without --labels, only the dropped frames are counted."])
    return stack.enter_context(open_truth(options.input, options.labels, options.topic))


def _write(evaluation: Evaluation, options: Namespace) -> None:
    if options.json:
        with replacing(options.json) as file:
            file.write(as_utf8(json.dumps(evaluation.as_json(), ensure_ascii=False, indent=1) + "\n"))
    if options.report:
        with replacing(options.report) as file:
            file.write(as_utf8(report_page(evaluation, str(options.input))))


def _print(evaluation: Evaluation) -> None:
    first = evaluation.scores[0]
    if len(classes := class_table(evaluation.scores)) > 1:
        print_table(classes)
        print()
    if first.labels_images and first.true_classes and first.image_confusion.total() == first.frames:
        _print_confusion(first.image_confusion)
        print()
    if evaluation.mistakes.totals:
        for table in (cause_table(evaluation.mistakes.totals), size_table(first)):
            if len(table) > 1:
                print_table(table)
                print()
    print_table(summary_table(evaluation.scores))
    for step in evaluation.next_steps[:_NEXT_STEPS]:
        say(f"Next: {step.label}: {step.finding}. {step.remedy}")
    for note in evaluation.notes:
        say(f"Note: {note}")


def _print_confusion(confusion: Confusion) -> None:
    names, matrix = confusion_matrix(confusion)
    if len(names) > _WIDEST_MATRIX:
        print_table(mix_up_table(confusion, 10))
        return
    numbers = [str(number) for number in range(1, len(names) + 1)]
    rows = [
        [f"{number:>2} {name or NOTHING}", *(str(count or ".") for count in counts)]
        for number, name, counts in zip(numbers, names, matrix, strict=True)
    ]
    print_table([["True class / label given", *numbers], *rows], gap=1)
