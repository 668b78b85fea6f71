"""How a model's remembered examples grow with new ones, and are thinned out again."""

from collections.abc import Iterable, Sequence

import numpy as np

from dasc_ros.coding.search import unit_rows
from dasc_ros.detection.patches.gallery import APPEARANCE_SIZE
from dasc_ros.features.patches.describer import DESCRIPTOR_SIZE
from dasc_ros.features.patches.network import FEATURE_SIZE
from dasc_ros.learning.patches.examples import NOTHING, Examples, Memory
from dasc_ros.learning.patches.sampling import Labelled

Memories = dict[str | None, Memory]  # None is the background

# What a saved model remembers: patches, spots and appearances.
_OF_A_CLASS, _OF_THE_BACKGROUND = (1200, 600, 400), (16000, 0, 3000)
_MANY_CLASSES = 100  # more share the memory of so many
_TYPICAL = 25  # a percentile of a class's likeness to its own mean


def with_examples(
    memories: Memories, kind: str, new: Iterable[Labelled], newcomers: Sequence[str]
) -> Memories:
    """`kind` is a field of `Memory`. The old background forgets what looks like the `newcomers`."""
    parts: dict[str | None, list[Examples]] = {name: [getattr(NOTHING, kind)] for name in memories}
    for examples, labels in new:
        for name in set(labels):
            parts[name].append(examples[labels == name])
    old = {name: getattr(memory, kind) for name, memory in memories.items()}
    old[None] = without_likes(old[None], [Examples.joined(parts[name]) for name in newcomers])
    joined = {name: Examples.joined([old[name], *parts[name]]) for name in memories}
    return {name: memory._replace(**{kind: joined[name]}) for name, memory in memories.items()}


def without_likes(background: Examples, newcomers: Sequence[Examples]) -> Examples:
    """What is taught today may have stood unlabelled in earlier photos, and must not count against itself."""
    if not newcomers or not len(background):
        return background
    columns = slice(FEATURE_SIZE if background.inputs.shape[1] == APPEARANCE_SIZE else DESCRIPTOR_SIZE)
    others = background.values(columns)
    centre = others.mean(axis=0)
    others = unit_rows(others - centre)
    is_kept = np.ones(len(background), bool)
    for newcomer in (each for each in newcomers if len(each) > 1):
        members = unit_rows(newcomer.values(columns) - centre)
        direction = members.mean(axis=0)
        to_the_rest = (len(members) * (members @ direction) - 1) / (len(members) - 1)  # each without itself
        is_kept &= others @ direction < np.percentile(to_the_rest, _TYPICAL)
    return background[is_kept]


def thinned(memories: Memories, room: int = 1) -> Memories:
    """To `room` times what a saved model keeps."""
    share = min(_MANY_CLASSES / (len(memories) - 1), 1)
    of_a_class = [round(room * share * count) for count in _OF_A_CLASS]
    of_the_background = [room * count for count in _OF_THE_BACKGROUND]
    return {
        name: memory.some(*(of_the_background if name is None else of_a_class))
        for name, memory in memories.items()
    }
