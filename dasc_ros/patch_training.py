"""Training for the patches, one call a stage: scenes -> examples -> heads, dictionaries and the gallery.

All is fitted to the new examples together with the remembered ones, so adding takes the same path.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from dasc_ros.detection.patches.knowledge import ClassPatches, SharedPatches
from dasc_ros.detection.patches.perceptron import Perceptron
from dasc_ros.errors import DataError
from dasc_ros.features.patches.describer import PatchDescriber
from dasc_ros.features.patches.quadtree import Patches
from dasc_ros.learning.patches import naming
from dasc_ros.learning.patches.collages import Piece, collage, pieces_of
from dasc_ros.learning.patches.examples import NOTHING, Examples, Memory
from dasc_ros.learning.patches.heads import fit_outliner, fit_proposer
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
# What a saved model remembers of a class, and of the background: patches, spots and appearances.
_CLASS_MEMORY, _BACKGROUND_MEMORY = (1200, 600, 400), (16000, 0, naming.BACKGROUND_ENTRIES)
_MANY_CLASSES = 50  # more share the memory of so many

Memories = dict[str | None, Memory]  # None is the background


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
    for lot in range(lots):
        if lot:
            model = with_less_memory(model, room=4)
        model = _learn_lot(model, samples[lot::lots], collages // lots, progress)
    return model


def without_examples_from(model: Model, samples: Sequence[Sample]) -> Model:
    """Photos that come again have corrected labels."""
    changed = []
    for each in model.taught:
        again = {sample.checksum for sample in samples if each.name in sample.labels}
        if each.memory and again:
            changed.append(replace(each, memory=each.memory.without(again)))
    return model.with_classes(changed)


def with_less_memory(model: Model, room: int = 1) -> Model:
    """`room` times what a saved model keeps."""
    scale = room * min(_MANY_CLASSES / len(model.taught), 1)
    most = [round(scale * count) for count in _CLASS_MEMORY]
    taught = [replace(each, memory=each.memory.some(*most)) for each in model.taught if each.memory]
    background = model.memory and model.memory.some(*(room * count for count in _BACKGROUND_MEMORY))
    return replace(model.with_classes(taught), memory=background)


def _enough_of(samples: Sequence[Sample], seed: int) -> list[Sample]:
    counts: Counter[str | None] = Counter()
    chosen = []
    for at in np.random.default_rng(seed).permutation(len(samples)):
        shown: set[str | None] = {*samples[at].labels} or {None}
        if any(counts[name] < _MOST_PHOTOS for name in shown):
            counts.update(shown)
            chosen.append(samples[at])
    return chosen


def _learn_lot(model: Model, samples: Sequence[Sample], collages: int, progress: Progress) -> Model:
    describer, known, settings = model.describer, model.patches, model.settings
    assert describer
    seed = [settings.seed, samples[0].checksum]
    random = np.random.default_rng(seed)
    memories: Memories = {each.name: each.memory or NOTHING for each in model.taught}
    memories[None] = model.memory or NOTHING
    newcomers = [each.name for each in model.taught if model.revision and not each.memory]

    studied = _study(samples, collages, describer, settings, seed, progress)
    memories = _with_examples(memories, "patches", [each.examples for each in studied], newcomers)
    patches = [each.patches for each in memories.values()]
    proposer = fit_proposer(known.proposer if known else None, patches, random, progress)

    seen = _look_closer(studied, describer, proposer, seed, progress)
    memories = _with_examples(memories, "spots", [each.spots for each in seen], [])
    spots = [each.spots for each in memories.values()]
    outliner = fit_outliner(known.outliner if known else None, spots, random, progress)

    outlined = map_in_order(lambda each: appearance_examples(each, outliner, describer.projection), seen)
    memories = _with_examples(memories, "appearances", progress(outlined, "Outlining", len(seen)), newcomers)
    return _with_names(model, memories, proposer, outliner, progress)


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


def _with_examples(
    memories: Memories, kind: str, new: Iterable[Labelled], newcomers: Sequence[str]
) -> Memories:
    """`kind` is a field of `Memory`. The old background forgets what looks like the `newcomers`."""
    parts: dict[str | None, list[Examples]] = {name: [getattr(NOTHING, kind)] for name in memories}
    for examples, labels in new:
        for name in set(labels):
            parts[name].append(examples[labels == name])
    old = {name: getattr(memory, kind) for name, memory in memories.items()}
    for name in newcomers:
        old[None] = naming.without_likes(old[None], Examples.joined(parts[name]))
    joined = {name: Examples.joined([old[name], *parts[name]]) for name in memories}
    return {name: memory._replace(**{kind: joined[name]}) for name, memory in memories.items()}


def _with_names(
    model: Model, memories: Memories, proposer: Perceptron, outliner: Perceptron, progress: Progress
) -> Model:
    own, background = [memories[name] for name in model.classes], memories[None]
    if not any(len(each.appearances) for each in own):
        raise DataError(
            "the objects are too small for the patches: take closer photos, or raise `resolution`"
        )
    patches = [each.patches for each in own]
    atoms = naming.learn_patch_dictionaries(patches, background.patches, model.settings, progress)
    regression = naming.learn_gallery([each.appearances for each in own], background.appearances)
    classes = map(ClassPatches, atoms.classes, regression.coefficients, regression.entries)
    taught = [
        replace(each, patches=learned, memory=memories[each.name])
        for each, learned in zip(model.taught, classes, strict=True)
    ]
    shared = SharedPatches(proposer, outliner, atoms.evening, atoms.background, regression.gallery)
    return replace(model.with_classes(taught), patches=shared, memory=background)
