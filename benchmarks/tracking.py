"""Tracks beside per-frame detections, on films that a virtual camera takes of real photos.

python -m benchmarks.tracking DATA_FOLDER [--model FILE] [--photos N]
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.sequences import RATE, Film, crossing_copies, moving_camera
from dasc_ros import Recognizer, train
from dasc_ros.detection.tracking import Track, Tracker
from dasc_ros.evaluation.pairing import FALSE, match
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.labels.shapes import Shape
from dasc_ros.records import Detection, Photo


def _answers(recognizer: Recognizer, film: Film, seconds: list[float]) -> Iterator[tuple]:
    """For each frame: its truth, its detections and its tracks. `seconds` collects the tracker's times."""
    tracker = Tracker(recognizer.model.settings.min_score)
    for frame, (image, shapes) in enumerate(film):
        result = recognizer.recognize(image, min_score=0)
        start = time.perf_counter()
        tracks = tracker.update(result, frame / RATE, image)
        seconds.append(time.perf_counter() - start)
        yield shapes, result.above(tracker.min_score).detections, tracks


def _outcome(found: Sequence[Detection], shapes: list[Shape]) -> tuple[dict[int, Detection], int]:
    """What found each object, by its index in `shapes`, and how many detections were false."""
    counted = [index for index, shape in enumerate(shapes) if not shape.ignored]
    pairs = match(found, shapes).above(0)
    hits = {counted[index]: detection for detection, index in pairs if index != FALSE}
    return hits, len(pairs) - len(hits)


def _found_when_still(recognizer: Recognizer, photo: Photo) -> set[int]:
    shapes = [Shape(item.label, item.box) for item in photo.objects]
    return set(_outcome(recognizer.recognize(photo.image).detections, shapes)[0])


def count_errors(recognizer: Recognizer, photo: Photo, seed: int, seconds: list[float]) -> Counter:
    """Frames missed and false detections in one film. `findable` objects are detected in the still photo."""
    findable, counts = _found_when_still(recognizer, photo), Counter()
    for shapes, detections, tracks in _answers(recognizer, moving_camera(photo, seed), seconds):
        present = {index for index, shape in enumerate(shapes) if not shape.ignored}
        counts.update({"frames": 1, "all": len(present), "findable": len(present & findable)})
        for name, found in (("detections", detections), ("tracks", tracks)):
            hits, false = _outcome(found, shapes)
            counts[name, "false"] += false
            counts[name, "all"] += len(present - set(hits))
            counts[name, "findable"] += len(present & findable - set(hits))
    return counts


def ids_survive(recognizer: Recognizer, film: Film) -> bool | None:
    """Whether two objects end with the ids that they had early on. None if one then has no track."""
    answers = list(_answers(recognizer, film, []))
    early, late = (_ids(tracks, shapes) for shapes, _, tracks in (answers[5], answers[-1]))
    return early == late if len(early) == len(late) == 2 else None


def _ids(tracks: list[Track], shapes: list[Shape]) -> dict[int, int]:
    return {index: track.id for index, track in _outcome(tracks, shapes)[0].items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="trained on groceries/train; by default it is trained now")
    parser.add_argument("--photos", type=int, default=48, help="how many test photos to film")
    options = parser.parse_args()
    groceries = options.data / "groceries"
    recognizer = Recognizer.load(options.model) if options.model else Recognizer(train(groceries / "train"))
    samples = read_dataset(groceries / "test").samples
    counts, seconds, crossings = Counter(), [], Counter()
    for seed in np.linspace(0, len(samples) - 1, options.photos).astype(int).tolist():
        photo = samples[seed].load()
        counts += count_errors(recognizer, photo, seed, seconds)
        for index in sorted(_found_when_still(recognizer, photo))[:1]:
            crossings[ids_survive(recognizer, crossing_copies(photo, photo.objects[index], seed))] += 1
    print(f"{'':12}{'missed, findable':>18}{'missed, all':>18}{'false':>8}   in {counts['frames']} frames")
    for name in ("detections", "tracks"):
        missed = "".join(f"{f'{counts[name, kind]} of {counts[kind]}':>18}" for kind in ("findable", "all"))
        print(f"{name:12}{missed}{counts[name, 'false']:8}")
    print(f"crossings: ids kept {crossings[True]}, changed {crossings[False]}, not tracked {crossings[None]}")
    print(f"tracker: {1e3 * np.median(seconds):.1f} ms a frame")


if __name__ == "__main__":
    main()
