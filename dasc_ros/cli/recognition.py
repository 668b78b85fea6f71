"""`dasc recognize`: runs a model over the frames, and hands each result to the outputs."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack

from dasc_ros.cli.outputs import check_outputs
from dasc_ros.cli.terminal import progress, say
from dasc_ros.detection.tracking import Tracker
from dasc_ros.io import sinks
from dasc_ros.io.files import is_stream
from dasc_ros.io.frames import Frame, Frames, open_frames
from dasc_ros.io.kinds import is_video
from dasc_ros.io.messages import NANOSECONDS, NO_RESULT
from dasc_ros.io.videos import USUAL_RATE
from dasc_ros.recognizer import Recognizer
from dasc_ros.records import Array, Result
from dasc_ros.threads import map_in_order


def recognize(options: Namespace) -> None:
    video, pictures = (
        (options.draw, None) if options.draw and is_video(options.draw) else (None, options.draw)
    )
    check_outputs([options.model, options.input], [options.output, video], [pictures, options.bag])
    recognizer = Recognizer.load(options.model)
    min_score = recognizer.model.settings.min_score if options.min_score is None else options.min_score
    count = detections = 0
    with open_frames(options.input, options.topic) as frames:
        with ExitStack() as stack:
            outputs = [stack.enter_context(sinks.json_lines(options.output))]
            if options.bag:
                model = recognizer.model
                outputs.append(
                    stack.enter_context(sinks.bag(options.bag, model.classes, model.label_numbers, min_score))
                )
            if video:
                outputs.append(stack.enter_context(sinks.video(video, frames.rate or USUAL_RATE)))
            if pictures:
                outputs.append(sinks.pictures(pictures))
            for seen in progress(
                _see(recognizer, frames, min_score, options.tracks), "Recognising", frames.count
            ):
                for output in outputs:
                    output(seen)
                count, detections = count + 1, detections + len(seen.result.detections)
        if options.output and not is_stream(options.output):
            say(f"Wrote {options.output}: {count} frames, {detections} detections")
        frames.damage.check()


def _see(recognizer: Recognizer, frames: Frames, min_score: float, with_tracks: bool) -> Iterator[sinks.Seen]:
    def look(frame: Frame) -> tuple[Frame, Array | None, Result]:
        image = frames.image_of(frame)
        return frame, image, NO_RESULT if image is None else recognizer.recognize(image, min_score=0.0)

    tracker = Tracker(min_score)
    for index, (frame, image, result) in enumerate(map_in_order(look, frames)):
        stamp = round(index / USUAL_RATE * NANOSECONDS) if frame.stamp is None else frame.stamp
        tracks = None
        if with_tracks:
            tracks = [] if image is None else tracker.update(result, stamp / NANOSECONDS, image)
        yield sinks.Seen(index, stamp, frame, image, result.above(min_score), tracks)
