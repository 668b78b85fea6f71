"""Training for the patches, one call a stage: scenes -> examples -> heads, dictionaries and the gallery.

All is fitted to the new examples together with the remembered ones, so adding takes the same path.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from dasc_ros.detection.patches.knowledge import ClassPatches, SharedPatches
from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.errors import DataError
from dasc_ros.features.patches.describer import PatchDescriber
from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.learning.patches.collages import Piece, collage, pieces_of
from dasc_ros.learning.patches.dictionaries import learn_patch_dictionaries
from dasc_ros.learning.patches.examples import NOTHING
from dasc_ros.learning.patches.heads import fit_outliner, fit_proposer
from dasc_ros.learning.patches.memories import Memories, thinned, with_examples
from dasc_ros.learning.patches.regression import learn_gallery
from dasc_ros.learning.patches.sampling import (
    Labelled,
    SceneLooks,
    appearance_examples,
    look_around,
    patch_examples,
)
from dasc_ros.learning.patches.scenes import Scene, scene_of
from dasc_ros.model import Model
from dasc_ros.records import Progress, Sample
from dasc_ros.settings import Settings
from dasc_ros.threads import map_in_order

_MOST_PHOTOS = 60  # of a class, in one call; collages add more than further photos would
_LOT = 600  # scenes in memory at once
_ROOM = 4  # times a saved model's memory is carried from lot to lot


class _Learned(NamedTuple):
    """What one lot of scenes hands to the next."""

    memories: Memories
    proposer: Perceptron | None
    outliner: Perceptron | None


class _Studied(NamedTuple):
    scene: Scene
    patches: Patches  # its features are float16
    examples: Labelled


def learn_patches(model: Model, samples: Sequence[Sample], share: float, progress: Progress) -> Model:
    """`share` of the collages that the photos' classes are due are made from these photos."""
    samples = _enough_of(samples, model.settings.seed)
    classes = {label for sample in samples for label in sample.labels}
    collages = round(share * model.settings.collages * len(classes) ** 0.5)
    lots = min(-(-(len(samples) + collages) // _LOT), len(samples))
    known = model.patches
    learned = _Learned(_memories_of(model), *((known.proposer, known.outliner) if known else (None, None)))
    for lot in range(lots):
        if lot:
            learned = learned._replace(memories=thinned(learned.memories, _ROOM))
        learned = _learn_lot(model, learned, samples[lot::lots], collages // lots, progress)
    if not lots:
        return model
    assert learned.proposer and learned.outliner
    return with_names(_remembering(model, learned.memories), learned.proposer, learned.outliner, progress)


def without_examples_from(model: Model, samples: Sequence[Sample]) -> Model:
    """Photos that come again have corrected labels."""
    changed = []
    for each in model.taught:
        again = {sample.checksum for sample in samples if each.name in sample.labels}
        if each.memory and again:
            changed.append(replace(each, memory=each.memory.without(again)))
    return model.with_classes(changed)


def with_less_memory(model: Model) -> Model:
    """With what a saved model keeps."""
    return _remembering(model, thinned(_memories_of(model))) if model.patches else model


def _memories_of(model: Model) -> Memories:
    memories: Memories = {each.name: each.memory or NOTHING for each in model.taught}
    return memories | {None: model.memory or NOTHING}


def _remembering(model: Model, memories: Memories) -> Model:
    taught = [replace(each, memory=memories[each.name]) for each in model.taught]
    return replace(model.with_classes(taught), memory=memories[None])


def _enough_of(samples: Sequence[Sample], seed: int) -> list[Sample]:
    counts: Counter[str | None] = Counter()
    chosen = []
    for at in np.random.default_rng(seed).permutation(len(samples)):
        shown: set[str | None] = {*samples[at].labels} or {None}
        if any(counts[name] < _MOST_PHOTOS for name in shown):
            counts.update(shown)
            chosen.append(samples[at])
    return chosen


def _learn_lot(
    model: Model, before: _Learned, samples: Sequence[Sample], collages: int, progress: Progress
) -> _Learned:
    describer, settings, memories = model.describer, model.settings, before.memories
    assert describer
    seed = [settings.seed, samples[0].checksum]
    random = np.random.default_rng(seed)
    newcomers = [name for name in model.classes if model.revision and not len(memories[name].patches)]

    studied = _study(samples, collages, describer, settings, seed, progress)
    memories = with_examples(memories, "patches", [each.examples for each in studied], newcomers)
    proposer = fit_proposer(before.proposer, [each.patches for each in memories.values()], random, progress)

    seen = _look_closer(studied, describer, proposer, seed, progress)
    memories = with_examples(memories, "spots", [each.spots for each in seen], [])
    outliner = fit_outliner(before.outliner, [each.spots for each in memories.values()], random, progress)

    outlined = map_in_order(lambda each: appearance_examples(each, outliner, describer.projection), seen)
    memories = with_examples(memories, "appearances", progress(outlined, "Outlining", len(seen)), newcomers)
    return _Learned(memories, proposer, outliner)


def _study(
    samples: Sequence[Sample],
    collages: int,
    describer: PatchDescriber,
    settings: Settings,
    seed: list[int],
    progress: Progress,
) -> list[_Studied]:
    """The photos, and then the collages."""
    read = map_in_order(lambda sample: scene_of(sample, settings), samples)
    photos = list(progress(read, "Cutting out objects", len(samples)))
    by_class: dict[str, list[Piece]] = defaultdict(list)
    for piece in chain.from_iterable(map_in_order(pieces_of, photos)):
        by_class[piece.origin.label].append(piece)

    def study(at: int) -> _Studied:
        random = np.random.default_rng([*seed, at])
        has_colour = settings.colour_weight > 0
        scene = photos[at] if at < len(photos) else collage(photos, [*by_class.values()], has_colour, random)
        patches = describer.patches_of(scene.picture, settings.max_patches)
        examples = patch_examples(scene, patches, random)
        return _Studied(scene, patches._replace(features=patches.features.astype(np.float16)), examples)

    count = len(photos) + collages
    return list(progress(map_in_order(study, range(count)), "Describing patches", count))


def _look_closer(
    studied: list[_Studied],
    describer: PatchDescriber,
    proposer: Perceptron,
    seed: list[int],
    progress: Progress,
) -> list[SceneLooks]:
    """Empties `studied`, as the looks take the scenes' place in memory."""

    def look(numbered: tuple[int, _Studied]) -> SceneLooks | None:
        at, (scene, patches, _) = numbered
        patches = patches._replace(features=patches.features.astype(np.float32))
        return look_around(scene, patches, describer, proposer, np.random.default_rng([*seed, at, 1]))

    count = len(studied)
    looked = map_in_order(look, ((at, studied.pop()) for at in range(count)))
    return [each for each in progress(looked, "Looking closer", count) if each]


def with_names(model: Model, proposer: Perceptron, outliner: Perceptron, progress: Progress) -> Model:
    """With the heads, and with dictionaries and a gallery that are learned from the model's memory."""
    *own, background = _memories_of(model).values()
    if not any(len(each.appearances) for each in own):
        raise DataError(
            "the objects are too small for the patches: take closer photos, or raise `resolution`"
        )
    atoms = learn_patch_dictionaries(
        [each.patches for each in own], background.patches, model.settings, progress
    )
    regression = learn_gallery([each.appearances for each in own], background.appearances)
    classes = map(ClassPatches, atoms.classes, regression.coefficients, regression.entries)
    taught = [replace(each, patches=patches) for each, patches in zip(model.taught, classes, strict=True)]
    shared = SharedPatches(proposer, outliner, atoms.evening, atoms.background, regression.gallery)
    return replace(model.with_classes(taught), patches=shared)
