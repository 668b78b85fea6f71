"""Frames paired with what they truly show, from any kind of input and labels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dasc_ros.errors import DataError
from dasc_ros.evaluation.spans import labels_at, read_spans
from dasc_ros.evaluation.stamps import Moment, MomentIndex, StampedTopic, moment_in, with_moments
from dasc_ros.io.bags import Bag
from dasc_ros.io.bags.types import DETECTIONS
from dasc_ros.io.class_folders import read_class_folders
from dasc_ros.io.files import entries, existing
from dasc_ros.io.frames import Frame, Frames, open_frames
from dasc_ros.io.images import is_image, read_image
from dasc_ros.io.kinds import bag_files, is_video
from dasc_ros.io.labels.layouts import read_labels
from dasc_ros.io.labels.shapes import Annotation, Labels, Shape
from dasc_ros.io.messages import NANOSECONDS, read_detections
from dasc_ros.records import Array, Sample

NO_OBJECTS = "none"  # in place of labels: no frame shows any of the objects


class Case(NamedTuple):
    source: str
    image: Array
    shapes: list[Shape]
    moment: Moment | None = None  # of a recording's frame


@dataclass
class Truth:
    """`cases` streams the labelled frames, once. `notes` are complete after that."""

    cases: Iterator[Case]
    count: int  # at most
    frames: Frames | None = None  # all frames, if the input is a recording
    notes: list[str] = field(default_factory=list)


_Labeller = Callable[[Moment, Frame], Annotation | None]


@contextmanager
def open_truth(path: Path, labels: str | None = None, topic: str | None = None) -> Iterator[Truth]:
    """`labels` is a file, a folder, a topic or `NO_OBJECTS`. Labelled images bring their own."""
    if labels != NO_OBJECTS and not bag_files(existing(path)) and not is_video(path):
        yield _of_images(path, labels, topic)
        return
    with open_frames(path, topic) as frames:
        labeller, expected = _labeller(frames, labels)
        notes: list[str] = []
        yield Truth(_label_frames(frames, labeller, expected, notes), expected or frames.count, frames, notes)


def _of_images(path: Path, labels: str | None, topic: str | None) -> Truth:
    if labels and labels.lower().endswith((".csv", ".tsv")):
        raise DataError(f"{labels} holds time spans, which need a bag or a video; {path} is neither")
    if not path.is_dir() and is_image(path):
        raise DataError(f"{path} is one image; give its folder")
    drawn = _read_labels(Path(labels), path) if labels else read_labels(path)
    if drawn:
        notes = list(drawn.notes)
        if drawn.class_folders:
            notes.append("In class folders with label files, only the labelled photos are scored.")
        cases = (_annotated_case(each, path) for each in drawn.annotations)
        return Truth(cases, len(drawn.annotations), notes=notes)
    if not any(entry.is_dir() for entry in entries(path)):
        raise DataError(
            f"{path} has no labels: give --labels, or --labels {NO_OBJECTS} if it shows no object"
        )
    samples = read_class_folders(path, topic=topic).samples
    return Truth((_sampled_case(each, path) for each in samples), len(samples))


def _read_labels(path: Path, images: Path | None) -> Labels:
    if not (labels := read_labels(path, images, need_images=images is not None)):
        raise DataError(f"{path} holds no YOLO, COCO, Pascal VOC or labelme labels")
    return labels


def _annotated_case(annotation: Annotation, root: Path) -> Case:
    image = read_image(annotation.image)
    return Case(
        str(annotation.image).removeprefix(f"{root}/"),
        image,
        annotation.placed(image.shape[1], image.shape[0]),
    )


def _sampled_case(sample: Sample, root: Path) -> Case:
    photo = sample.load()
    shapes = [
        Shape(each.label) if each.mask is None else Shape.masked(each.label, each.mask)
        for each in photo.objects
    ]
    return Case(sample.source.removeprefix(f"{root}/"), photo.image, shapes)


def _label_frames(
    frames: Frames, labeller: _Labeller, expected: int | None, notes: list[str]
) -> Iterator[Case]:
    labelled = 0
    for moment, frame in with_moments(frames):
        annotation = labeller(moment, frame)
        labelled += annotation is not None
        if annotation and (image := frames.image_of(frame)) is not None:
            yield Case(frame.source, image, annotation.placed(image.shape[1], image.shape[0]), moment)
    if expected and not labelled:
        raise DataError(f"no frame of {frames.path} has the stamp of a label; are they of another camera?")
    if expected and labelled < expected:
        notes.append(f"{expected - labelled} of {expected} labelled frames have no frame with their stamp.")


def _labeller(frames: Frames, labels: str | None) -> tuple[_Labeller, int | None]:
    """With the number of labelled frames, if they are not all."""
    bag = frames.bag
    topics = [name for name, topic in bag.topics.items() if topic.type == DETECTIONS] if bag else []
    if labels is None:
        choices = ", ".join(["a folder of labelled frames", "a CSV of time spans", *topics])
        raise DataError(f"{frames.path} needs --labels: {choices}, or {NO_OBJECTS}")
    if labels == NO_OBJECTS:
        return lambda _, frame: Annotation(Path(frame.source)), None
    if labels.lower().endswith((".csv", ".tsv")):
        return _by_spans(Path(labels), frames), None
    if bag and labels not in topics and not Path(labels).exists():
        try:
            labels = bag.topic(labels, [DETECTIONS])
        except DataError as error:
            raise DataError(f"{labels} is no file or folder, and {error}") from error
    return _by_topic(bag, labels) if bag and labels in topics else _by_names(Path(labels))


def _by_topic(bag: Bag, name: str) -> tuple[_Labeller, int]:
    topic = StampedTopic(bag, name)

    def label(moment: Moment, frame: Frame) -> Annotation | None:
        if not (found := topic.at(moment)):
            return None
        shapes = (Shape(each.label, each.box) for each in read_detections(found[1]))
        return Annotation(Path(frame.source), tuple(shape for shape in shapes if not shape.is_flat))

    return label, bag.topics[name].messages


def _by_names(path: Path) -> tuple[_Labeller, int]:
    annotations = _read_labels(path, None).annotations
    if not annotations:
        raise DataError(f"{path} holds no labelled frames")
    index = MomentIndex(map(_moment_of, annotations))

    def label(moment: Moment, _: Frame) -> Annotation | None:
        position = index.find(moment)
        return None if position is None else annotations[position]

    return label, len(annotations)


def _moment_of(annotation: Annotation) -> Moment:
    if (moment := moment_in(annotation.image.name)) is None:
        raise DataError(f"{annotation.image} has no stamp in its name, as the frames of `dasc export` have")
    return moment


def _by_spans(path: Path, frames: Frames) -> _Labeller:
    spans, opening = read_spans(path), list(islice(frames, 2))
    is_stamped = len({frame.stamp for frame in opening}) == len(opening)

    def time_of(frame: Frame) -> int:
        return frame.record.time if frame.record and not is_stamped else frame.stamp or 0

    origin = time_of(opening[0]) if opening else 0
    length = frames.count / (frames.rate or 1) * NANOSECONDS
    if frames.count and min(span.start for span in spans) > length:  # only stamps can lie past the end
        if not any(span.start <= origin + length and span.end >= origin for span in spans):
            raise DataError(
                f"no span of {path} lies within {frames.path}: times are seconds from its first frame "
                f"(up to about {length / NANOSECONDS:.1f}), or stamps (from {origin / NANOSECONDS:.3f})"
            )
        origin = 0

    def label(_: Moment, frame: Frame) -> Annotation:
        return Annotation(Path(frame.source), tuple(map(Shape, labels_at(spans, time_of(frame) - origin))))

    return label
