"""The `categories` preset from end to end: train, save, load, and recognise each test image."""

import resource
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.commands import print_table
from benchmarks.papers.protocol import Draw, accuracy, draw_from, kept, spread
from dasc_ros import Recognizer, Settings, train
from dasc_ros.records import Sample
from dasc_ros.threads import map_in_order


def run(data: Path, seeds: Sequence[int]) -> None:
    _report("20 classes", [draw_from(data / "caltech101", seed) for seed in seeds])


def run_on_all_classes(data: Path, seeds: Sequence[int]) -> None:
    _report("101 classes", [draw_from(data / "caltech101", seeds[0], 101)])


def run_on_patches(data: Path, seeds: Sequence[int]) -> None:
    _report("20 classes, on patches", [draw_from(data / "caltech101", seed) for seed in seeds], patches=True)


def _report(title: str, draws: Sequence[Draw], patches: bool = False) -> None:
    preset, results = Settings.preset("categories").changed({"patches": patches}), []
    name = "patches" if patches else "categories"
    for draw in draws:
        settings = preset.changed({"seed": draw.seed})
        results.append(kept(f"{name}-{draw.name}", settings, partial(_measure, draw, settings)))
    row = [title, len(draws), spread([each["accuracy"] for each in results])]
    row += [f"{max(each[key] for each in results):.0f}" for key in ("model_mb", "peak_mb")]
    print_table(["`categories`", "Draws", "Accuracy", "Model file, MB", "Peak memory, MB"], [row])


def _measure(draw: Draw, settings: Settings) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.dasc"
        train(draw.training, settings).save(path)
        recognizer, size = Recognizer.load(path), path.stat().st_size

    def scores(sample: Sample) -> list[float]:
        ranking = dict(recognizer.recognize(sample.load().image).ranking)
        return [ranking.get(name, 0.0) for name in draw.test.classes]

    labels = np.array([draw.test.classes.index(sample.labels[0]) for sample in draw.test.samples])
    return {
        "accuracy": accuracy(map_in_order(scores, draw.test.samples), labels),
        "model_mb": size / 1e6,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    }
