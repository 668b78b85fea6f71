"""Close looks at training photos that each model has not seen.

They are kept in out/joint; delete that after a change to anything before the verdicts.
"""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from dasc_ros import Recognizer, Settings
from dasc_ros.detection.patches.evidence import CornerFinds, Inspected
from dasc_ros.features.sift.pyramid import working_scale
from dasc_ros.geometry.boxes import mask_box
from dasc_ros.io.datasets import read_dataset
from dasc_ros.joining import FAINTEST_FIND
from dasc_ros.learning.photo_log import new_photos
from dasc_ros.records import Array, Dataset, Instance, Photo, Progress, Sample, silent
from dasc_ros.threads import map_in_order
from dasc_ros.training import Draft, empty_model, learn_draft

OUT = Path("out/joint")
_ON_WHITE = ("cheese", "cooking_oil", "lemon", "tuna")  # a box, a bottle, a plain thing and a can
_HELD_OUT_RECORDING = "mix_"  # frames of one recording are too alike to be split


class Case(NamedTuple):
    """One held-out photo. Boxes are in the picture's pixels."""

    seen: Inspected | None
    corners: CornerFinds
    owners: Array  # of the true objects that the model knows
    boxes: Array


def draft_of(dataset: Dataset, progress: Progress) -> Draft:
    dataset = new_photos(dataset, (), progress).dataset
    with threadpool_limits(1):
        return learn_draft(empty_model(dataset, Settings.preset("deep"), progress), dataset, progress)


def cases_of(draft: Draft, samples: Sequence[Sample], grey: bool = False) -> list[Case]:
    recognizer, classes = Recognizer(draft.model), draft.model.classes

    def case(sample: Sample) -> Case:
        assert recognizer.joiner
        photo = sample.load()
        image = cv2.cvtColor(photo.image, cv2.COLOR_BGR2GRAY) if grey else photo.image
        scale = working_scale(image.shape, draft.model.settings)
        examined = recognizer.joiner.examine(image, scale, recognizer.by_corners(image, FAINTEST_FIND))
        known = [each for each in photo.objects if each.label in classes]
        boxes = np.reshape([each.box for each in known], (-1, 4)) / np.tile(examined.to_input, 2)
        owners = np.array([classes.index(each.label) for each in known], int)
        return Case(examined.seen, examined.corners, owners, boxes)

    return list(map_in_order(case, samples))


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


def trials(data: Path, progress: Progress = silent) -> dict[str, Callable[[], list[Case]]]:
    groceries, tabletop = (read_dataset(data / name / "train") for name in ("groceries", "tabletop"))
    other_recording = [each for each in tabletop.samples if _HELD_OUT_RECORDING in each.source]
    tabletop = replace(tabletop, samples=[each for each in tabletop.samples if each not in other_recording])
    shop, table = cache(lambda: draft_of(groceries, progress)), cache(lambda: draft_of(tabletop, progress))

    def held_out() -> list[Sample]:
        return [photo.sample for photo in shop().held_out]

    @cache
    def white() -> Draft:
        sources = {each.source for each in held_out()}
        return draft_of(
            on_white([each for each in groceries.samples if each.source not in sources]), progress
        )

    return {
        "groceries": lambda: cases_of(shop(), held_out()),
        "groceries in grey": lambda: cases_of(shop(), held_out()[::4], grey=True),
        "tabletop": lambda: cases_of(table(), other_recording),
        "tabletop among groceries": lambda: cases_of(table(), held_out()[::2]),
        "on white": lambda: cases_of(white(), held_out()),
        "on white, in grey": lambda: cases_of(white(), held_out()[::4], grey=True),
    }


def kept(name: str, compute: Callable[[], list[Case]]) -> list[Case]:
    path = OUT / f"{name}.pickle"
    if not path.exists():
        OUT.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps([tuple(case) for case in compute()]))
    return [Case(*fields) for fields in pickle.loads(path.read_bytes())]
