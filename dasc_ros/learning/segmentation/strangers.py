"""Photos from across the data set, which show what a class's photos have that is not its object."""

from functools import cached_property
from itertools import zip_longest

from dasc_ros.coding.search import AtomIndex
from dasc_ros.learning.segmentation.pictures import shrunk
from dasc_ros.learning.segmentation.recurring.photos import WORKING_SIDE, Describer
from dasc_ros.learning.segmentation.scene_change import ComparablePhoto
from dasc_ros.learning.segmentation.staged import STAGED_SIDE, spread
from dasc_ros.records import Array, Dataset, Sample
from dasc_ros.threads import map_in_order

_COUNT = 40


class Strangers:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._samples = dataset, _some_of(dataset)
        self._images = list(map_in_order(lambda each: shrunk(each.load().image, WORKING_SIDE), self._samples))
        self._scenes = [ComparablePhoto(shrunk(image, STAGED_SIDE)) for image in self._images]

    @cached_property
    def describer(self) -> Describer:
        return Describer(self._dataset)

    def scenes(self, label: str) -> list[ComparablePhoto]:
        return [self._scenes[at] for at in self._without(label)]

    def features(self, label: str) -> AtomIndex:
        return self.describer.strangers([self._descriptors[at] for at in self._without(label)])

    @cached_property
    def _descriptors(self) -> list[Array]:
        return list(map_in_order(self.describer.descriptors, self._images))

    def _without(self, label: str) -> list[int]:
        return [at for at, sample in enumerate(self._samples) if label not in sample.labels]


def _some_of(dataset: Dataset) -> list[Sample]:
    """Empty scenes first, as they tell the most, and then the classes in turn."""
    groups: dict[tuple[str, ...], list[Sample]] = {}
    for sample in dataset.samples:
        groups.setdefault(sample.labels, []).append(sample)
    empty = groups.pop((), [])
    each = -(-_COUNT // len(groups))
    turns = zip_longest(*([own[at] for at in spread(len(own), each)] for own in groups.values()))
    scenes = [empty[at] for at in spread(len(empty), _COUNT // 2)]
    return [*scenes, *(sample for turn in turns for sample in turn if sample is not None)][:_COUNT]
