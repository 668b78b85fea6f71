"""All the encoders on equal features: their accuracy, and in a run of its own their speed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.commands import print_table, seconds
from benchmarks.papers.comparison import POOLINGS, Coder, Trial
from benchmarks.papers.lcksvd import learn_lc_ksvd
from benchmarks.papers.protocol import accuracy, describe, draw_from, kept, spread
from dasc_ros import Settings
from dasc_ros.classification import Described
from dasc_ros.classification.image_vectors import image_vector
from dasc_ros.records import Array

DRAWS = 2
ENCODERS = {
    "vq": {"encoder": "vq"},
    "soft": {"encoder": "soft"},
    "local_soft": {"encoder": "local_soft"},
    "sparse": {"encoder": "sparse", "lam": 0.5},
    "llc": {"encoder": "llc"},
    "salient": {"encoder": "salient"},
    "category_saliency": {"encoder": "category_saliency"},
    "category_saliency+llc": {"encoder": "category_saliency", "joined_encoder": "llc"},
    "dasc": {"encoder": "dasc", "lam": 0.5, "solver_passes": 1},
}


def run(data: Path, seeds: Sequence[int]) -> None:
    results: dict[str, list[dict[str, float]]] = {name: [] for name in (*ENCODERS, "LC-KSVD")}
    for seed in seeds[:DRAWS]:
        trial = Trial(draw_from(data / "caltech101", seed))
        for name, found in results.items():
            settings = trial.settings.changed(ENCODERS.get(name, ENCODERS["llc"]))
            measure = partial(_by_svm if name in ENCODERS else _by_lc_ksvd, trial, settings)
            found.append(kept(f"encoders-{name}-{trial.draw.name}", settings, measure))
    print_by_pooling("Encoder", results)


def print_by_pooling(title: str, results: dict[str, list[dict[str, float]]]) -> None:
    def cell(found: list[dict[str, float]], pooling: str) -> str:
        return spread([each[pooling] for each in found]) if pooling in found[0] else ""

    rows = [[name, *(cell(found, pooling) for pooling in POOLINGS)] for name, found in results.items()]
    print_table([title, "Max pooling", "Average pooling"], rows)


def _by_svm(trial: Trial, settings: Settings) -> dict[str, float]:
    return trial.accuracies(trial.coder(settings), settings)


def _by_lc_ksvd(trial: Trial, settings: Settings) -> dict[str, float]:
    ((seen, new),) = trial.vectors(trial.coder(settings), [settings])
    return {"max": accuracy(learn_lc_ksvd(seen, trial.training[1]).scores(new), trial.test[1])}


def run_timing(data: Path, seeds: Sequence[int]) -> None:
    """Never resumed: a time holds only for the machine and the moment."""
    trial = Trial(draw_from(data / "caltech101", seeds[0]))
    photos = replace(trial.draw.test, samples=trial.draw.test.samples[::40])
    small = describe(photos, trial.settings)[0]
    large = describe(photos, trial.settings.changed({"grid_step": 3}))[0]
    rows = []
    for name in (*ENCODERS, "LC-KSVD"):
        settings = trial.settings.changed(ENCODERS.get(name, ENCODERS["llc"]))
        work = partial(_vector, coder := trial.coder(settings), settings)
        if name not in ENCODERS:
            vectors = np.stack([_vector(coder, settings, image) for image in trial.training[0]])
            work = partial(_through, learn_lc_ksvd(vectors, trial.training[1]).scores, work)
        rows.append([name, *(f"{_milliseconds(work, images):.1f}" for images in (small, large))])
    sizes = (f"ms, {np.median([len(each) for each in images]):,.0f} features" for images in (small, large))
    print_table(["Encoder", *sizes], rows)


def _vector(coder: Coder, settings: Settings, image: Described) -> Array:
    return image_vector(coder(image, None), image.positions, settings)


def _through(
    scores: Callable[[Array], Array], vector: Callable[[Described], Array], image: Described
) -> Array:
    return scores(vector(image)[None])


def _milliseconds(work: Callable[[Described], Array], images: Sequence[Described]) -> float:
    work(images[0])  # kernels may have to be compiled
    times = [seconds(partial(work, image)) for image in images]
    return 1000 * float(np.median(times))
