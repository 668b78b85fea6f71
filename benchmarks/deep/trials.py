"""Close looks at training photos that each model has not seen.

They are kept in out/joint, and the models in out/models; delete both after
a change to anything before the verdicts.
"""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.scoring import trained
from dasc_ros import Model, Recognizer
from dasc_ros.detection.patches.evidence import CornerFinds, Inspected
from dasc_ros.features.sift.pyramid import working_scale
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.io.datasets import read_dataset
from dasc_ros.joining import FAINTEST_FIND
from dasc_ros.learning.calibration import choose_held_out
from dasc_ros.patch_training import with_names
from dasc_ros.records import Array, Dataset, Instance, Photo, Sample, silent
from dasc_ros.threads import map_in_order

OUT = Path("out/joint")
_ON_WHITE = ("cheese", "cooking_oil", "lemon", "tuna")  # a box, a bottle, a plain thing and a can
_HELD_OUT_RECORDING = "mix_"  # frames of one recording are too alike to be split


class Case(NamedTuple):
    """One held-out photo. Boxes are in the picture's pixels."""

    seen: Inspected | None
    corners: CornerFinds
    owners: Array  # of the true objects that the model knows
    boxes: Array


class Trial(NamedTuple):
    model: Model
    held_out: Sequence[Sample]


def cases_of(trial: Trial) -> list[Case]:
    recognizer, classes = Recognizer(trial.model), trial.model.classes

    def case(sample: Sample) -> Case:
        assert recognizer.joiner
        photo = sample.load()
        by_corners = recognizer.by_corners(photo.image, FAINTEST_FIND)
        scale = working_scale(photo.image.shape, trial.model.settings)
        examined = recognizer.joiner.examine(photo.image, scale, by_corners)
        known = [each for each in photo.objects if each.label in classes]
        boxes = np.reshape([each.box for each in known], (-1, 4)) / np.tile(examined.to_input, 2)
        owners = np.array([classes.index(each.label) for each in known], int)
        return Case(examined.seen, examined.corners, owners, boxes)

    return list(map_in_order(case, trial.held_out))


def on_white(samples: Sequence[Sample]) -> Dataset:
    """A few classes with no surroundings, as from renders. All other products are then strangers."""

    def alone(sample: Sample, at: int) -> Photo:
        photo = sample.load()
        mask = photo.objects[at].mask
        image = np.where(mask[..., None], photo.image, np.uint8(255))
        return Photo(image, (Instance(sample.labels[at], mask_box(mask), mask),))

    firsts = [
        (each, each.labels.index(name)) for name in _ON_WHITE for each in samples if name in each.labels
    ]
    cut = [Sample(each.source, (each.labels[at],), partial(alone, each, at)) for each, at in firsts]
    return Dataset(_ON_WHITE, cut)


def with_four_classes(trial: Trial, first: int) -> Trial:
    """The dictionaries and the gallery have never seen the other objects, which are then strangers."""
    model = replace(trial.model, taught=trial.model.taught[first::12][:4])
    return trial._replace(model=with_names(model, model.patches.proposer, model.patches.outliner, silent))


def trials(data: Path) -> dict[str, Callable[[], Trial]]:
    groceries, tabletop = (read_dataset(data / name / "train").samples for name in ("groceries", "tabletop"))
    shop = [groceries[at] for at in choose_held_out([each.labels for each in groceries])]
    table = [each for each in tabletop if _HELD_OUT_RECORDING in each.source]

    def trial(name: str, dataset: Dataset, held_out: Sequence[Sample]) -> Trial:
        return Trial(trained(f"deep_trial_{name}", dataset, patches=True), held_out)

    on_table = cache(partial(trial, "tabletop", _without(tabletop, table), table))
    return {
        "groceries": partial(trial, "groceries", _without(groceries, shop), shop),
        "tabletop": on_table,
        "on white": partial(trial, "on_white", on_white(_without(groceries, shop).samples), shop),
        **{f"four from {at}": lambda at=at: with_four_classes(on_table(), at) for at in (0, 4, 8)},
    }


def _without(samples: Sequence[Sample], held_out: Sequence[Sample]) -> Dataset:
    rest = [each for each in samples if each not in held_out]
    return Dataset(tuple(sorted({label for each in rest for label in each.labels})), rest)


def kept_cases(name: str, trial: Callable[[], Trial]) -> list[Case]:
    path = OUT / f"{name}.pickle"
    if not path.exists():
        OUT.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps([tuple(case) for case in cases_of(trial())]))
    return [Case(*fields) for fields in pickle.loads(path.read_bytes())]
