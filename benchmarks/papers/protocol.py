"""Seeded draws of training and test images, and results that are kept so that a run can resume."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from dasc_ros import Settings, train
from dasc_ros.classification import Described
from dasc_ros.classification.svm import recalls
from dasc_ros.classification.vocabularies import Examples
from dasc_ros.features.sift.extraction import Whitening
from dasc_ros.io.datasets import read_dataset
from dasc_ros.io.files import replacing
from dasc_ros.learning.image_features import whole_images
from dasc_ros.records import Array, Dataset
from dasc_ros.settings.method import DetectorSettings
from dasc_ros.threads import map_in_order

OUT = Path("out/papers")
TRAINING_IMAGES, MOST_TEST_IMAGES = 30, 50

# The DASC paper's numbers on plain SIFT, for its statistics.
LITERAL = Settings.preset("paper").changed(
    {"root_sift": False, "whitened_size": 0, "lam": 0.15, "negative_weight": 19}
    | {"zoom": 1, "levels": 1, "patch_size": 64, "max_features": 250}
)

_read = cache(read_dataset)


@dataclass(frozen=True)
class Draw:
    name: str
    seed: int
    training: Dataset
    test: Dataset

    def for_validation(self) -> "Draw":
        """Two thirds of the training images against the rest. No test image is among them."""
        samples = self.training.samples
        kept, held = [each for at, each in enumerate(samples) if at % 3], samples[::3]
        classes = self.training.classes
        return Draw(f"{self.name}-validation", self.seed, Dataset(classes, kept), Dataset(classes, held))


def draw_from(folder: Path, seed: int, classes: int = 20) -> Draw:
    dataset, training, test = _read(folder), [], []
    names = sorted(dataset.classes)
    chosen = np.sort(np.random.default_rng(seed).permutation(len(names))[:classes]).tolist()
    for number in chosen:
        own = sorted(
            (each for each in dataset.samples if each.labels == (names[number],)), key=attrgetter("source")
        )
        own = [own[at] for at in np.random.default_rng([seed, number]).permutation(len(own))]
        training += own[:TRAINING_IMAGES]
        test += own[TRAINING_IMAGES:][:MOST_TEST_IMAGES]
    taken = tuple(names[number] for number in chosen)
    return Draw(f"{folder.name}-{len(taken)}-{seed}", seed, Dataset(taken, training), Dataset(taken, test))


def describe(
    dataset: Dataset, settings: Settings, whitening: Whitening | None = None
) -> tuple[list[Described], Array]:
    """The features of each image, as training sees them, and its class's number."""
    images, labels = whole_images(dataset, whitening, settings)
    return list(map_in_order(lambda image: Described(*image()), images)), labels


def dictionaries_for(draw: Draw, settings: Settings) -> tuple[list[Array], Whitening | None]:
    model = train(draw.training, settings.changed({"classifier": "response"}))
    return model.atoms, model.whitening


def examples_of(
    images: list[Described], labels: Array, dictionaries: list[Array], settings: Settings
) -> Examples:
    """For the `plain` form, which needs no class features."""
    return Examples([lambda each=each: each for each in images], labels, [], dictionaries, settings)


def accuracy(scores: Iterable[Array], labels: Array) -> float:
    """The mean of the classes' recognition rates, in percent, as both papers report it."""
    return float(100 * np.nanmean(recalls(np.array(list(scores)), labels)))


def kept(name: str, settings: Settings, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What an earlier run found with the same settings, or else `compute()`."""
    path, unused = OUT / f"{name}.json", asdict(DetectorSettings())
    key = {setting: value for setting, value in asdict(settings).items() if setting not in unused}
    if path.exists() and (earlier := json.loads(path.read_text()))["settings"] == key:
        return earlier["results"]
    print(f"running {name}", file=sys.stderr, flush=True)
    results = compute()
    OUT.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(json.dumps({"settings": key, "results": results}).encode())
    return results


def spread(values: Sequence[float]) -> str:
    """The mean and the standard deviation over the draws."""
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else "")
