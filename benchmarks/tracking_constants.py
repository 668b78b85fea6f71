"""The errors of tracks with each constant of `tracking/targets.py` halved, and doubled.

The films are of grocery training photos, of which the model has seen none: it learns the other three in four.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.commands import print_head, print_row
from benchmarks.tracking import Recording, count_errors, filmed
from dasc_ros import Recognizer, train
from dasc_ros.detection.tracking import targets
from dasc_ros.io.datasets import read_dataset

FACTORS = (0.5, 2)


def errors(recordings: Sequence[Recording], of: str = "tracks") -> str:
    counts = sum(map(count_errors, recordings), Counter())
    return f"{counts[of, 'all']} missed, {counts[of, 'false']} false"


def errors_with(recordings: Sequence[Recording], name: str, value: float) -> str:
    with patch.object(targets, name, value):
        return errors(recordings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds groceries/")
    parser.add_argument("--photos", type=int, default=40, help="how many to film")
    options = parser.parse_args()
    data = read_dataset(options.data / "groceries/train")
    learned, unseen = [each for at, each in enumerate(data.samples) if at % 4], data.samples[::4]
    recognizer = Recognizer(train(replace(data, samples=learned)))
    chosen = unseen[:: max(len(unseen) // options.photos, 1)]
    recordings = [filmed(recognizer, sample.load(), seed) for seed, sample in enumerate(chosen)]
    print(f"Detections: {errors(recordings, 'detections')}. Tracks: {errors(recordings)}.")
    print_head("Constant", "Value", "Halved", "Doubled")
    for name, value in list(vars(targets).items()):
        if name.isupper() and isinstance(value, int | float):
            print_row(name, str(value), *(errors_with(recordings, name, value * each) for each in FACTORS))


if __name__ == "__main__":
    main()
