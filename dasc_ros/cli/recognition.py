"""`dasc recognize`: runs a model over the frames, and hands each result to the outputs."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple

from dasc_ros.cli.destinations import FOLDER, LINES, VIDEO, check_outputs, drawing_kind
from dasc_ros.cli.terminal import complain, counted, progress, say
from dasc_ros.detection.tracking import Tracker
from dasc_ros.errors import DataError
from dasc_ros.io import sinks
from dasc_ros.io.files import is_stream
from dasc_ros.io.frames import Frame, Frames, open_frames
from dasc_ros.io.messages import NANOSECONDS, NO_RESULT
from dasc_ros.io.rgbd import with_depth
from dasc_ros.io.videos import USUAL_RATE
from dasc_ros.model import Model
from dasc_ros.recognizer import Recognizer
from dasc_ros.records import Array, Result
from dasc_ros.threads import map_in_order

_Outputs = Iterator[AbstractContextManager[sinks.Sink]]


class _Look(NamedTuple):
    frame: Frame
    image: Array | None
    everything: Result  # the tracker wants doubtful detections too
    result: Result


def recognize(options: Namespace) -> None:
    drawing = drawing_kind(options.draw) if options.draw else FOLDER
    outputs = (options.output, LINES), (options.draw, drawing), (options.bag, FOLDER)
    check_outputs([options.model, options.input, options.camera_file], *outputs)
    recognizer = Recognizer.load(options.model)
    min_score = recognizer.model.settings.min_score if options.min_score is None else options.min_score
    with open_frames(options.input, options.topic) as pictures:
        frames = with_depth(pictures, options.depth, options.camera_info, options.camera_file)
        seen = _see(recognizer, frames, min_score, options)
        summary = _write_results(seen, _sinks(options, frames, recognizer.model, min_score), frames)
    if options.output and not is_stream(options.output):
        say(f"Wrote {options.output}: {summary}")
    for note in frames.notes:
        complain(f"note: {note}")  # not on standard output, which may hold the lines
    frames.damage.check()


def _write_results(stream: Iterator[sinks.Seen], outputs: _Outputs, frames: Frames) -> str:
    count = detections = 0
    with ExitStack() as stack:
        opened = [stack.enter_context(output) for output in outputs]
        for seen in progress(stream, "Recognising", frames.count):
            for sink in opened:
                sink(seen)
            count, detections = count + (seen.image is not None), detections + len(seen.result.detections)
        if not count:  # an earlier result is worth more than an empty one
            frames.damage.check()
    return f"{counted(count, 'frame')}, {counted(detections, 'detection')}"


def _sinks(options: Namespace, frames: Frames, model: Model, min_score: float) -> _Outputs:
    yield sinks.json_lines(options.output)
    if options.bag:
        yield sinks.bag(options.bag, model.label_numbers, min_score)
    if not options.draw:
        return
    if drawing_kind(options.draw) == VIDEO:
        yield sinks.video(options.draw, frames.rate or USUAL_RATE)
    elif drawing_kind(options.draw) == FOLDER:
        yield sinks.pictures(options.draw, options.input)
    elif frames.count == 1:
        yield sinks.picture(options.draw)
    else:
        count = frames.count or "a video"
        raise DataError(f"{options.draw} can show one frame, not {count}; give --draw a folder or a video")


def _see(
    recognizer: Recognizer, frames: Frames, min_score: float, options: Namespace
) -> Iterator[sinks.Seen]:
    def look(frame: Frame) -> _Look:
        if (image := frames.image_of(frame)) is None:
            return _Look(frame, None, NO_RESULT, NO_RESULT)
        everything = recognizer.recognize(image, min_score=0.0, resolution=options.resolution)
        result = everything.above(min_score)
        if frame.camera and result.detections:
            result = recognizer.placed(result, image, frame.camera, frames.depth_of(frame))
        elif any(detection.label in recognizer.model.shapes for detection in result.detections):
            frames.note("poses need a calibration: the bag's camera_info, or --camera-file")
        return _Look(frame, image, everything, result)

    tracker, classes = Tracker(min_score), recognizer.model.classes
    for index, (frame, image, everything, result) in enumerate(map_in_order(look, frames)):
        stamp = round(index / USUAL_RATE * NANOSECONDS) if frame.stamp is None else frame.stamp
        tracks = None
        if options.tracks:
            tracks = [] if image is None else tracker.update(everything, stamp / NANOSECONDS, image)
        yield sinks.Seen(index, stamp, frame, image, result, tracks, classes)
