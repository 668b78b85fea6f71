"""Tracks beside per-frame detections, on films that a virtual camera takes of real photos.

python -m benchmarks.tracking DATA_FOLDER [--model FILE] [--photos N]
"""

import argparse
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.commands import seconds
from benchmarks.sequences import RATE, Film, crossing_copies, moving_camera
from dasc_ros import Recognizer, train
from dasc_ros.detection.tracking import Track, Tracker
from dasc_ros.evaluation.pairing import FALSE, match
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Array, Detection, Photo, Result


class Recognised(NamedTuple):
    """One frame of a film."""

    grey: Array
    shapes: list[Shape]
    result: Result  # with every detection


class Recording(NamedTuple):
    frames: list[Recognised]
    findable: set[int]  # the objects that are detected in the still photo
    min_score: float


def recorded(recognizer: Recognizer, film: Film, findable: Collection[int] = ()) -> Recording:
    frames = [
        Recognised(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), shapes, recognizer.recognize(image, min_score=0))
        for image, shapes in film
    ]
    return Recording(frames, set(findable), recognizer.model.settings.min_score)


def filmed(recognizer: Recognizer, photo: Photo, seed: int) -> Recording:
    shapes = [Shape(item.label, item.box) for item in photo.objects]
    hits, _ = _outcome(recognizer.recognize(photo.image).detections, shapes)
    return recorded(recognizer, moving_camera(photo, seed), hits)


def tracks_in(recording: Recording) -> list[list[Track]]:
    tracker = Tracker(recording.min_score)
    return [tracker.update(each.result, at / RATE, each.grey) for at, each in enumerate(recording.frames)]


def _outcome(found: Sequence[Detection], shapes: list[Shape]) -> tuple[dict[int, Detection], int]:
    """What found each object, by its index in `shapes`, and how many detections were false."""
    counted = [index for index, shape in enumerate(shapes) if not shape.ignored]
    pairs = match(found, shapes).above(0)
    hits = {counted[index]: detection for detection, index in pairs if index != FALSE}
    return hits, len(pairs) - len(hits)


def count_errors(recording: Recording) -> Counter:
    """Frames missed and false detections in one film."""
    findable, counts = recording.findable, Counter()
    for (_, shapes, result), tracks in zip(recording.frames, tracks_in(recording), strict=True):
        present = {index for index, shape in enumerate(shapes) if not shape.ignored}
        counts.update({"frames": 1, "all": len(present), "findable": len(present & findable)})
        for name, found in (("detections", result.above(recording.min_score).detections), ("tracks", tracks)):
            hits, false = _outcome(found, shapes)
            counts[name, "false"] += false
            counts[name, "all"] += len(present - set(hits))
            counts[name, "findable"] += len(present & findable - set(hits))
    return counts


def ids_survive(recording: Recording) -> bool | None:
    """Whether two objects end with the ids that they had early on. None if one then has no track."""
    tracks = tracks_in(recording)
    early, late = (_ids(tracks[at], recording.frames[at].shapes) for at in (5, -1))
    return early == late if len(early) == len(late) == 2 else None


def _ids(tracks: list[Track], shapes: list[Shape]) -> dict[int, int]:
    return {index: track.id for index, track in _outcome(tracks, shapes)[0].items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="trained on groceries/train; by default it is trained now")
    parser.add_argument("--photos", type=int, default=24, help="how many test photos to film")
    options = parser.parse_args()
    groceries = options.data / "groceries"
    recognizer = Recognizer.load(options.model) if options.model else Recognizer(train(groceries / "train"))
    samples = read_dataset(groceries / "test").samples
    films, times, crossings = [], [], Counter()
    for seed in np.linspace(0, len(samples) - 1, options.photos).astype(int).tolist():
        photo = samples[seed].load()
        recording = filmed(recognizer, photo, seed)
        films.append(count_errors(recording))
        times.append(seconds(partial(tracks_in, recording)) / len(recording.frames))
        for index in sorted(recording.findable)[:1]:
            film = crossing_copies(photo, photo.objects[index], seed)
            crossings[ids_survive(recorded(recognizer, film))] += 1
    counts = sum(films, Counter())
    print(f"{'':12}{'missed, findable':>18}{'missed, all':>18}{'false':>8}   in {counts['frames']} frames")
    for name in ("detections", "tracks"):
        missed = "".join(f"{f'{counts[name, kind]} of {counts[kind]}':>18}" for kind in ("findable", "all"))
        print(f"{name:12}{missed}{counts[name, 'false']:8}")
    print("false tracks, film by film:", *sorted((each["tracks", "false"] for each in films), reverse=True))
    print(f"crossings: ids kept {crossings[True]}, changed {crossings[False]}, not tracked {crossings[None]}")
    print(f"tracker: {1e3 * np.median(times):.1f} ms a frame")


if __name__ == "__main__":
    main()
